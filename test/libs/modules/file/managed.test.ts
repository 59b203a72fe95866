import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
} from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { describe, expect, it, vi } from "vitest";
import { isRoot, scratchHost } from "./support.ts";

const managed = "file.managed";

describe("file.managed", () => {
  it("shows a diff and keeps the mode", async () => {
    const host = await scratchHost({ f: "a\nb\n" });
    chmodSync(host.at("f"), 0o640);
    const { changes } = await host.converge(managed, { contents: ["a", "c"] });
    expect(changes).toEqual({ diff: "--- \n+++ \n@@ -1,2 +1,2 @@\n a\n-b\n+c\n" });
    expect([host.read(), host.mode()]).toEqual(["a\nc\n", 0o640]);
  });

  it("makes parents that those who may read the file can enter", async () => {
    const host = await scratchHost();
    const args = { name: host.at("a/b/f"), contents: "x", mode: 640 };
    await host.refuses(managed, args, "Parent directory not present");
    const { changes } = await host.converge(managed, { ...args, makedirs: true });
    expect([changes, host.mode("a")]).toEqual([{ diff: "New file", mode: "0640" }, 0o750]);
  });

  it.skipIf(!isRoot)("keeps set-id bits through a change of owner (needs root)", async () => {
    const host = await scratchHost({ f: "x\n" });
    chmodSync(host.at("f"), 0o4755);
    expect((await host.converge(managed, { user: 1234, group: 99 })).changes).toEqual({
      user: 1234,
      group: 99,
    });
    expect([statSync(host.at("f")).uid, host.mode()]).toEqual([1234, 0o4755]);
  });

  it("takes the first source that exists, with its mode", async () => {
    const host = await scratchHost({}, { served: { tool: "#!/bin/sh\n" } });
    chmodSync(join(host.dir, "states/tool"), 0o750);
    await host.converge(managed, { source: ["salt://none", "/no/such", "salt://tool"], mode: "keep" });
    expect([host.read(), host.mode()]).toEqual(["#!/bin/sh\n", 0o750]);
  });

  it("asks the file server once, and starts no program, when nothing is to change", async () => {
    const host = await scratchHost({ f: "x" }, { served: { x: "x" } });
    const [locate, run] = [vi.spyOn(host.context.files, "locate"), vi.spyOn(host.context, "run")];
    expect((await host.run(managed, { source: "salt://x", check_cmd: "false" })).result).toBe(true);
    expect([locate.mock.calls.length, run.mock.calls.length]).toEqual([1, 0]);
  });

  it("renders templates, with context over defaults", async () => {
    const host = await scratchHost(
      {},
      { served: { t: "{{ a }} {{ b }} {{ pillar.c }}\n" }, pillar: { c: 3 } },
    );
    await host.apply(
      "<root>/f: {file.managed: [source: salt://t, template: jinja, defaults: {a: 0, b: 2}, context: {a: 1}]}",
    );
    expect(host.read()).toBe("1 2 3\n");
  });

  it("keeps pillar out of errors", async () => {
    const host = await scratchHost({}, { pillar: { key: "{{ hunter2 }}" } });
    const [outcome] = await host.apply("<root>/f: {file.managed: [contents_pillar: key, template: jinja]}");
    expect(outcome?.result).toBe(false);
    const vetoed = await host.refuses(
      managed,
      { contents_pillar: "key", check_cmd: "! cat" },
      "execution failed",
    );
    expect(JSON.stringify([outcome, vetoed])).not.toContain("hunter2");
  });

  it.each([
    ["binary", Buffer.of(0, 1), "Replace text file with binary file"],
    ["large", "line\n".repeat(300_000), "Replace text file (over 1 MiB, so no diff)"],
  ])("doesn't diff a %s file", async (_, content, diff) => {
    const host = await scratchHost({ f: "old\n" }, { served: { content } });
    expect((await host.converge(managed, { source: "salt://content" })).changes).toEqual({ diff });
    expect(readFileSync(host.at("f")).equals(Buffer.from(content))).toBe(true);
  });

  it("writes through a link, even a dangling one, unless told not to", async () => {
    const host = await scratchHost();
    symlinkSync("real", host.at("f"));
    await host.converge(managed, { contents: "1" });
    await host.converge(managed, { contents: "2", follow_symlinks: false });
    expect([host.read("real"), host.read(), lstatSync(host.at("f")).isFile()]).toEqual(["1\n", "2\n", true]);
  });

  it("lets check_cmd judge a copy with the given ending", async () => {
    const host = await scratchHost({ f: "old\n" });
    const args = { contents: "new", tmp_dir: host.root, tmp_ext: ".conf" };
    await host.refuses(managed, { ...args, check_cmd: "! ls" }, /execution failed\n.*\.conf$/);
    await host.converge(managed, { ...args, check_cmd: "grep -q new" });
    expect(host.list()).toEqual(["f"]);
  });

  it("keeps a backup on the minion", async () => {
    const host = await scratchHost({ f: "old\n" });
    await host.converge(managed, { contents: "new", backup: "minion" });
    const folder = join(host.dir, "cache/file_backup", host.root);
    expect(readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"))).toEqual(["old\n"]);
  });

  it.each([
    [{ encoding: "cp1252" }, "e9800a"],
    [{ encoding: "utf-16" }, "fffee900ac200a00"],
    [{ encoding: "latin-1", encoding_errors: "replace" }, "e93f0a"],
  ])("encodes with %o", async (args, hex) => {
    const host = await scratchHost();
    await host.converge(managed, { contents: "é€", ...args });
    expect(readFileSync(host.at("f"), "hex")).toBe(hex);
  });

  it.each([
    [{ contents: "", allow_empty: false }, "would result in empty contents"],
    [{ contents_grains: "none" }, "Grain none does not exist"],
    [{ contents: "€", encoding: "ascii" }, "ascii lacks"],
    [{ contents: "x", user: "no-such-user" }, "User no-such-user is not available"],
    [{ contents: "x", mode: "rw" }, "'mode' must be"],
    [{ contents: "x", template: "mako" }, "'template' must be jinja"],
    [{ contents: "x", selinux: {} }, "selinux"],
    [{ source: "s3://bucket/key" }, "s3:// are not supported"],
    [{ name: "relative" }, "not an absolute path"],
  ])("refuses %o", async (args, message) => {
    await (await scratchHost({ f: "old\n" })).refuses(managed, args, message);
  });

  it("leaves the old file whole, and the new content private, when killed in mid-write", async () => {
    const host = await scratchHost({ f: "old\n", large: "" });
    truncateSync(host.at("large"), 256 * 1024 * 1024);
    const contents = `
      import { managed } from "./libs/modules/file/states/managed.ts";
      const args = new Map([["name", process.argv[2]], ["source", process.argv[3]], ["mode", 600]]);
      managed.apply(args, { opts: new Map(), runCache: new Map() });`;
    const outfile = join(host.dir, "writer.cjs");
    buildSync({
      stdin: { contents, resolveDir: process.cwd() },
      bundle: true,
      define: { "import.meta.url": "__filename" },
      platform: "node",
      outfile,
    });
    const writer = spawn(process.execPath, [outfile, host.at("f"), host.at("large")]);
    const ended = once(writer, "exit");
    const partial = await vi.waitUntil(() => host.list().find((name) => name.startsWith(".brine-")), {
      interval: 1,
      timeout: 30_000,
    });
    writer.kill("SIGKILL");
    await ended;
    expect([host.read(), host.mode(partial)]).toEqual(["old\n", 0o600]);
  }, 60_000);
});

describe("file.serialize", () => {
  it("writes YAML and JSON", async () => {
    const host = await scratchHost();
    const dataset = { b: [1], a: "é" };
    await host.converge("file.serialize", { dataset, serializer_opts: [{ explicit_start: true }] });
    expect(host.read()).toBe('---\na: "\\xE9"\nb:\n- 1\n');
    await host.converge("file.serialize", { dataset, serializer: "json" });
    expect(host.read()).toBe('{\n  "a": "é",\n  "b": [\n    1\n  ]\n}\n');
  });

  it("merges into what is there", async () => {
    const host = await scratchHost({ f: "a: {b: 1, c: 2}\n", broken: "{" });
    const args = { dataset: { a: { b: 3 } }, merge_if_exists: true };
    expect((await host.converge("file.serialize", args)).changes).toEqual({
      diff: { a: { b: { old: 1, new: 3 } } },
    });
    expect(host.read()).toBe("a:\n  b: 3\n  c: 2\n");
    await host.refuses("file.serialize", { ...args, name: host.at("broken") }, "Failed to deserialize");
  });
});
