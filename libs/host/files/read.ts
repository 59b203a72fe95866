import { constants, readFileSync, statSync } from "node:fs";
import { open, stat } from "node:fs/promises";
import { ExecutionError } from "../../execution/index.ts";
import { onDisk } from "../system/index.ts";

const MAX_READ_MIB = 64;
const AT_ONCE_BYTES = 1 << 20;

/** Refuses pipes and devices, which could block the minion for ever. */
export async function assertRegularFile(path: string): Promise<string> {
  if (!(await stat(onDisk(path))).isFile()) throw new ExecutionError(`${path} is not a regular file.`);
  return path;
}

/** All of a regular file, unless it is too large to hold in memory. */
export async function readBounded(path: string): Promise<Buffer> {
  const limitBytes = MAX_READ_MIB << 20;
  const file = await open(onDisk(await assertRegularFile(path)), constants.O_RDONLY | constants.O_NONBLOCK);
  // Files under /proc claim no size, so the limit is applied to what is read.
  const bytes = Buffer.concat(await file.createReadStream({ end: limitBytes }).toArray());
  if (bytes.length <= limitBytes) return bytes;
  throw new ExecutionError(
    `${path} is larger than the limit of ${MAX_READ_MIB} MiB for a file to read, edit or render. Use a command on it.`,
  );
}

/** As `readBounded`, and several times cheaper for a small file. It isn't for the daemon, which a disk must not hold up. */
export async function readTemplate(path: string): Promise<Buffer> {
  const stats = statSync(onDisk(path));
  const isSmall = stats.isFile() && stats.size > 0 && stats.size <= AT_ONCE_BYTES;
  return isSmall ? readFileSync(onDisk(path)) : readBounded(path);
}
