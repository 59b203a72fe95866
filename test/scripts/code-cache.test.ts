import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  watch,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { PACKAGE_ROOT, until } from "../support/commands.ts";

describe("the code cache", () => {
  let root: string;
  let script: string;
  let cache: string;
  const version = (): string =>
    execFileSync(process.execPath, [join(root, "bin", "brine.cjs"), "--version"], { encoding: "utf8" });

  beforeEach(() => {
    root = mkdtempSync(join(tmpdir(), "brine-cache-"));
    for (const folder of ["bin", "dist/programs/brine"])
      cpSync(join(PACKAGE_ROOT, folder), join(root, folder), { recursive: true });
    script = join(root, "dist/programs/brine/main.js");
    cache = `${script}.${process.versions.v8}.cache`;
  });
  afterEach(() => rmSync(root, { recursive: true }));

  it("is renewed with no passing file in the program's folder", async () => {
    rmSync(cache);
    const seen = [];
    const watcher = watch(dirname(cache), (_event, name) => seen.push(name));
    version();
    await until(() => seen.includes(basename(cache)), "the new cache");
    watcher.close();
    expect(seen.filter((name) => !name.endsWith(".cache"))).toEqual([]);
  });

  it("is taken as the build left it", () => {
    const before = statSync(cache).ino;
    expect(version()).toMatch(/^brine \d/);
    expect(statSync(cache).ino).toBe(before);
  });

  it("is made by the first run of a Node that has none, and then kept", () => {
    rmSync(cache);
    version();
    const made = statSync(cache).ino;
    expect(version()).toMatch(/^brine \d/);
    expect(statSync(cache).ino).toBe(made);
  });

  it("is replaced when it was cut short", () => {
    writeFileSync(cache, readFileSync(cache).subarray(0, 1000));
    expect(version()).toMatch(/^brine \d/);
    expect(statSync(cache).size).toBeGreaterThan(1000);
  });

  it("never stands in for another script of the same length", () => {
    const [, number = ""] = version().trim().split(" ");
    const other = number.replace(/\d/g, "9");
    const source = readFileSync(script, "latin1");
    writeFileSync(script, source.replace(/^\/\*./, "/*-").replaceAll(`"${number}"`, `"${other}"`));
    expect(version()).toBe(`brine ${other}\n`);
  });

  it("is done without when it can't be written", () => {
    rmSync(cache);
    mkdirSync(cache);
    expect(version()).toMatch(/^brine \d/);
    expect(existsSync(cache) && statSync(cache).isDirectory()).toBe(true);
  });
});
