import { createHash } from "node:crypto";
import { once } from "node:events";
import { linkSync, mkdirSync, readlinkSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fromPlain, toPlain } from "../../../../libs/python/index.ts";
import { scratchHost, writeFiles } from "./support.ts";

const PATCH = "--- a/f\n+++ b/f\n@@ -1,2 +1,3 @@\n one\n two\n+three\n";

test.each([
  ["a file", "f", {}],
  ["a folder", "", { strip: 1 }],
])("file.patch applies to %s once, and not at all if it doesn't fit", async (_, name, extra) => {
  const bad = `${PATCH.replace("three", "3")}@@ -9,1 +10,1 @@\n-absent\n+other\n`;
  const host = await scratchHost({ f: "one\ntwo\n" }, { served: { p: PATCH, bad } });
  const args = { name: host.at(name), ...extra };
  await host.refuses("file.patch", { ...args, source: "salt://bad" }, "would not apply cleanly");
  await host.refuses("file.patch", { ...args, source: "salt://p", options: "-o x" }, "not allowed");
  await host.converge("file.patch", { ...args, source: "salt://p" });
  expect([host.read(), host.list()]).toEqual(["one\ntwo\nthree\n", ["f"]]);
});

test("file.patch keeps a file's other names", async () => {
  const host = await scratchHost({ f: "one\ntwo\n" }, { served: { p: PATCH } });
  linkSync(host.at("f"), host.at("g"));
  await host.converge("file.patch", { source: "salt://p" });
  expect(host.read("g")).toBe("one\ntwo\nthree\n");
});

test("file.hardlink replaces a file's last name only by force", async () => {
  const host = await scratchHost({ f: "mine", a: "a", b: "b" });
  await host.refuses("file.hardlink", { target: host.at("a") }, "File exists");
  await host.refuses("file.hardlink", { target: host.at("none"), force: true }, "does not exist");
  await host.converge("file.hardlink", { target: host.at("a"), force: true });
  await host.converge("file.hardlink", { target: host.at("b") });
  expect([statSync(host.at("f")).ino, host.read("a")]).toEqual([statSync(host.at("b")).ino, "a"]);
});

test("file.decode writes the bytes, and refuses what isn't base64", async () => {
  const host = await scratchHost({ f: "old" }, { pillar: { key: "aGk=\n" } });
  await host.refuses("file.decode", { encoded_data: "not base64!" }, "not valid base64");
  await host.converge("file.decode", { contents_pillar: "key" });
  expect(host.read()).toBe("hi");
});

test("file.tidied spares what is young or doesn't match, and the folders that hold such", async () => {
  const host = await scratchHost({
    "old.log": "",
    "new.log": "",
    "keep.log": "",
    "d.log/old.log": "",
    "e.log/x": "12",
  });
  for (const name of ["old.log", "keep.log", "d.log/old.log", "e.log/x", "d.log", "e.log"])
    utimesSync(host.at(name), 1, 1);
  const args = { name: host.root, age: 7, matches: [".*\\.log"], exclude: ["keep"], rmdirs: true };
  await host.converge("file.tidied", { ...args, time_comparison: "mtime" });
  expect(host.list()).toEqual(["e.log", "e.log/x", "keep.log", "new.log"]);
  await host.converge("file.tidied", { name: host.root, size: 2 });
  expect(host.list()).toEqual(["e.log", "keep.log", "new.log"]);
});

test("file.pruned removes only empty folders", async () => {
  const host = await scratchHost({ "f/full/x": "" });
  mkdirSync(host.at("f/empty/too"), { recursive: true });
  await host.refuses("file.pruned", {}, "not empty");
  await host.converge("file.pruned", { ignore_errors: true });
  expect(host.list()).toEqual(["f", "f/full", "f/full/x"]);
});

test("file.accumulated feeds templates and blocks, and fails when it names no state", async () => {
  const host = await scratchHost({ g: "" }, { served: { t: "{{ accumulator.pets | join(' ') }}" } });
  const results = await host.apply(`
a: {file.accumulated: [name: pets, filename: <root>/f, text: [cat, dog], require_in: [file: f]]}
b: {file.accumulated: [name: pets, filename: <root>/f, text: [dog, eel], require_in: [file: f]]}
c: {file.accumulated: [filename: <root>/g, text: line, require_in: [file: g]]}
f: {file.managed: [name: <root>/f, source: 'salt://t', template: jinja]}
g: {file.blockreplace: [name: <root>/g, marker_start: '#<', marker_end: '#>', content: own, append_if_not_found: true]}
orphan: {file.accumulated: [filename: <root>/f, text: x]}`);
  expect(results.map(({ result }) => result)).toEqual([true, true, true, true, true, false]);
  expect([host.read(), host.read("g")]).toEqual(["cat dog eel", "#<\nown\nline\n#>\n"]);
});

