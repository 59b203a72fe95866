import { afterEach, expect, test, vi } from "vitest";
import { useStandIns } from "../../support/stand-ins.ts";

/** The clock is the machine's, on a test host too, so only stand-ins may set it. */
const logging = (name) => `echo "${name} $*" >> calls`;
const machine = useStandIns({}, { date: logging("date"), hwclock: logging("hwclock") });

afterEach(() => vi.useRealTimers());

function freezeClock(): void {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.UTC(2026, 2, 31, 23, 5, 9) });
}

test.each([
  ["get_system_time", "+0000", "11:05:09 PM"],
  ["get_system_time", "+0100", "12:05:09 AM"],
  ["get_system_date", "+0530", "Wed 04/01/2026"],
  ["get_system_date_time", "-0330", "2026-03-31 19:35:09"],
])("%s at %s is %s", async (fun, offset, expected) => {
  freezeClock();
  expect(await machine.call(`system.${fun}`, [offset])).toBe(expected);
});

test.each([
  ["set_system_time", ["12:30 am", "+0000"], "2026-03-31T00:30:00Z"],
  ["set_system_time", ["14:30:15", "+0200"], "2026-04-01T12:30:15Z"],
  ["set_system_date", ["02/28/27", "+0000"], "2027-02-28T23:05:09Z"],
  ["set_system_date", ["2028-2-29", "-0100"], "2028-02-29T23:05:09Z"],
  ["set_system_date_time", [2030, 1, 2, null, null, 0, "+0000"], "2030-01-02T23:05:00Z"],
])("%s %j sets the clock, and then the hardware's", async (fun, args, moment) => {
  freezeClock();
  expect(await machine.call(`system.${fun}`, args)).toBe(true);
  expect(await machine.shell("cat calls; rm calls")).toBe(
    `date -s @${Date.parse(moment) / 1000}\nhwclock --test --systohc\nhwclock --systohc\n`,
  );
});

test.each([
  ["set_system_date", ["2027-02-29"], /no such date/],
  ["set_system_time", ["25:00"], /no such date/],
  ["set_system_time", [870], /a time in quotes/],
  ["get_system_time", [-320], /an offset from UTC/],
])("%s %j is refused", async (fun, args, cause) => {
  await expect(machine.call(`system.${fun}`, args)).rejects.toThrow(cause);
  expect(await machine.shell("cat calls 2>/dev/null || :")).toBe("");
});
