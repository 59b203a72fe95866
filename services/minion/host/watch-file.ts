import { statSync, watch } from "node:fs";
import { basename, dirname } from "node:path";

const SETTLE_MS = 20;
/** Editors empty or remove a file on the way to saving it, and that moment must not pass for its content. */
const EMPTY_SETTLE_MS = 1000;

/** Calls `onChange` soon after each change to a file, until the signal fires. Throws if it can't watch. */
export function watchFile(path: string, signal: AbortSignal, onChange: () => void): void {
  let timer: NodeJS.Timeout | undefined;
  const after = (delayMs: number, action: () => void): void => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || action(), delayMs).unref();
  };
  const onSettled = (): void => (hasContent(path) ? onChange() : after(EMPTY_SETTLE_MS, onChange));
  // The folder, because an atomic save replaces the file.
  const watcher = watch(dirname(path), { signal, persistent: false }, (_event, name) => {
    if (name === basename(path)) after(SETTLE_MS, onSettled);
  });
  watcher.on("error", () => watcher.close());
}

function hasContent(path: string): boolean {
  try {
    return statSync(path).size > 0;
  } catch {
    return false;
  }
}
