import { readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fromPlain } from "../../../libs/python/index.ts";
import { fileRootsOf } from "../../../libs/roots/index.ts";
import { gitRepository } from "../../support/git-repository.ts";
import { scratchTree } from "../pillar/scratch-tree.ts";

function served(config: object) {
  const roots = fileRootsOf(
    fromPlain({ git_cachedir: scratchTree(), gitfs_update_interval: 3600, ...config }),
  );
  const read = async (env: string, path: string) => {
    const found = await roots.locate(env, path);
    return found && readFileSync(found.localPath, "utf8");
  };
  return { roots, read };
}

test("branches and tags are environments, behind file_roots, and a fetch brings new commits", async () => {
  const repository = gitRepository(scratchTree());
  repository.commit({ "a.sls": "one\n", "b.sls": "git", ".gitattributes": "* eol=crlf export-ignore" });
  repository.git("tag", "-a", "-m", "First", "v1");
  const first = repository.git("rev-parse", "HEAD");
  repository.git("branch", "feature/x");
  repository.git("branch", "x-wip");
  const { roots, read } = served({
    file_roots: { base: [scratchTree({ "b.sls": "disk" })] },
    gitfs_remotes: [repository.url],
    gitfs_saltenv_blacklist: ["*-wip"],
  });
  expect(await roots.environments()).toEqual(["base", "feature/x", "v1"]);
  expect([await read("base", "b.sls"), await read("v1", "b.sls"), await read("x-wip", "b.sls")]).toEqual([
    "disk",
    "git",
    undefined,
  ]);
  expect(await roots.locate("base", "a.sls")).toMatchObject({ mode: 0o644 });
  repository.commit({ "a.sls": "two\n" });
  repository.git("branch", "-D", "feature/x");
  expect(await read("base", "a.sls")).toBe("one\n");
  await roots.update("all");
  expect([await read("base", "a.sls"), await read(first, "a.sls")]).toEqual(["two\n", "one\n"]);
  expect(await roots.environments()).toEqual(["base", "v1"]);
});

test("a remote has its own base, root, mountpoint and mapping, and no link leaves it", async () => {
  const repository = gitRepository(scratchTree(), "main");
  repository.commit({ "salt/a.sls": "a", target: "shared" });
  symlinkSync("../target", join(repository.dir, "salt/inside"));
  symlinkSync("/etc/hostname", join(repository.dir, "salt/outside"));
  repository.commit({});
  const options = [
    { root: "salt" },
    { saltenv: [{ prod: [{ ref: "main" }, { mountpoint: "salt://app/x" }] }] },
  ];
  const { roots, read } = served({ gitfs_base: "main", gitfs_remotes: [{ [repository.url]: options }] });
  expect(await roots.environments()).toEqual(["base", "prod"]);
  expect([await read("base", "inside"), await read("prod", "app/x/a.sls")]).toEqual(["shared", "a"]);
  await expect(read("base", "outside")).rejects.toThrow(/outside the roots/);
});

test("a remote that fails is an error, never an empty tree", async () => {
  const dir = scratchTree();
  const repository = gitRepository(join(dir, "here"), "main");
  repository.commit({ "a.sls": "a" });
  const listed = async (config: object) =>
    served({ gitfs_remotes: [repository.url], ...config }).roots.list("base");
  await expect(listed({})).rejects.toThrow(/Set gitfs_base: main/);
  await expect(listed({ gitfs_base: "trunk" })).rejects.toThrow(/has no branch, tag or commit 'trunk'/);
  await expect(listed({ gitfs_base: "main", gitfs_root: "salt" })).rejects.toThrow(/has no folder 'salt'/);
  await expect(listed({ gitfs_passphrase: "x" })).rejects.toThrow(/passphrase is not supported/);
  await expect(listed({ fileserver_backend: ["s3fs"] })).rejects.toThrow(/'s3fs' is not supported/);
  const { roots, read } = served({ gitfs_remotes: [repository.url], gitfs_base: "main" });
  expect(await read("base", "a.sls")).toBe("a");
  renameSync(repository.dir, join(dir, "away"));
  await expect(roots.update("all")).rejects.toThrow(/^Can't fetch file:.*here: fatal/);
  await expect(listed({ gitfs_base: "main" })).rejects.toThrow(/^Can't fetch/);
});
