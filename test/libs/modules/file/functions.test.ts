import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { scratchMinion } from "../../../support/scratch-minion.ts";

const tree = {
  "d/a.txt": "one\nFoo bar",
  "d/sub/b; c.log": "x",
  "states/app/init.sls": "",
  "states/app/conf/motd": "hi {{ who }}",
};

describe("file", () => {
  test("lines are written, added and read", async () => {
    const { dir, value } = await scratchMinion({ tree });
    const path = `${dir}/d/a.txt`;
    expect(await value("file.append", [path, "z", 2])).toBe(`Wrote 2 lines to "${path}"`);
    await value("file.prepend", [path], { args: "k=v" });
    expect(await value("file.read", [path])).toBe("k=v\none\nFoo bar\nz\n2\n");
    expect(await value("file.search", [path, "^foo", ["IGNORECASE", "M"]])).toBe(true);
    expect(await value("file.grep", [path, "foo", "-i"])).toMatchObject({ stdout: "Foo bar" });
    await value("file.write", [path]);
    expect(await value("file.get_hash", [path, "md5"])).toBe("d41d8cd98f00b204e9800998ecf8427e");
  });

  test("a pipe is refused, not waited for", async () => {
    const { dir, run } = await scratchMinion();
    execFileSync("mkfifo", [`${dir}/pipe`]);
    for (const fun of ["read", "get_hash", "write", "append"]) {
      expect((await run(`file.${fun}`, [`${dir}/pipe`])).retcode).toBe(1);
    }
  });

  test("copies keep the mode, and never eat their source", async () => {
    const { dir, value } = await scratchMinion({ tree });
    await value("file.set_mode", [`${dir}/d/a.txt`, 600]);
    await value("file.copy", [`${dir}/d/a.txt`, `${dir}/copy`]);
    expect(await value("file.stats", [`${dir}/copy`])).toMatchObject({
      mode: "0600",
      size: 11,
      type: "file",
    });
    expect(await value("file.copy", [`${dir}/d/sub`, `${dir}/d`, true, true])).toContain("inside the other");
    expect(await value("file.copy", [`${dir}/d`, `${dir}/e`, true])).toBe(true);
    expect(await value("file.move", [`${dir}/copy`, `${dir}/e`])).toMatchObject({ result: true });
    expect(await value("file.find", [`${dir}/e`], { type: "f", print: "name" })).toEqual([
      "a.txt",
      "b; c.log",
      "copy",
    ]);
  });

  test("removing a link leaves its target, and a relative path is refused", async () => {
    const { dir, value } = await scratchMinion({ tree });
    await value("file.symlink", [`${dir}/d`, `${dir}/link`]);
    expect(await value("file.symlink", ["other", `${dir}/link`])).toContain("Found existing symlink");
    expect(await value("file.remove", [`${dir}/link/`])).toBe(true);
    expect(await value("file.file_exists", [`${dir}/d/a.txt`])).toBe(true);
    expect(await value("file.remove", ["no-such-file"])).toContain("must be an absolute path");
  });

  test("new folders get the mode", async () => {
    const { dir, value } = await scratchMinion();
    expect(await value("file.makedirs", [`${dir}/a/b/file`], { mode: "0750" })).toBeNull();
    expect(await value("file.find", [`${dir}/a`], { print: "name,mode" })).toEqual([
      ["a", 0o750],
      ["b", 0o750],
    ]);
  });

  test("find filters, runs commands without a shell, and deletes only the types named", async () => {
    const { dir, value } = await scratchMinion({ tree });
    const find = (options: object, ...words: string[]) => value("file.find", [`${dir}/d`, ...words], options);
    expect(await find({ grep: "^Foo", size: "-1k", mtime: "-1d" })).toEqual([`${dir}/d/a.txt`]);
    expect(await find({ name: "*.log", exec: "cat {}" })).toEqual([`cat ${dir}/d/sub/b; c.log:\nx\n`]);
    expect(await find({}, "delete")).toHaveLength(2);
    expect(await find({ mindepth: 1 })).toEqual([`${dir}/d/sub`]);
  });
});

test("cp lists, copies and renders what salt:// names", async () => {
  const { dir, value } = await scratchMinion({ tree });
  expect(await value("cp.list_states")).toEqual(["app"]);
  expect(await value("cp.get_file", ["salt://app/conf/motd", `${dir}/d`])).toBe(`${dir}/d/motd`);
  expect(await value("cp.get_file", ["salt://app/conf/motd", `${dir}/no/motd`])).toBe(false);
  expect(await value("cp.get_file", ["salt://none", `${dir}/x`])).toBe("");
  expect(await value("cp.get_dir", ["salt://app/conf", `${dir}/out`])).toEqual([`${dir}/out/conf/motd`]);
  await value("cp.get_template", ["salt://app/conf/motd", `${dir}/motd`], { who: "bo" });
  expect(await value("file.read", [`${dir}/motd`])).toBe("hi bo");
});
