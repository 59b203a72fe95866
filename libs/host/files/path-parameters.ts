import { constants, type Stats } from "node:fs";
import { lstat, open, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { ExecutionError, INVALID, type Parameter, parameter, text } from "../../execution/index.ts";

/** The most that a function reads into memory from one file. */
export const MAX_READ_BYTES = 64 << 20;

/** A path, in which a leading `~/` is the home of the minion's user. */
export const anyPath: Parameter<string> = parameter("a path", (value) => {
  const path = text.convert(value);
  return path === INVALID || path.includes("\0") ? INVALID : path.replace(/^~(?=\/|$)/, () => homedir());
});

/** For what changes files: the minion's working folder is nothing an operator can rely on. */
export const absolutePath: Parameter<string> = parameter("an absolute path", (value) => {
  const path = anyPath.convert(value);
  return path !== INVALID && isAbsolute(path) ? path : INVALID;
});

/** Like Python's tests of a path, these take whatever can't be examined to be absent. */
export const statOf = (path: string): Promise<Stats | undefined> => stat(path).catch(() => undefined);
export const lstatOf = (path: string): Promise<Stats | undefined> => lstat(path).catch(() => undefined);

/** Refuses pipes and devices, which could block the minion for ever. */
export async function assertRegularFile(path: string): Promise<string> {
  if (!(await stat(path)).isFile()) throw new ExecutionError(`${path} is not a regular file.`);
  return path;
}

export async function readBounded(path: string): Promise<Buffer> {
  const file = await open(await assertRegularFile(path), constants.O_RDONLY | constants.O_NONBLOCK);
  // Files under /proc claim no size, so the limit is applied to what is read.
  const bytes = Buffer.concat(await file.createReadStream({ end: MAX_READ_BYTES }).toArray());
  if (bytes.length <= MAX_READ_BYTES) return bytes;
  throw new ExecutionError(
    `${path} is larger than the limit of ${MAX_READ_BYTES} bytes. Use a command on it.`,
  );
}
