import { readable, unifiedDiff } from "../system/index.ts";

export const MAX_DIFF_BYTES = 1024 * 1024;

/** The diff of two texts from `toText`, as a return shows it. */
export function textDiff(before: string, after: string): string {
  const diff = readable(unifiedDiff(before, after));
  return diff.length > 2 * MAX_DIFF_BYTES ? "Replace text file (too many changes to show)" : diff;
}
