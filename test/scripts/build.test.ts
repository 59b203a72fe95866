import { spawnSync } from "node:child_process";
import { cpSync, existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { PACKAGE_ROOT } from "../support/commands.ts";
import { ScratchFolder } from "../support/scratch-folder.ts";

describe("the build of a program", () => {
  let root: ScratchFolder;
  const node = (...argv) => spawnSync(process.execPath, argv, { cwd: root.dir, encoding: "utf8" });

  beforeEach(() => {
    root = new ScratchFolder();
    for (const folder of ["bin", "scripts", "libs/bus", "node_modules/nats"])
      cpSync(join(PACKAGE_ROOT, folder), root.path(folder), { recursive: true });
    symlinkSync(join(PACKAGE_ROOT, "node_modules/esbuild"), root.path("node_modules/esbuild"));
    root.write("cli/exit.ts", "export const runProgram = (_, main) => main();");
    root.write("cli/lazy.ts", 'export const word = "é";');
  });
  afterEach(() => root.remove());

  function build(body, imports = "") {
    root.write("cli/programs/sample.ts", `${imports} export async function main() { ${body} }`);
    return node("scripts/build.mjs", "sample");
  }

  function expectFailure(body, words) {
    expect(build(body)).toMatchObject({ status: 1, stderr: expect.stringContaining(words) });
    expect(existsSync(root.path("dist/programs/sample/main.js"))).toBe(false);
  }

  const USES_NATS = 'console.log(typeof (await import("../../libs/bus/nats-internals.ts")).openConnection);';

  it("gives one that loads its chunks, Node's modules, other files and the NATS client", () => {
    root.write("site.mjs", "export default 7;");
    const built = build(`
      const site = [process.cwd(), "site.mjs"].join((await import("node:path")).sep);
      console.log((await import("../lazy.ts")).word, (await import(site)).default);
      ${USES_NATS}`);
    expect(built).toMatchObject({ status: 0, stderr: "" });
    expect(node("bin/launch.cjs", "sample").stdout).toBe("é 7\nfunction\n");
  });

  it("makes a schema, a pattern or a table once, at its first use, whichever chunk uses it", () => {
    root.write(
      "cli/tables.ts",
      `// @__NO_SIDE_EFFECTS__
      function schema(name) { console.log("made", name); return { name }; }
      export const [eager] = [schema("eager")];
      export const first = schema("first");
      export const fields = { second: schema("second"), first };
      export const LETTER = /\\p{L}/gu;
      export let table = new Map([["a", 1]]);
      export const replaceTable = () => { table = new Map(); };`,
    );
    root.write(
      "cli/lazy.ts",
      'import { fields } from "./tables.ts"; export const used = () => fields.first;',
    );
    const built = build(
      `console.log(eager.name, LETTER.test("é"), LETTER.lastIndex, table.size, (replaceTable(), table.size));
      console.log((await import("../lazy.ts")).used() === first);`,
      'import { eager, first, LETTER, replaceTable, table } from "../tables.ts";',
    );
    expect(built).toMatchObject({ status: 0, stderr: "" });
    expect(node("bin/launch.cjs", "sample").stdout).toBe(
      "made eager\neager true 1 1 0\nmade second\nmade first\ntrue\n",
    );
  });

  it("gives the objects of one literal one hidden class, though it begins with a spread", () => {
    const built = build(`
      const ended = (run) => ({ ...run, retcode: 0 });
      const [one, other] = Array.from({ length: 1000 }, () => ended({ outcome: "failed" })).slice(-2);
      const { ...copy } = one;
      (await import("node:v8")).setFlagsFromString("--allow-natives-syntax");
      console.log(copy, new Function("a", "b", "return %HaveSameMap(a, b)")(one, other));`);
    expect(built).toMatchObject({ status: 0, stderr: "" });
    expect(node("bin/launch.cjs", "sample").stdout).toBe("{ outcome: 'failed', retcode: 0 } true\n");
  });

  it("fails rather than change a text that looks like such a literal", () => {
    expectFailure('console.log("{ ...run, retcode }");', "looks like a spread");
  });

  it.each([
    ["an import() of a chunk", 'await import(/* lazy */ "../lazy.ts");'],
    ["an import() of a package", 'console.log(...import("yargs"));'],
    ["the exports", "console.log(stdin_exports);"],
  ])("fails when the rewrite of %s misses", (what, body) => {
    expectFailure(body, `could not rewrite ${what}`);
  });

  it("fails when a stand-in matches no file of the NATS client", () => {
    root.write("node_modules/nats/lib/jetstream/manager.js", "");
    const importer = "node_modules/nats/lib/nats-base-client/nats.js";
    root.write(importer, root.read(importer).replace("jetstream/jsm", "jetstream/manager"));
    expectFailure(USES_NATS, "no file for the stand-in jetstream/jsm.js");
  });
});
