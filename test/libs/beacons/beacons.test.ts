import { appendFileSync, chmodSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readBeacon } from "../../../libs/beacons/index.ts";
import { toPlain } from "../../../libs/python/index.ts";
import { loadYaml } from "../../../libs/yaml/index.ts";
import { until } from "../../support/commands.ts";
import { scratchFolder } from "../states/tree.ts";

/** Gives a function for one look, at a time in seconds, on a host whose functions answer with this YAML. */
function beacon(name, settings) {
  const { sensor } = readBeacon(name, loadYaml(settings));
  onTestFinished(() => sensor.close?.());
  return async (answer = () => "", seconds = 0) => {
    const readings = await sensor.look({
      call: async (...call) => loadYaml(answer(...call)),
      now: () => seconds * 1000,
    });
    return readings.map(({ tag, data }) => ({ tag, ...toPlain(data) }));
  };
}

test("diskusage and memusage report what is at or above their limits", async () => {
  const disks = beacon("diskusage", "[/: 90%, /mnt/.*: 50, interval: 5]");
  const host = (fun, mount) =>
    fun === "mount.active" ? "{/: 1, /boot: 1, /mnt/a: 1}" : `percent: ${mount === "/" ? 89.9 : 50}`;
  expect(await disks(host)).toEqual([{ diskusage: 50, mount: "/mnt/a" }]);
  const memory = beacon("low", "[percent: 63%, beacon_module: memusage]");
  expect([await memory(() => "percent: 62.9"), await memory(() => "percent: 63")]).toEqual([
    [],
    [{ memusage: 63 }],
  ]);
});

test.for([
  ["onchangeonly: false", [1, 1, 0, 1, 1]],
  ["onchangeonly: true", [1, 0, 0, 1, 1]],
  ["onchangeonly: true, emitatstartup: false", [0, 0, 0, 1, 1]],
])("load with %s", async ([keys, expected]) => {
  const look = beacon("load", `[averages: {5m: [1, 2]}, ${keys}]`);
  const counts = [];
  for (const load of [3, 4, 1.5, 0.5, 3])
    counts.push((await look(() => `{1-min: 9, 5-min: ${load}, 15-min: 9}`)).length);
  expect(counts).toEqual(expected);
});

test("service reports at each look, or each change that outlasts its delay", async () => {
  const always = beacon("service", "[services: {nginx: }]");
  const stopped = { tag: "nginx", nginx: { running: false }, service_name: "nginx" };
  expect([await always(() => "false"), await always(() => "false")]).toEqual([[stopped], [stopped]]);
  const look = beacon("service", "[services: {nginx: {onchangeonly: true, emitatstartup: false, delay: 2}}]");
  const seen = [];
  for (const [at, running] of ["true", "true", "false", "false", "false", "false"].entries())
    seen.push(await look(() => running, at));
  expect(seen).toEqual([[], [], [], [], [stopped], []]);
});

test("inotify follows a tree, its new folders, and a file that is replaced", async () => {
  const root = scratchFolder();
  const path = (name) => join(root, name);
  mkdirSync(path("tree/old"), { recursive: true });
  for (const name of ["tree/old/a", "single"]) writeFileSync(path(name), "");
  const tree = `{mask: [create, modify, delete, attrib], recurse: true, auto_add: true, exclude: ['*.swp']}`;
  const look = beacon("inotify", `[files: {${path("tree")}: ${tree}, ${path("single")}: }]`);
  expect(await look()).toEqual([]);
  async function expectAfter(act, ...expected) {
    act();
    const seen = [];
    await until(async () => seen.push(...(await look())) >= expected.length);
    expect(
      seen.map(({ tag, path, change }) => `${tag} ${path} ${change}`.replaceAll(`${root}/`, "")).sort(),
    ).toEqual(expected);
  }
  await expectAfter(() => appendFileSync(path("tree/old/a"), "x"), "tree/old tree/old/a IN_MODIFY");
  await expectAfter(() => chmodSync(path("tree/old/a"), 0o700), "tree/old tree/old/a IN_ATTRIB");
  await expectAfter(
    () => {
      mkdirSync(path("tree/new"));
      for (const name of ["b.swp", "b"]) writeFileSync(path(`tree/new/${name}`), "");
    },
    "tree tree/new IN_CREATE|IN_ISDIR",
    "tree/new tree/new/b IN_CREATE",
  );
  await expectAfter(() => rmSync(path("tree/new/b")), "tree/new tree/new/b IN_DELETE");
  await expectAfter(
    () => renameSync(path("tree/old/a"), path("single")),
    "single single IN_MODIFY",
    "tree/old tree/old/a IN_DELETE",
  );
});

test.for([
  ["journald", "[]", /Brine lacks that beacon/],
  ["memusage", "[percent: high]", /must be a percentage/],
  ["memusage", "[percent: 1, interval: 0]", /at least 0.1/],
  ["load", "[averages: {1m: [1]}]", /a low and a high number/],
  ["service", "[nginx]", /list of mappings/],
  ["inotify", "[files: {/etc: {mask: [open]}}]", /'mask' must be one of create/],
  ["inotify", "[files: {etc: {}}]", /must be absolute/],
])("%s %s is refused", ([name, settings, problem]) => {
  expect(() => readBeacon(name, loadYaml(settings))).toThrow(problem);
});
