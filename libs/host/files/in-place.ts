// Writes that keep a file's inode, for those who know the file by more than this one name.

import { constants, lstatSync, readlinkSync, type Stats } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { ExecutionError } from "../../execution/index.ts";
import { errorCode, listSystemFolder, onDisk, setOwner, toText } from "../system/index.ts";
import { isSameFile } from "./paths.ts";

const { O_APPEND, O_NOFOLLOW, O_NONBLOCK, O_WRONLY, S_IWUSR } = constants;
const CHUNK_BYTES = 1 << 20;
/** A busy server holds millions, most of them sockets. */
const MAX_DESCRIPTORS_PER_PROCESS = 2000;

export type Access = Pick<Stats, "uid" | "gid" | "mode">;

export function hasAccess(stats: Stats, { uid, gid, mode }: Access): boolean {
  return stats.uid === uid && stats.gid === gid && (stats.mode & 0o7777) === mode;
}

export async function grantAccess(file: FileHandle, access: Access): Promise<void> {
  // The owner goes first, because changing it clears the set-id bits.
  await setOwner(file, access.uid, access.gid);
  if (!hasAccess(await file.stat(), access)) await file.chmod(access.mode);
}

/** Opens the very file that `seen` describes, whatever has been put at `path` since. */
async function reopen(path: string, seen: Stats, flags: number): Promise<FileHandle> {
  const file = await open(onDisk(path), flags | O_NOFOLLOW | O_NONBLOCK);
  if (isSameFile(await file.stat(), seen)) return file;
  await file.close();
  throw new ExecutionError(`${path} was replaced while it was being changed. Try again.`);
}

/** On a full disk, the file is cut back to what it held. */
async function grow(file: FileHandle, write: () => Promise<void>): Promise<void> {
  const { size } = await file.stat();
  try {
    await write();
  } catch (error) {
    await file.truncate(size);
    throw error;
  }
}

export async function appendInPlace(path: string, seen: Stats, bytes: Buffer): Promise<void> {
  const file = await reopen(path, seen, O_WRONLY | O_APPEND);
  try {
    await grow(file, () => file.appendFile(bytes));
    await file.sync();
  } finally {
    await file.close();
  }
}

export async function rewriteInPlace(
  path: string,
  seen: Stats,
  content: FileHandle,
  access: Access,
): Promise<void> {
  const file = await reopen(path, seen, O_WRONLY).catch((cause) => {
    if (errorCode(cause) !== "ETXTBSY") throw cause;
    throw new ExecutionError(
      `${path} is a running program that must be rewritten in place. Stop it, or remove the file first.`,
      { cause },
    );
  });
  try {
    const { size } = await content.stat();
    const shared = Math.min(size, seen.size);
    // Meanwhile, it is open only to those whom both the old mode and the new admit.
    if (!hasAccess(seen, access))
      await grantAccess(file, { ...access, mode: access.mode & seen.mode & 0o777 });
    // What needs new space goes first, while the old content is whole.
    await grow(file, () => copyRange(content, file, shared, size));
    await copyRange(content, file, 0, shared);
    await file.truncate(size);
    await grantAccess(file, access);
    await file.sync();
  } finally {
    await file.close();
  }
}

async function copyRange(from: FileHandle, to: FileHandle, start: number, end: number): Promise<void> {
  const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - start));
  for (let at = start; at < end; ) {
    const { bytesRead } = await from.read(buffer, 0, Math.min(buffer.length, end - at), at);
    if (bytesRead === 0)
      throw new ExecutionError("The new content was cut short while it was being written.");
    at += (await to.write(buffer, 0, bytesRead, at)).bytesWritten;
  }
}

/** Whether a process has the file at this real path open for writing, as a log's writer has. */
export function hasWriter(path: string): boolean {
  const writesThere = (link: string) => {
    try {
      return toText(readlinkSync(link, "buffer")) === path && (lstatSync(link).mode & S_IWUSR) !== 0;
    } catch {
      return false;
    }
  };
  return listSystemFolder("/proc")
    .filter((name) => /^\d+$/.test(name))
    .some((pid) =>
      listSystemFolder(`/proc/${pid}/fd`).some(
        (fd) => Number(fd) < MAX_DESCRIPTORS_PER_PROCESS && writesThere(`/proc/${pid}/fd/${fd}`),
      ),
    );
}
