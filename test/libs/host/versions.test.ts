import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, it } from "vitest";
import { compareDebian, compareRpm, versionMatcher } from "../../../libs/host/packages/index.ts";
import { which } from "../../../libs/host/system/index.ts";

it("orders versions as dpkg does", ({ skip }) => {
  skip(!which("dpkg"), "dpkg is not installed");
  const version = fc.stringMatching(/^([01]:)?[01][01a.+~]{0,4}(-[01a~]{1,2})?$/);
  const holds = (left: string, right: string) => {
    const relation = ["lt", "eq", "gt"][compareDebian(left, right) + 1] ?? "";
    return spawnSync("dpkg", ["--compare-versions", left, relation, right]).status === 0;
  };
  fc.assert(fc.property(version, version, holds), { seed: 7, numRuns: 200 });
});

it("orders versions as rpm documents", () => {
  const ascending = [
    "1.0~rc1-1",
    "1.0-1",
    "1.0-2",
    "1.0^git1-1",
    "1.0a-1",
    "1.0.1-1",
    "1.9-1",
    "1.10-1",
    "1:0.1-1",
  ];
  expect(ascending.toReversed().sort(compareRpm)).toEqual(ascending);
  expect(compareRpm("1.0", "1.0-5")).toBe(0);
});

it.each([
  ["1.2-1", "2:1.2-1", true],
  ["1:1.2-1", "2:1.2-1", false],
  ["1.2*", "1.2.9-1", true],
  ["1.2.*", "1.3-1", false],
  ["!=1.2*", "1.2.9-1", false],
  [">=1.2, <2, !=1.5", "1.5", false],
  [">=1.2, <2, !=1.5", "1.10", true],
])("%s against %s is %s", (wanted, version, expected) => {
  expect(versionMatcher(wanted, compareDebian)(version)).toBe(expected);
});
