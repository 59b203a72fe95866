import { statSync } from "node:fs";
import type { PathKind } from "../execution/index.ts";

export type { PathKind };

/** What `file.file_exists` and its kin see. The master asks again later, to learn that a pillar is stale. */
export function probePath(path: string): PathKind {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() ? "file" : stats?.isDirectory() ? "directory" : "none";
  } catch {
    return "none";
  }
}
