import { ExecutionError } from "../execution/index.ts";

/** The roots are misconfigured, or a path may not or cannot be served from them. */
export class RootsError extends ExecutionError {
  override name = "RootsError";
}

const ABSENT = new Set(["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"]);

/** Gives `undefined` when the path leads to nothing, and names the path in any other failure. */
export function unlessAbsent<T>(path: string, read: () => T): T | undefined {
  try {
    return read();
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code === undefined) throw cause;
    if (ABSENT.has(code)) return undefined;
    throw new RootsError(`${path} cannot be read (${code}). Check its owner and mode.`, { cause });
  }
}
