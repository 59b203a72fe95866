import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fromPlain } from "../../../libs/python/index.ts";
import {
  BoundedCache,
  FileHashes,
  FileRoots,
  RootsError,
  readRootFolders,
} from "../../../libs/roots/index.ts";
import { scratchTree } from "../pillar/scratch-tree.ts";

const sha256 = (data: string | Uint8Array) => createHash("sha256").update(data).digest("hex");

describe("overlaid roots", () => {
  test("the first root that holds a path wins, and listings join them", async () => {
    const [first, second] = [scratchTree({ "a/x": "1" }), scratchTree({ "a/x": "22", "a/b/y": "", ab: "" })];
    chmodSync(join(first, "a/x"), 0o750);
    const roots = new FileRoots({ base: [first, "/no/such/root", second] });
    const served = { localPath: join(first, "a/x"), sha256: sha256("1"), size: 1, mode: 0o750 };
    expect(await roots.locate("base", "a/x")).toEqual(served);
    expect(roots.locateSync("base", "./a//x")).toEqual(served);
    expect(await roots.list("base", "a/")).toEqual({ files: ["a/b/y", "a/x"], directories: ["a/b"] });
    expect(roots.listSync("base").files).toEqual(["a/b/y", "a/x", "ab"]);
  });

  test("folders, pipes and unknown environments are not files", async () => {
    const root = scratchTree({ "a/x": "" });
    execFileSync("mkfifo", [join(root, "pipe")]);
    const roots = new FileRoots({ base: [root] });
    for (const path of ["a", "pipe", "a/x/y", "", "n".repeat(5000)]) {
      expect(await roots.locate("base", path)).toBeUndefined();
    }
    expect(await roots.locate("constructor", "a/x")).toBeUndefined();
    expect(roots.listSync("base").files).toEqual(["a/x"]);
  });

  test("wildcards expand in order, and __env__ serves unlisted environments", async () => {
    const root = scratchTree({
      "f/b/x": "b",
      "f/a/x": "a",
      "f/.hidden/y": "",
      "envs/dev/x": "dev",
      x: "top",
    });
    const roots = new FileRoots({ base: [`${root}/f/*`], __env__: [`${root}/envs/__env__`] });
    expect(roots.folders("base")).toEqual([`${root}/f/a`, `${root}/f/b`]);
    expect(await roots.environments()).toEqual(["base"]);
    expect(roots.locateSync("dev", "x")?.sha256).toBe(sha256("dev"));
    for (const env of ["..", "*", "dev/../.."]) expect(roots.locateSync(env, "x")).toBeUndefined();
  });

  test("a malformed setting is named", () => {
    expect(readRootFolders(fromPlain({ base: "/a" }), "file_roots")).toEqual({ base: ["/a"] });
    for (const bad of [["/a"], { base: [1] }, { base: [""] }]) {
      expect(() => readRootFolders(fromPlain(bad), "file_roots")).toThrow(/file_roots must map/);
    }
  });
});

describe("confinement", () => {
  function linkedTree() {
    const home = scratchTree({ "root/a/x": "", "root-secret/key": "", "other/shared": "" });
    const links = {
      out: "../root-secret",
      "a/loop": "..",
      in: "a",
      cross: "../other/shared",
      dead: "nowhere",
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(home, "root", name));
    symlinkSync("root", join(home, "current"));
    return { home, roots: new FileRoots({ base: [join(home, "current")], dev: [join(home, "other")] }) };
  }

  test.each(["../root-secret/key", "a/../../root-secret/key", "/a/x", "out/key", "a\0"])(
    "refuses %j",
    (path) => {
      expect(() => linkedTree().roots.locateSync("base", path)).toThrow(RootsError);
    },
  );

  test("links within the roots work, and loops end", () => {
    const { home, roots } = linkedTree();
    expect(roots.locateSync("base", "cross")?.localPath).toBe(join(home, "other/shared"));
    expect(roots.listSync("base").files).toEqual(["a/x", "cross", "in/x", "out"]);
    expect(() => roots.listSync("base", "out")).toThrow(/symbolic link/);
  });

  test("no path reaches a file outside", () => {
    const { home, roots } = linkedTree();
    const part = fc.constantFrom("..", ".", "", "a", "loop", "in", "out", "key", "root-secret", "x");
    const staysInside = (parts: string[]) => {
      try {
        return roots.findSync("base", parts.join("/"))?.localPath !== join(home, "root-secret/key");
      } catch (error) {
        return error instanceof RootsError;
      }
    };
    fc.assert(fc.property(fc.array(part, { maxLength: 5 }), staysInside), { seed: 1, numRuns: 2000 });
  });
});

describe("hashes", () => {
  test("an edit that keeps size and times is seen", () => {
    const path = join(scratchTree({ x: "one" }), "x");
    const hashes = new FileHashes();
    const stats = statSync(path);
    expect(hashes.ofSync(path, stats)).toBe(sha256("one"));
    writeFileSync(path, "two");
    utimesSync(path, stats.atime, stats.mtime);
    expect(hashes.ofSync(path, stats)).toBe(sha256("two"));
  });

  test("a settled file is read once", () => {
    const path = join(scratchTree({ x: "one" }), "x");
    const hashes = new FileHashes();
    const stats = Object.assign(statSync(path), { ctimeMs: 0 });
    hashes.ofSync(path, stats);
    writeFileSync(path, "two");
    expect(hashes.ofSync(path, stats)).toBe(sha256("one"));
  });

  test("a file of many chunks", async () => {
    const big = Buffer.alloc(1_000_003, "abc");
    const roots = new FileRoots({ base: [scratchTree({ big })] });
    expect((await roots.locate("base", "big"))?.sha256).toBe(sha256(big));
    expect(roots.locateSync("base", "big")?.sha256).toBe(sha256(big));
  });
});

test("a bounded cache drops its oldest entries, and never holds one that is too heavy", () => {
  const cache = new BoundedCache<number, number>(4);
  for (const key of [1, 2, 3, 4, 5]) cache.set(key, key);
  cache.set(6, 6, 5);
  expect([1, 2, 3, 4, 5, 6].filter((key) => cache.get(key))).toEqual([3, 4, 5]);
});
