import { randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { type FileHandle, lstat, open, realpath, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { errorCode, unlessMissing } from "./errors.ts";
import { onDisk } from "./text-bytes.ts";

interface AtomicWriteOptions {
  /** Mode and owner default to the existing file's, or else to what the umask and this process give. */
  readonly mode?: number;
  readonly uid?: number;
  readonly gid?: number;
  /** Waits until content and name are on disk. On by default. */
  readonly sync?: boolean;
}

/** An unused name in the same folder, from which a rename to `path` is atomic. */
export function temporaryBeside(path: string): string {
  return join(dirname(path), `.brine-${randomBytes(8).toString("hex")}.tmp`);
}

/**
 * Replaces a file so that a reader, or a crash, sees all of the old content or all of the new.
 * It is for Brine's own files: `writeHostFile` also keeps ACLs and hard links.
 */
export async function writeFileAtomic(
  path: string,
  data: string | Uint8Array | AsyncIterable<string | Uint8Array>,
  options: AtomicWriteOptions = {},
): Promise<void> {
  const { sync = true } = options;
  const target = (await unlessMissing(realpath(path))) ?? path;
  const found = await unlessMissing(lstat(target));
  // Renaming over a device such as /dev/null would destroy it.
  if (found?.isCharacterDevice()) return writeFile(target, data);
  const existing = found?.isFile() ? found : undefined;
  const mode = options.mode ?? (existing && existing.mode & 0o7777);
  const temporary = temporaryBeside(target);
  const file = await open(temporary, "wx", mode === undefined ? 0o666 : 0o600);
  try {
    await writeFile(file, data);
    // The owner goes first, because changing it clears the set-id bits.
    await setOwner(file, options.uid ?? existing?.uid, options.gid ?? existing?.gid);
    if (mode !== undefined) await file.chmod(mode);
    if (sync) await file.sync();
    await moveIntoPlace(temporary, target);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  } finally {
    await file.close();
  }
  if (sync) await syncFolder(dirname(target));
}

export async function setOwner(
  file: FileHandle,
  uid: number | undefined,
  gid: number | undefined,
): Promise<void> {
  if (uid === undefined && gid === undefined) return;
  const current = await file.stat();
  if ((uid ?? current.uid) !== current.uid || (gid ?? current.gid) !== current.gid) {
    await file.chown(uid ?? -1, gid ?? -1);
  }
}

async function moveIntoPlace(temporary: string, target: string): Promise<void> {
  try {
    await rename(temporary, target);
  } catch (error) {
    if (errorCode(error) !== "EBUSY") throw error;
    // A mount point, such as a container's /etc/hosts, can only be rewritten in place.
    await writeFile(target, createReadStream(temporary));
    await rm(temporary);
  }
}

/** Makes a folder's entries durable. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(onDisk(path), "r");
  try {
    await folder.sync();
  } catch (error) {
    // Some network file systems can't sync a folder.
    if (errorCode(error) !== "EINVAL") throw error;
  } finally {
    await folder.close();
  }
}
