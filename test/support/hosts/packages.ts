import { execFile } from "node:child_process";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { PACKAGE_ROOT } from "../commands.ts";
import type { TestNetwork } from "./network.ts";

/** Builds `brine-minion` or `brine-master` as a .deb file, and gives the path at which the hosts find it. */
export async function buildPackage(network: TestNetwork, name: string, version: string): Promise<string> {
  const script = join(PACKAGE_ROOT, "scripts", "package.mjs");
  const argv = [script, "--fast", "--out", network.shared.dir, "--version", version, name];
  const { stdout } = await promisify(execFile)(process.execPath, argv);
  return `/mnt/shared/${basename(stdout.trim())}`;
}
