import { join } from "node:path";
import { expect, test } from "vitest";
import { fromPlain, toPlain } from "../../../../libs/python/index.ts";
import { scratchHost, writeFiles } from "../file/support.ts";
import { git, hostWithRemote } from "./support.ts";

test("git.cloned clones once, and switches branches", async () => {
  const { args, first, ...host } = await hostWithRemote();
  git(host.remote, "branch", "dev");
  await host.converge("git.cloned", args);
  host.commit("2");
  await host.converge("git.cloned", { ...args, branch: "dev" });
  expect(git(args.target, "rev-parse", "main", "--abbrev-ref", "HEAD")).toBe(`${first}\ndev`);
});

test("git.detached follows a branch, goes back to a commit, and resets only when told", async () => {
  const { args, first, ...host } = await hostWithRemote();
  await host.converge("git.detached", { ...args, rev: "main" });
  const second = host.commit("2");
  expect((await host.converge("git.detached", { ...args, rev: "main" })).changes.HEAD).toEqual({
    old: first,
    new: second,
  });
  writeFiles(args.target, { a: "edited" });
  expect((await host.run("git.detached", { ...args, rev: first })).result).toBe(false);
  await host.converge("git.detached", { ...args, rev: first, hard_reset: true });
  expect([host.read("f/a"), git(args.target, "rev-parse", "--abbrev-ref", "HEAD")]).toEqual(["1", "HEAD"]);
});

test("git.present makes a repository, whose keys the config states set and remove", async () => {
  const host = await scratchHost({ "f/mine": "" });
  await host.refuses("git.present", {}, "non-empty");
  await host.converge("git.present", { force: true, bare: false });
  const key = { name: "a.b", repo: host.at("f") };
  await host.converge("git.config_set", { ...key, multivar: ["-1", "two\nlines"] });
  await host.refuses("git.config_unset", key, "Several values");
  await host.converge("git.config_set", { ...key, value: "x" });
  expect(git(key.repo, "config", "--get-all", "a.b")).toBe("x");
  expect((await host.converge("git.config_unset", { ...key, name: "a\\..*" })).changes).toEqual({
    "a.b": ["x"],
  });
});

test("the functions clone, commit, fetch and report", async () => {
  const { args, first, ...host } = await hostWithRemote();
  const call = async (fun, ...words) =>
    toPlain(await host.context.call(`git.${fun}`, fromPlain([args.target, ...words])));
  await call("clone", args.name);
  const second = host.commit("2");
  git(host.remote, "tag", "v1");
  expect(await call("fetch")).toEqual({
    "updated branches": { main: { old: first, new: second } },
    "new tags": ["v1"],
  });
  await call("pull");
  expect([
    await call("revision"),
    await call("describe"),
    await call("list_branches"),
    await call("list_tags"),
  ]).toEqual([second, second.slice(0, 7), ["main"], ["v1"]]);
  writeFiles(args.target, { a: "3", "b c": "", d: "" });
  await call("add", "d");
  expect(await call("status")).toEqual({ modified: ["a"], new: ["d"], untracked: ["b c"] });
  expect(await call("remote_get")).toEqual({ fetch: args.name, push: args.name });
  await expect(call("checkout", "nothing")).rejects.toThrow("git checkout failed");
  expect(await host.context.call("git.is_worktree", [join(args.target, "none")])).toBe(false);
});
