import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { distributionGrains, parseOsRelease } from "../../../../libs/host/grains/distributions.ts";
import { nameGrains } from "../../../../libs/host/grains/network.ts";
import { scratchMinion } from "../../../support/scratch-minion.ts";

describe("loading", () => {
  test.each([
    ['ID=debian\nNAME="Debian GNU/Linux"\nVERSION_ID="12"', "Debian", "Debian", "Debian-12"],
    ['ID=ubuntu\nID_LIKE=debian\nNAME="Ubuntu"\nVERSION_ID="22.04"', "Ubuntu", "Debian", "Ubuntu-22.04"],
    [
      'ID="rocky"\nID_LIKE="rhel centos"\nNAME="Rocky Linux"\nVERSION_ID="9.3"',
      "Rocky",
      "RedHat",
      "Rocky Linux-9",
    ],
    ['ID="centos"\nNAME="CentOS Stream"\nVERSION_ID="9"', "CentOS Stream", "RedHat", "CentOS Stream-9"],
    ['ID="opensuse-leap"\nNAME="openSUSE Leap"\nVERSION_ID="15.5"', "SUSE", "Suse", "Leap-15"],
    ['ID=alpine\nNAME="Alpine Linux"\nVERSION_ID=3.19.1', "Alpine", "Alpine", "Alpine Linux-3"],
  ])("the distribution of %j", (text, os, os_family, osfinger) => {
    expect(distributionGrains(parseOsRelease(text))).toMatchObject({ os, os_family, osfinger });
  });

  test("names come from the hosts file", () => {
    expect(nameGrains("web", "127.0.0.1 localhost\n10.0.0.5 web.example.test web # here")).toMatchObject({
      fqdn: "web.example.test",
      domain: "example.test",
      fqdn_ip4: ["10.0.0.5"],
    });
  });

  test("the configuration beats the file, which beats the core", async () => {
    const minion = await scratchMinion({
      tree: { grains: "os: Mine\ntier: file" },
      grains: { tier: "config" },
    });
    expect(await minion.value("grains.item", ["os", "tier", "kernel"])).toEqual({
      os: "Mine",
      tier: "config",
      kernel: "Linux",
    });
    expect(await minion.value("grains.setval", ["tier", "x"])).toContain("set in the minion's configuration");
  });
});

describe("editing", () => {
  const tree = { grains: "site: {dc: ams}\nroles: [web]\ntier: 1\n" };

  test.each([
    ["set", ["site:row", 12], { changes: { site: { dc: "ams", row: 12 } } }, "site", { dc: "ams", row: 12 }],
    ["set", ["site", "flat"], { result: false }, "site", { dc: "ams" }],
    ["set", ["site", "flat", true], { result: true }, "site", "flat"],
    ["set", ["tier:a", 1], { result: false }, "tier", 1],
    ["set", ["tier", 1], { comment: "Grain is already set" }, "tier", 1],
    ["set", ["roles:0", "db"], { result: true }, "roles", ["db"]],
    ["append", ["roles", ["a", "b"]], { roles: ["web", "a", "b"] }, "roles", ["web", "a", "b"]],
    ["append", ["roles", "web"], "The val web was already in the list roles", "roles", ["web"]],
    ["append", ["tier", 2, true], { tier: [1, 2] }, "tier", [1, 2]],
    ["remove", ["roles", "web"], { roles: [] }, "roles", []],
    ["delval", ["tier"], { result: true }, "tier", null],
    ["delkey", ["site:dc"], { result: true }, "site", {}],
    ["delkey", ["tier"], { changes: { tier: null } }, "tier", ""],
  ])("%s %j", async (fun, args, value, key, after) => {
    const minion = await scratchMinion({ tree });
    expect(await minion.run(`grains.${fun}`, args)).toMatchObject({ value });
    expect(await minion.value("grains.get", [key])).toEqual(after);
  });

  test("concurrent edits all take effect", async () => {
    const minion = await scratchMinion();
    await Promise.all(Array.from({ length: 12 }, (_, n) => minion.run("grains.append", ["seen", n])));
    expect(await minion.value("grains.get", ["seen"])).toHaveLength(12);
  });

  test("a broken file is named with its line, and left alone", async () => {
    const { dir, value } = await scratchMinion();
    writeFileSync(`${dir}/grains`, "a: 1\na: 2\n");
    expect(await value("grains.setval", ["b", 1])).toMatch(new RegExp(`${dir}/grains\\D+2`));
    expect(readFileSync(`${dir}/grains`, "utf8")).toBe("a: 1\na: 2\n");
  });
});
