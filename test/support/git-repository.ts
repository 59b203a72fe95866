import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { type Files, writeFiles } from "../libs/pillar/scratch-tree.ts";

/** A repository in `dir`, which it makes. */
export function gitRepository(dir: string, firstBranch = "master") {
  const identity = [
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.invalid",
    "-c",
    "core.safecrlf=false",
  ];
  const git = (...args: string[]) =>
    execFileSync("git", [...identity, ...args], { cwd: dir, encoding: "utf8" }).trim();
  mkdirSync(dir, { recursive: true });
  git("init", "-q", "-b", firstBranch);
  return {
    dir,
    url: `file://${dir}`,
    git,
    /** Commits on the branch that is checked out. */
    commit(files: Files) {
      writeFiles(dir, files);
      git("add", "-A");
      git("commit", "-q", "-m", "Change");
    },
  };
}
