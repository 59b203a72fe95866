import { type Stats, statSync } from "node:fs";

/** A file changed this recently could change again without its times showing it. */
const KERNEL_TICK_MS = 50;

/** Changes whenever the file does, except for an edit within the same tick of the clock. */
export function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.dev}:${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : "";
}

/** Text that differs whenever any of the paths does, and on each call while one has only just changed. */
export function stampOfPaths(paths: readonly string[]): string {
  const stamps = paths.map((path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && Math.abs(Date.now() - stats.ctimeMs) < KERNEL_TICK_MS ? Math.random() : stampOf(stats);
  });
  return stamps.join();
}
