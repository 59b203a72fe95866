// Every name that a release offered still exists. stored.test.ts checks the views' columns.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { loadMasterConfig, loadMinionConfig } from "../../libs/config/index.ts";
import { RELEASES, releaseRoot } from "../../scripts/releases.mjs";
import { PACKAGE_ROOT, runCommand } from "../support/commands.ts";
import { ScratchFolder } from "../support/scratch-folder.ts";
import { dependOn, runUserProgram, succeeds } from "./support.ts";

const manifestOf = (root) => JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const modulesOf = (root) =>
  Object.entries(manifestOf(root).exports).flatMap(([path, { types }]) =>
    types ? [{ name: join("brine", path), types: join(root, types) }] : [],
  );

/** The names, of types too, that a file of declarations exports. */
function declaredIn(path) {
  const text = readFileSync(path, "utf8");
  expect(text).not.toContain("export *");
  const lists = text.matchAll(/^export (?:type )?\{([^}]*)\}/gm);
  const single = text.matchAll(/^export (?:declare )?(?:interface|type|function|class|const) (\w+)/gm);
  return [
    ...Array.from(lists, ([, list]) => list.match(/\w+(?=\s*(,|$))/g) ?? []).flat(),
    ...Array.from(single, ([, name]) => name),
  ];
}

describe.each(RELEASES)("what release %s offered", (release) => {
  let root: string;
  let scratch: ScratchFolder;
  beforeEach(() => {
    scratch = new ScratchFolder();
    root = releaseRoot(release);
  });
  afterEach(() => scratch.remove());

  /** `namesOf` lists an installation's names. `sample` is one that it must find. */
  async function expectKept(namesOf, sample) {
    const [theirs, ours] = await Promise.all([namesOf(root), namesOf(PACKAGE_ROOT)]);
    expect(theirs).toContain(sample);
    expect(theirs.filter((name) => !ours.includes(name))).toEqual([]);
  }

  it("the library's values, and their members", () =>
    expectKept((installation) => {
      const project = mkdtempSync(scratch.path("project-"));
      dependOn(installation, project);
      return runUserProgram(project, "exports-program.mjs", ...modulesOf(root).map(({ name }) => name));
    }, "brine/client BrineClient.publish function"));

  it("the library's types", () => {
    const lines = modulesOf(root).flatMap(({ name, types }, index) =>
      declaredIn(types).map((each) => `import type { ${each} as ${each}${index} } from "${name}";`),
    );
    expect(lines.join()).toMatch(/JobRequest.*PillarInput.*Verdict/);
    dependOn(PACKAGE_ROOT, scratch.dir);
    scratch.write("names.mts", lines.join("\n"));
    const tsc = join(PACKAGE_ROOT, "node_modules/typescript/bin/tsc");
    const argv = [tsc, "--noEmit", "--skipLibCheck", "--module", "nodenext", "names.mts"];
    expect(spawnSync(process.execPath, argv, { cwd: scratch.dir, encoding: "utf8" })).toMatchObject({
      stdout: "",
      status: 0,
    });
  });

  it("the commands' flags", () =>
    expectKept(async (installation) => {
      const each = Object.keys(manifestOf(root).bin).map(async (command) => {
        const help = await succeeds(runCommand(command, ["--help"], { root: installation }));
        const spellings = help.match(/(?<=^ {2,6})-[\w-]+(, -[\w-]+)*/gm).flatMap((line) => line.split(", "));
        return spellings.map((flag) => `${command} ${flag}`);
      });
      return (await Promise.all(each)).flat();
    }, "brine --batch-size"));

  it("the runners", () =>
    expectKept(async (installation) => {
      const running = runCommand("brine-run", ["-c", scratch.dir, "--out=json", "-d"], {
        root: installation,
      });
      return Object.keys(JSON.parse(await succeeds(running)));
    }, "jobs.retry"));

  it("the execution functions", () =>
    expectKept(async (installation) => {
      const argv = ["-c", scratch.dir, "--local", "--id", "web", "--out=json", "sys.list_functions"];
      return JSON.parse(await succeeds(runCommand("brine-call", argv, { root: installation }))).local;
    }, "cmd.run"));

  it.each([
    ["master", "event_log_seconds", loadMasterConfig],
    ["minion", "mine_functions", loadMinionConfig],
  ])("the %s's config keys, and their defaults", async (role, sample, ours) => {
    const folder = join(root, "libs/config");
    const theirs = (await import(join(folder, "index.ts")))[ours.name];
    // No list of keys is exported, so every word of the source is tried: one that isn't a key gets a warning.
    const source = readdirSync(folder).map((file) => readFileSync(join(folder, file), "utf8"));
    const words = Array.from(new Set(source.join().match(/[a-z][a-z_.]*[a-z]/g)));
    scratch.write(role, JSON.stringify(Object.fromEntries(words.map((word) => [word, null]))));
    scratch.write("minion_id", "web");
    await expectKept((installation) => {
      const { warnings } = (installation === root ? theirs : ours)(scratch.dir);
      expect(warnings.length).toBeGreaterThan(0);
      return words.filter((word) => !warnings.some((warning) => warning.includes(`"${word}"`)));
    }, sample);
    expect(ours(scratch.dir).settings).toMatchObject(theirs(scratch.dir).settings);
  });
});
