import { readlinkSync, statSync, symlinkSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { isRoot, scratchHost } from "./support.ts";

const TREE = { "f/a": "1", "f/s/b": "2", "f/s/t/c.keep": "3", "outside/x": "4" };

describe("file.directory", () => {
  it("sets modes down to max_depth, and follows no link", async () => {
    const host = await scratchHost(TREE);
    symlinkSync("../outside", host.at("f/link"));
    const untouched = () => ["f", "f/s/t/c.keep", "outside", "outside/x"].map(host.mode);
    const before = untouched();
    const args = { dir_mode: 711, file_mode: 604, recurse: ["mode"], max_depth: 1, children_only: true };
    await host.converge("file.directory", args);
    expect(["f/a", "f/s", "f/s/b"].map(host.mode)).toEqual([0o604, 0o711, 0o604]);
    expect(untouched()).toEqual(before);
  });

  it.skipIf(!isRoot)("hands a tree over (needs root)", async () => {
    const host = await scratchHost(TREE);
    await host.converge("file.directory", { user: 1234, mode: 700, recurse: ["user"] });
    expect([statSync(host.at("f/s/b")).uid, host.mode()]).toEqual([1234, 0o700]);
  });

  it("cleans all but what is excluded, and nothing behind a link", async () => {
    const host = await scratchHost(TREE);
    symlinkSync("../outside", host.at("f/link"));
    await host.converge("file.directory", { clean: true, exclude_pat: "E@\\.keep$" });
    expect(host.list()).toEqual(["f", "f/s", "f/s/t", "f/s/t/c.keep", "outside", "outside/x"]);
  });

  it("spares what required states manage", async () => {
    const host = await scratchHost(
      { "d/junk": "", "d/site/junk": "", "d/own/data": "" },
      { served: { "site/page": "" } },
    );
    await host.apply(`
<root>/d: {file.directory: [clean: true, require: [file: <root>/d/site, file: <root>/d/own]]}
<root>/d/site: {file.recurse: [source: salt://site]}
<root>/d/own: file.directory
<root>/d/deep/conf: {file.managed: [makedirs: true, require_in: [file: <root>/d]]}`);
    expect(host.list("d")).toEqual(["deep", "deep/conf", "own", "own/data", "site", "site/page"]);
  });

  it("moves or removes a file in the way only when told to", async () => {
    const host = await scratchHost({ f: "1", g: "2" });
    await host.refuses("file.directory", {}, "exists and is a file");
    await host.refuses("file.directory", { backupname: "g" }, "backup target");
    await host.converge("file.directory", { backupname: host.at("old") });
    await host.converge("file.directory", { name: host.at("g"), force: true });
    expect([host.read("old"), host.list("g")]).toEqual(["1", []]);
  });
});

describe("file.recurse", () => {
  const served = { "t/a": "1", "t/s/b.c": "2", "t/s/u/d.c": "3", "tt/other": "" };

  it.each([
    [{}, ["a", "s", "s/b.c", "s/u", "s/u/d.c"]],
    [{ maxdepth: 0 }, ["a"]],
    [{ include_pat: "*.c", exclude_pat: "E@/u/" }, ["s", "s/b.c"]],
    [{ maxdepth: 0, include_empty: true }, ["a", "s"]],
  ])("copies with %j", async (args, names) => {
    const host = await scratchHost({}, { served });
    await host.converge("file.recurse", { source: ["salt://none", "salt://t/"], ...args });
    expect(host.list("f")).toEqual(names);
  });

  it("cleans, and swaps files and directories", async () => {
    const host = await scratchHost({ "f/a/x": "", "f/s": "", "f/junk": "" }, { served });
    await host.converge("file.recurse", { source: "salt://t", clean: true, file_mode: 600, dir_mode: 700 });
    expect(host.list("f")).toEqual(["a", "s", "s/b.c", "s/u", "s/u/d.c"]);
    expect([host.mode("f/a"), host.mode("f/s/u")]).toEqual([0o600, 0o700]);
  });

  it("cleans nothing when the source is missing", async () => {
    await (await scratchHost(TREE)).refuses(
      "file.recurse",
      { source: "salt://none", clean: true },
      "none of the",
    );
  });
});

describe("links, removal and copies", () => {
  it("retargets a link, and backs up a directory in its way", async () => {
    const host = await scratchHost(TREE);
    await host.refuses("file.symlink", { target: "v1" }, "Directory exists where the symlink");
    await host.converge("file.symlink", { target: "v1", backupname: "old" });
    await host.converge("file.symlink", { target: "v2" });
    expect([readlinkSync(host.at("f")), host.read("old/a")]).toEqual(["v2", "1"]);
  });

  it("removes a link and not its target, even with a final slash", async () => {
    const host = await scratchHost(TREE);
    symlinkSync("outside", host.at("link"));
    await host.converge("file.absent", { name: `${host.at("link")}/` });
    await host.converge("file.absent");
    expect(host.list()).toEqual(["outside", "outside/x"]);
  });

  it("copies and renames files and trees", async () => {
    const host = await scratchHost({ ...TREE, g: "old" });
    expect((await host.run("file.copy", { name: host.at("g"), source: host.at("f/a") })).changes).toEqual({});
    await host.converge("file.copy", { name: host.at("g"), source: host.at("f/a"), force: true, mode: 600 });
    await host.converge("file.copy", { name: host.at("outside"), source: host.at("f/s"), force: true });
    await host.converge("file.rename", { name: host.at("n/m"), source: host.at("outside"), makedirs: true });
    expect([host.read("g"), host.mode("g"), host.list("n/m")]).toEqual(["1", 0o600, ["b", "t", "t/c.keep"]]);
  });

  it.each(["file.copy", "file.rename"])("%s never destroys its own source", async (fun) => {
    const host = await scratchHost(TREE);
    await host.refuses(fun, { source: host.at("f/a"), force: true }, "one holds the other");
  });

  it("touches, and tests for presence", async () => {
    const host = await scratchHost();
    await host.refuses("file.exists", {}, "does not exist");
    await host.converge("file.touch", { mtime: 1000 });
    await host.refuses("file.missing", {}, "exists");
    expect(statSync(host.at("f")).mtimeMs).toBe(1_000_000);
  });
});
