import {
  chmodSync,
  createReadStream,
  lstatSync,
  lutimesSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  type Stats,
  symlinkSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { ExecutionError } from "../../execution/index.ts";
import { errorCode, temporaryBeside, writeFileAtomic } from "../system/index.ts";
import { entryAt, isInside, removePath } from "./paths.ts";
import { type Permissions, setPermissions } from "./permissions.ts";

/** Has `build` make an entry under a temporary name, which then takes the place of whatever is at `path`. */
export async function replaceEntry(path: string, build: (temporary: string) => void | Promise<void>) {
  const temporary = temporaryBeside(path);
  try {
    await build(temporary);
    renameOver(temporary, path);
  } finally {
    removePath(temporary);
  }
}

/** One atomic step, unless a directory is involved. */
function renameOver(from: string, to: string): void {
  const [moving, present] = [lstatSync(from), entryAt(to)];
  if (present && (present.isDirectory() || moving.isDirectory())) removePath(to);
  renameSync(from, to);
}

export function refuseNesting(from: string, to: string): void {
  const [source, target] = [from, to].map((path) => resolve(path)) as [string, string];
  if (source === target || isInside(source, target) || isInside(target, source)) {
    throw new ExecutionError(`"${from}" and "${to}" are the same, or one holds the other`);
  }
}

export async function moveEntry(from: string, to: string, mayCopy = true): Promise<void> {
  refuseNesting(from, to);
  try {
    renameOver(from, to);
  } catch (error) {
    if (errorCode(error) !== "EXDEV" || !mayCopy) throw error;
    await replaceEntry(to, (temporary) => copyTree(from, temporary, ownerOf));
    removePath(from);
  }
}

export function ownerOf({ uid, gid }: Stats): Permissions {
  return { user: { label: uid, id: uid }, group: { label: gid, id: gid } };
}

/** Copies a file, a link or a tree to a new name, with its modes and times. */
export async function copyTree(
  from: string,
  to: string,
  owner: (stats: Stats) => Permissions,
): Promise<void> {
  const stats = lstatSync(from);
  const mode = stats.mode & 0o7777;
  if (stats.isDirectory()) {
    mkdirSync(to, { mode: 0o700 });
    for (const name of readdirSync(from)) await copyTree(join(from, name), join(to, name), owner);
    chmodSync(to, mode);
  } else if (stats.isSymbolicLink()) {
    symlinkSync(readlinkSync(from), to);
  } else if (stats.isFile()) {
    await writeFileAtomic(to, createReadStream(from), { mode: 0o600 });
  } else {
    throw new ExecutionError(`${from} is not a file, a directory or a symbolic link, so it can't be copied`);
  }
  setPermissions(to, lstatSync(to), { ...owner(stats), mode });
  lutimesSync(to, stats.atime, stats.mtime);
}
