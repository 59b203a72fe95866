import { systemDisk } from "../../../libs/platform/index.ts";

/**
 * Why entries of the schedule and beacons don't run, a line each. They travel with the grains, which `brine-call`
 * records too, so they are kept in a file.
 */

const MAX_LINES = 20;
const MAX_LINE_LENGTH = 500;

export function readRefusals(path: string): string[] | undefined {
  return systemDisk.read(path)?.toString().split("\n");
}

export function writeRefusals(path: string, refusals: readonly string[]): void {
  const lines = refusals
    .slice(0, MAX_LINES)
    .map((line) => line.replace(/\s+/g, " ").slice(0, MAX_LINE_LENGTH));
  if (lines.length === 0) systemDisk.remove(path);
  else systemDisk.replace(path, lines.join("\n"));
}
