import { accessSync, constants, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type MasterConfig, masterPaths } from "../../../libs/config/index.ts";
import { every, type Timer } from "../../../libs/platform/index.ts";
import { configuredRoots } from "../../../libs/roots/index.ts";
import type { Master } from "../term.ts";

const LOOK_EVERY_MS = 10_000;

/**
 * What is wrong with `file_roots` and `pillar_roots`. A fleet need use neither, so a root that no config file names
 * is missed only once it has been there. This notes those that are.
 */
function rootProblems(config: MasterConfig): string[] {
  const memory = join(masterPaths(config).masterState, "roots-seen");
  const seen = existsSync(memory) ? readFileSync(memory, "utf8").split("\n") : [];
  return configuredRoots(config.opts).flatMap(({ setting, root, folders }) => {
    const origin = config.origins.get(setting);
    const isChosen = origin !== undefined && basename(origin) !== "master.defaults";
    if (folders.length === 0) return isChosen || seen.includes(root) ? `${root} (${setting}) is missing` : [];
    if (!isChosen && !seen.includes(root)) remember(memory, root);
    return folders
      .filter(isClosed)
      .map((folder) => `${folder} (${setting}) can't be read by the master's user`);
  });
}

function remember(memory: string, root: string): void {
  try {
    writeFileSync(memory, `${root}\n`, { flag: "a", mode: 0o600 });
  } catch {
    // A master that can't write its folder says so about its ledger.
  }
}

function isClosed(folder: string): boolean {
  try {
    // A wildcard may match a file as well.
    if (statSync(folder).isDirectory()) accessSync(folder, constants.R_OK | constants.X_OK);
    return false;
  } catch {
    return true;
  }
}

/** As `rootProblems`, but a failure to look is one of them. */
export function lookAtRoots(config: MasterConfig): string[] {
  try {
    return rootProblems(config);
  } catch (error) {
    return [(error as Error).message];
  }
}

/** Logs each problem as it arises. */
export function watchRoots({ config, clock, log }: Pick<Master, "config" | "clock" | "log">): Timer {
  let known: string[] = [];
  const look = (): void => {
    const problems = lookAtRoots(config.lastGood);
    for (const problem of problems)
      if (!known.includes(problem)) log.warn(`${problem}. See brine-run manage.doctor.`);
    known = problems;
  };
  look();
  return every(clock, LOOK_EVERY_MS, look);
}
