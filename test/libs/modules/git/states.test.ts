import { describe, expect, it, onTestFinished, vi } from "vitest";
import { which } from "../../../../libs/host/system/index.ts";
import { writeFiles } from "../file/support.ts";
import { git, hostWithRemote } from "./support.ts";

const latest = "git.latest";

describe.skipIf(!which("git"))("git.latest (needs git)", { timeout: 30_000 }, () => {
  it.each([{}, { rev: "main" }, { rev: "main", depth: 1 }, { bare: true }, { mirror: true }])(
    "clones and follows with %j",
    async (extra) => {
      const { args, first, ...host } = await hostWithRemote();
      expect((await host.converge(latest, { ...args, ...extra })).changes.revision).toEqual({
        old: null,
        new: first,
      });
      const second = host.commit("2");
      expect((await host.converge(latest, { ...args, ...extra })).changes.revision).toEqual({
        old: first,
        new: second,
      });
      expect(git(args.target, "rev-parse", "HEAD")).toBe(second);
    },
  );

  it("pins a commit, a tag and a branch", async () => {
    const { args, first, remote, ...host } = await hostWithRemote();
    host.commit("2");
    await host.converge(latest, { ...args, rev: first.slice(0, 9) });
    git(remote, "tag", "-am", "v2", "v2");
    expect((await host.converge(latest, { ...args, rev: "v2" })).changes.new_tags).toEqual(["v2"]);
    git(remote, "checkout", "-b", "dev");
    host.commit("3");
    await host.converge(latest, { ...args, rev: "dev", branch: "work" });
    expect(git(args.target, "status", "-sb")).toBe("## work...origin/dev");
    await host.refuses(latest, { ...args, rev: "none" }, "No revision matching 'none'");
  });

  it("checks out submodules", async () => {
    const [host, library] = [await hostWithRemote(), await hostWithRemote()];
    // git takes a submodule from a local path only when told to.
    vi.stubEnv("GIT_ALLOW_PROTOCOL", "file");
    onTestFinished(() => void vi.unstubAllEnvs());
    git(host.remote, "submodule", "add", library.remote, "library");
    host.commit("2");
    await host.converge(latest, { ...host.args, submodules: true });
    expect(host.read("f/library/a")).toBe("1");
  });

  it("discards local work and follows rewritten history only when forced", async () => {
    const { args, ...host } = await hostWithRemote();
    const onMain = { ...args, rev: "main" };
    await host.run(latest, onMain);
    writeFiles(args.target, { a: "mine" });
    expect((await host.run(latest, { ...onMain, force_reset: "remote-changes" })).comment).toMatch(
      "uncommitted",
    );
    host.commit("2", "--amend");
    expect((await host.run(latest, onMain)).comment).toMatch("'force_fetch'");
    expect((await host.run(latest, { ...onMain, force_fetch: true })).comment).toMatch("'force_reset'");
    expect(host.read("f/a")).toBe("mine");
    await host.converge(latest, { ...onMain, force_reset: true });
    expect(host.read("f/a")).toBe("2");
  });

  it("replaces a directory's contents only when forced, and takes no option for a URL", async () => {
    const { args, ...host } = await hostWithRemote();
    writeFiles(args.target, { mine: "" });
    await host.refuses(latest, args, "'force_clone'");
    await host.refuses(latest, { ...args, name: "--version" }, "doesn't start with '-'");
    await host.refuses(
      latest,
      { ...args, name: host.at("none"), force_clone: true },
      "Failed to check remote refs",
    );
    await host.converge(latest, { ...args, force_clone: true });
    expect(host.list("f")).not.toContain("mine");
  });
});
