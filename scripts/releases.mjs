// The earlier releases that test/releases runs against this tree, each built from the checkout's own history.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** Their commits. */
export const RELEASES = ["7bed45e"];

const checkout = dirname(dirname(fileURLToPath(import.meta.url)));

export class MissingReleaseError extends Error {
  name = "MissingReleaseError";
}

function folderOf(commit) {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "brine", "releases", commit);
}

function requireInHistory(commit) {
  if (spawnSync("git", ["cat-file", "-e", `${commit}^{commit}`], { cwd: checkout }).status === 0) return;
  throw new MissingReleaseError(
    `The tests in test/releases need the commit ${commit}, which this checkout's history lacks. ` +
      "In a shallow clone, run `git fetch --unshallow`; in a copy without .git, clone the repository.",
  );
}

/** Builds a release into the user's cache, with the packages of its own lockfile, unless it is there. */
export function installRelease(commit) {
  const folder = folderOf(commit);
  if (existsSync(folder)) return;
  requireInHistory(commit);
  console.log(`Installing release ${commit} and its npm packages into ${folder}`);
  mkdirSync(dirname(folder), { recursive: true });
  const scratch = mkdtempSync(`${folder}-`);
  const run = (program, args, cwd = scratch) =>
    execFileSync(program, args, { cwd, stdio: ["ignore", "inherit", "inherit"] });
  try {
    const archive = join(scratch, "source.tar");
    run("git", ["archive", `--output=${archive}`, commit], checkout);
    run("tar", ["--extract", `--file=${archive}`]);
    rmSync(archive);
    run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]);
    run(process.execPath, ["scripts/build.mjs"]);
    // Another checkout may have installed it meanwhile.
    if (!existsSync(folder)) renameSync(scratch, folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** The folder of a release that is installed. */
export function releaseRoot(commit) {
  const folder = folderOf(commit);
  if (existsSync(folder)) return folder;
  requireInHistory(commit);
  throw new MissingReleaseError(`Release ${commit} is not in ${folder}. \`npm test\` installs it.`);
}
