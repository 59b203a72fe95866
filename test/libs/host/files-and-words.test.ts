import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import * as system from "../../../libs/host/system/index.ts";

let dir: string;
beforeEach(() => {
  dir = fs.mkdtempSync(join(tmpdir(), "brine-system-"));
});
afterEach(() => fs.rmSync(dir, { recursive: true }));

describe("writeFileAtomic", () => {
  test("keeps the mode, and writes through a link", async () => {
    const [path, link] = [join(dir, "file"), join(dir, "link")];
    await system.writeFileAtomic(path, "old", { mode: 0o640 });
    fs.symlinkSync(path, link);
    await system.writeFileAtomic(link, "new");
    expect([fs.readFileSync(path, "utf8"), system.formatMode(fs.statSync(path).mode)]).toEqual([
      "new",
      "0640",
    ]);
  });

  test("a failing source leaves the old content and no litter", async () => {
    const path = join(dir, "file");
    fs.writeFileSync(path, "old");
    async function* broken() {
      yield "half";
      throw new Error("cut off");
    }
    await expect(system.writeFileAtomic(path, broken())).rejects.toThrow("cut off");
    expect([fs.readFileSync(path, "utf8"), fs.readdirSync(dir)]).toEqual(["old", ["file"]]);
  });
});

test("a file lock shuts out other processes while it is held", async () => {
  const path = join(dir, "lock");
  const tryLock = () => execFileSync("flock", ["-n", path, "true"]);
  await system.withFileLock(path, async () => expect(tryLock).toThrow());
  expect(tryLock).not.toThrow();
});

describe("shell words", () => {
  test("splitting undoes quoting", () => {
    const word = fc.string({ unit: fc.constantFrom(..."a '\"\\\n$#é") });
    const property = fc.property(fc.array(word), (words) => {
      expect(system.shellSplit(system.shellJoin(words))).toEqual(words);
    });
    fc.assert(property, { seed: 4 });
  });

  test("splitting follows shlex", () => {
    expect(system.shellSplit(String.raw`a\ b "c\"\d" '' e'f' #g`)).toEqual(["a b", 'c"\\d', "", "ef", "#g"]);
    expect(() => system.shellSplit("a 'b")).toThrow("No closing quotation");
  });
});

test("modes are octal however they are written", () => {
  expect([644, "0644", "0o644", "4755", 0, 648, "rw", null].map(system.parseMode)).toEqual([
    0o644,
    0o644,
    0o644,
    0o4755,
    0,
    undefined,
    undefined,
    undefined,
  ]);
});

test("diffs read as Salt's do", () => {
  expect(system.unifiedDiff("a\nb\n", "a\nc\n")).toBe("--- \n+++ \n@@ -1,2 +1,2 @@\n a\n-b\n+c\n");
  expect(system.unifiedDiff("", "a\n")).toBe("--- \n+++ \n@@ -0,0 +1 @@\n+a\n");
});

test("accounts are found by name and by id, and a name of digits is no id", async () => {
  expect((await system.findUser(0))?.name).toBe("root");
  expect((await system.findGroup("root"))?.gid).toBe(0);
  expect(await system.findUser("0")).toBeUndefined();
});
