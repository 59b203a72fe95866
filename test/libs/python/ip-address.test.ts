import { expect, test } from "vitest";
import { IpAddress } from "../../../libs/python/index.ts";

// Each expected value is what Python's ipaddress gives.
test.each([
  ["192.0.0.100", true],
  ["192.0.0.9", false],
  ["100.64.0.1", false],
  ["224.0.0.1", false],
  ["255.255.255.255", true],
  ["2002::1", true],
  ["2001:1::1", false],
  ["64:ff9b::1", false],
  ["::ffff:10.0.0.1", true],
  ["::ffff:8.8.8.8", false],
])("%s is private: %s", (text, expected) => {
  expect(IpAddress.parse(text)?.is("private")).toBe(expected);
});

test.each([
  ["10.1.2.3", "10.1.2.3/32", "255.255.255.255", "10.1.2.3"],
  ["10.1.2.3/255.255.240.0", "10.1.0.0/20", "255.255.240.0", "10.1.15.255"],
  ["10.1.2.3/0.0.0.255", "10.1.2.0/24", "255.255.255.0", "10.1.2.255"],
  ["10.1.2.3/0.0.0.0", "0.0.0.0/0", "0.0.0.0", "255.255.255.255"],
  ["2001:DB8::1/112", "2001:db8::/112", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:0", "2001:db8::ffff"],
])("%s has its network, netmask and broadcast address", (text, ...expected) => {
  const address = IpAddress.parse(text);
  expect([address?.network, address?.netmask, address?.broadcast].map(String)).toEqual(expected);
});

test.each([
  "10.1",
  "010.0.0.1",
  "10.0.0.1/33",
  "10.0.0.1/255.0.255.0",
  "10.0.0.1/8/8",
  "10.0.0.1/",
  "::1/ffff::",
])("%s is refused", (text) => {
  expect(IpAddress.parse(text)).toBeUndefined();
});