test("file.cached downloads once, and cp.is_cached finds the copy until the cache is cleared", async () => {
  let requests = 0;
  const server = createServer((_, response) => response.end(`body${requests++ ? "!" : ""}`)).listen(
    0,
    "127.0.0.1",
  );
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const name = `http://127.0.0.1:${server.address().port}/x`;
  const host = await scratchHost();
  await host.converge("file.cached", {
    name,
    source_hash: createHash("sha256").update("body").digest("hex"),
  });
  const copy = await host.context.call("cp.is_cached", [name]);
  expect([requests, await host.context.call("file.read", [copy])]).toEqual([1, "body"]);
  await host.context.call("saltutil.clear_cache");
  expect(await host.context.call("cp.is_cached", [name])).toBe("");
});

test("keep_symlinks makes links of links, dangling ones too, and clean spares them", async () => {
  const host = await scratchHost({}, { served: { "tree/d/a": "a" } });
  const links = { file: "d/a", folder: "d", dangling: "/no/such" };
  for (const [name, target] of Object.entries(links))
    symlinkSync(target, join(host.dir, "states/tree", name));
  await host.converge("file.recurse", {
    source: "salt://tree",
    keep_symlinks: true,
    sym_mode: 640,
    clean: true,
  });
  expect(Object.keys(links).map((name) => readlinkSync(host.at(`f/${name}`)))).toEqual(Object.values(links));
});

test("file.copy takes the path that check_cmd adds to its command", async () => {
  const host = await scratchHost({ old: "kept" });
  await host.context.call("file.copy", [host.at("old"), host.at("backup"), host.at("candidate")]);
  expect(await host.context.call("file.read", [host.at("backup")])).toBe("kept");
  await expect(host.context.call("file.copy", [host.at("old"), host.at("b"), "maybe"])).rejects.toThrow(
    "True or False",
  );
});

test.each([
  [
    "toml",
    { t: { u: { k: 'a"' }, n: 1.5 }, on: true, l: [1, 2], r: [{ x: 1 }] },
    'on = true\nl = [ 1, 2,]\n[[r]]\nx = 1\n\n[t]\nn = 1.5\n\n[t.u]\nk = "a\\""\n\n',
  ],
  ["configparser", { s: { Key: true } }, "[s]\nkey = True\n\n\n"],
  ["keyvalue", { A: 1, B: "x y" }, "A=1\nB=x y\n"],
  ["python", { b: null, a: [true] }, "{'a': [True], 'b': None}\n"],
])("file.serialize writes %s", async (serializer, dataset, written) => {
  const host = await scratchHost();
  await host.converge("file.serialize", { serializer, dataset });
  expect(host.read()).toBe(written);
});

test("file.serialize merges with deserializer_opts, and not into what it can't read", async () => {
  const host = await scratchHost({ f: "a:1\n" });
  const [args, options] = [{ dataset: { b: "2" }, merge_if_exists: true }, [{ separator: ":" }]];
  await host.refuses("file.serialize", { ...args, serializer: "toml" }, "can't merge");
  await host.converge("file.serialize", {
    ...args,
    serializer: "keyvalue",
    serializer_opts: options,
    deserializer_opts: options,
  });
  expect(host.read()).toBe("a:1\nb:2\n");
});

test("a backup can be listed, compared and restored", async () => {
  const host = await scratchHost({ f: "old\n" });
  const call = async (fun, ...args) => toPlain(await host.context.call(fun, fromPlain(args)));
  await host.run("file.managed", { contents: "new", backup: "minion" });
  writeFiles(host.dir, { "cache/file_backup/unrelated": "" });
  const { Location } = (await call("file.list_backups", host.at("f")))[0];
  expect(await call("file.get_diff", Location, host.at("f"))).toBe(
    `--- ${Location}\n+++ ${host.at("f")}\n@@ -1 +1 @@\n-old\n+new\n`,
  );
  await expect(call("file.restore_backup", host.at("f"), 1)).rejects.toThrow("does not exist");
  await call("file.restore_backup", host.at("f"), 0);
  expect(host.read()).toBe("old\n");
  const kept = Object.values(await call("file.list_backups", host.at("f")));
  expect(await Promise.all(kept.map((backup) => call("file.read", backup.Location)))).toContain("new\n");
});
