import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { scratchHost, writeFiles } from "../file/support.ts";

export function git(cwd: string, ...words: string[]): string {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
  return execFileSync("git", [...identity, ...words], { cwd, encoding: "utf8", stdio: "pipe" }).trim();
}

export async function hostWithRemote() {
  const host = await scratchHost();
  const remote = join(host.dir, "remote");
  mkdirSync(remote);
  git(remote, "init", "--initial-branch=main");
  const commit = (text: string, ...words: string[]) => {
    writeFiles(remote, { a: text });
    git(remote, "add", "a");
    git(remote, "commit", "-m", text, ...words);
    return git(remote, "rev-parse", "HEAD");
  };
  return {
    ...host,
    remote,
    commit,
    first: commit("1"),
    args: { name: `file://${remote}`, target: host.at("f") },
  };
}
