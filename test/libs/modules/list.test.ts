import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { expect, test } from "vitest";
import { modules } from "../../../libs/modules/index.ts";
import { PACKAGE_ROOT } from "../../support/commands.ts";
import { localMinion } from "../../support/local-minion.ts";
import { scratchFolder, statesOf, writeFiles } from "../states/tree.ts";

const SOURCE_FOLDERS = ["cli", "infra", "libs", "services"];
const PART_FILES = {
  pure: "pure.ts",
  functions: "functions.ts",
  states: "states.ts",
  inPillar: "in-pillar.ts",
};
const LIST = "libs/modules/index.ts";

const read = (path: string) => readFileSync(join(PACKAGE_ROOT, path), "utf8");
const moduleOf = (path: string) => /^libs\/modules\/(?!common\/)(\w+)\//.exec(path)?.[1];

test("the list has every part of every folder, under the folder's name", async () => {
  const folders = readdirSync(join(PACKAGE_ROOT, "libs/modules")).filter((name) =>
    moduleOf(`libs/modules/${name}/`),
  );
  expect(Object.keys(modules)).toEqual(folders.sort());
  for (const name of folders) {
    for (const [part, file] of Object.entries(PART_FILES)) {
      const path = join(PACKAGE_ROOT, "libs/modules", name, file);
      const listed = (await modules[name][part]?.())?.[part];
      if (existsSync(path)) expect(listed ?? "unlisted", path).toBe((await import(path))[part]);
      else expect(listed, path).toBeUndefined();
    }
  }
});

test("nothing imports from a module's folder but the list, and the program that starts with two of them", () => {
  const importers = new Set<string>();
  for (const folder of SOURCE_FOLDERS) {
    for (const name of readdirSync(join(PACKAGE_ROOT, folder), { recursive: true, encoding: "utf8" })) {
      const file = join(folder, name);
      if (!file.endsWith(".ts")) continue;
      for (const [, path] of read(file).matchAll(/(?:from |import\()"(\.[^"]+)"/g)) {
        const target = moduleOf(relative(PACKAGE_ROOT, resolve(PACKAGE_ROOT, dirname(file), path)));
        if (target && target !== moduleOf(file)) importers.add(file);
      }
    }
  }
  expect([...importers]).toEqual(["cli/programs/job-process.ts", LIST]);
});

test("the guide's folder and its entry in the list are all that a function and a state take", async () => {
  const guide = read("docs/adding-a-module.md");
  const copy = scratchFolder();
  for (const path of [...SOURCE_FOLDERS, "bin", "scripts", "package.json", "tsconfig.json"])
    cpSync(join(PACKAGE_ROOT, path), join(copy, path), { recursive: true });
  symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(copy, "node_modules"));
  for (const [, heading, code] of guide.matchAll(/```ts\n\/\/ ([^\n]*)\n(.*?)```/gs)) {
    const files = heading.endsWith(LIST)
      ? { [LIST]: read(LIST).replace(/};\n$/, `${code}};\n`) }
      : { [heading]: code };
    writeFiles(copy, files, "");
  }
  execFileSync(process.execPath, [join(copy, "scripts/build.mjs"), "brine-call"]);

  const { root, call } = localMinion({ bin: join(copy, "bin/brine-call.cjs") });
  const marker = join(root, "maintenance");
  const [begin, ask] = Array.from(guide.matchAll(/brine-call\.cjs --local (.*)/g), ([, words]) =>
    words.replace("/tmp/maintenance", marker).split(" "),
  );
  const applied = async (...more: string[]) => statesOf((await call([...begin, ...more])).value);
  expect(await applied("test=True")).toMatchObject([{ result: null, changes: { reason: "upgrade" } }]);
  expect((await call(ask)).value).toBe(false);
  expect(await applied()).toMatchObject([{ result: true, comment: "Maintenance began" }]);
  expect(readFileSync(marker, "utf8")).toBe("upgrade");
  expect((await call(ask)).value).toBe(true);
  expect(await applied()).toMatchObject([{ result: true, comment: "Maintenance is under way" }]);
});
