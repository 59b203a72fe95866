import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { LIBRARIES } from "../../scripts/import-rules.mjs";
import { PACKAGE_ROOT } from "../support/commands.ts";
import { ScratchFolder } from "../support/scratch-folder.ts";

const uses = (...names) => names.map((name) => `import { x } from "${name}";\n`).join("");

/** Checks a tree of these files. */
function check(files) {
  const tree = new ScratchFolder();
  onTestFinished(() => tree.remove());
  for (const [path, text] of Object.entries(files)) tree.write(path, text);
  const script = join(PACKAGE_ROOT, "scripts/check-imports.mjs");
  return spawnSync(process.execPath, [script], { cwd: tree.dir, encoding: "utf8" });
}

const failure = (words) => ({ status: 1, stderr: expect.stringContaining(words) });

it("is a part of npm run lint", () => {
  const { scripts } = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));
  expect(scripts.lint.split(" && ")).toContain("node scripts/check-imports.mjs");
});

it("has a table in which a library imports only earlier ones", () => {
  const earlier = [];
  for (const [name, imported] of Object.entries(LIBRARIES)) {
    expect(earlier, name).toEqual(expect.arrayContaining(imported.match(/\S+/g) ?? []));
    earlier.push(name);
  }
});

it("passes what the table allows, at any depth, and ignores comments", () => {
  const forbidden = uses("../bus/index.ts");
  const result = check({
    "libs/python/index.ts": `// ${forbidden}/**\n * ${forbidden} */\n${uses("./bus/a.ts", "./b.ts", "node:fs")}`,
    "libs/python/bus/a.ts": uses("../b.ts"),
    "libs/protocol/deep/er/a.ts": uses("../../../python/index.ts", "../../bus/a.ts"),
    "libs/bus/nats-internals.ts": uses("nats/lib/src/node_transport.js"),
    "services/master/a.ts": uses("../../libs/bus/index.ts", "nats"),
    "cli/a.ts": uses("../services/master/index.ts"),
    "test/a.ts": uses("../services/master/a.ts"),
  });
  expect(result).toMatchObject({ status: 0, stderr: "" });
});

it.each([
  'import { x } from "@";',
  'import {\n  x,\n} from "@";',
  'import type { X } from "@";',
  'import "@";',
  'export * from "@";',
  'export type { X } from "@";',
  'await import(\n  "@"\n);',
  "await import(/* lazy */ `@`);",
  'type X = Promise<typeof import("@")>;',
  'const glob = "a/*";\nrequire("@");\n/** A comment. */',
])("finds a forbidden import in %j", (code) => {
  expect(check({ "libs/python/a.ts": code.replace("@", "../yaml/index.ts") })).toMatchObject(
    failure("libs/python/a.ts imports libs/yaml/index.ts, but libs/python may import nothing of ours."),
  );
});

it.each([
  ["libs/protocol/a.ts", "../targeting/index.ts"],
  ["libs/targeting/a.ts", "../protocol/index.ts"],
  ["libs/states/run/a.ts", "../../modules/index.ts"],
  ["libs/modules/a.ts", "../../services/minion/index.ts"],
  ["libs/yaml/a.ts", "brine/client"],
  ["services/master/a.ts", "../minion/index.ts"],
  ["services/minion/a.ts", "../../cli/exit.ts"],
  ["infra/a.ts", "../services/master/index.ts"],
  ["cli/a.ts", "../services/master/term.ts"],
  ["cli/a.ts", "../services/master/jobs/index.ts"],
  ["cli/a.ts", "../test/support/commands.ts"],
])("refuses that %s imports %s", (file, name) => {
  expect(check({ [file]: uses(name) })).toMatchObject(failure(`${file} imports `));
});

it.each(["libs/novel", "services/novel"])("refuses %s, which has no entry", (folder) => {
  expect(check({ [`${folder}/index.ts`]: "" })).toMatchObject(failure(`${folder} has no entry`));
});

it.each(["libs/bus/connect.ts", "bench/a.ts"])("refuses a private file of nats in %s", (file) => {
  expect(check({ [file]: uses("nats/lib/src/node_transport.js") })).toMatchObject(
    failure(`${file} imports the private nats/lib`),
  );
});

it.each([
  ["cli/a.ts > cli/b.ts > cli/c.ts > cli/a.ts", { "a.ts": "./b.ts", "b.ts": "./c.ts", "c.ts": "./a.ts" }],
  ["cli/a > cli/b > cli/a", { "a/one.ts": "../b/two.ts", "b/three.ts": "../a/four.ts" }],
  ["cli/x/a > cli/x/b > cli/x/a", { "x/a/deep/one.ts": "../../b/two.ts", "x/b/three.ts": "../a/four.ts" }],
  ["cli/a.ts > cli/b > cli/a.ts", { "a.ts": "./b/one.ts", "b/two.ts": "../a.ts" }],
])("refuses the circle %s", (circle, imports) => {
  const files = Object.entries(imports).map(([file, name]) => [`cli/${file}`, uses(name)]);
  expect(check(Object.fromEntries(files))).toMatchObject(failure(`A circle: ${circle}\n`));
});
