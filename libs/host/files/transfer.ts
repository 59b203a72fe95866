import { mkdirSync, renameSync, type Stats } from "node:fs";
import { join } from "node:path";
import { errorCode, onDisk, temporaryBeside } from "../system/index.ts";
import { copyExactly } from "./coreutils.ts";
import { entryAt, isSameFile, removePath, treeAt } from "./paths.ts";
import { type Permissions, setPermissions } from "./permissions.ts";

const rename = (from: string, to: string) => renameSync(onDisk(from), onDisk(to));

/** Has `build` make an entry under a temporary name, which then takes the place of whatever is at `path`. */
export async function replaceEntry(path: string, build: (temporary: string) => void | Promise<void>) {
  const temporary = temporaryBeside(path);
  try {
    await build(temporary);
    await renameOver(temporary, path).catch((error) => {
      if (errorCode(error) !== "EXDEV") throw error;
      // An overlay file system can't rename a directory of its lower layer.
      removePath(path);
      rename(temporary, path);
    });
  } finally {
    removePath(temporary);
  }
}

/** Takes the entry at `path` out of the way of `fill`. It is removed if that succeeds, and otherwise put back. */
function displacing(path: string, fill: () => void): void {
  const aside = temporaryBeside(path);
  rename(path, aside);
  try {
    fill();
  } catch (error) {
    rename(aside, path);
    throw error;
  }
  removePath(aside);
}

/** One atomic step, unless a directory is involved. */
async function renameOver(from: string, to: string): Promise<void> {
  const [moving, present] = [entryAt(from), entryAt(to)];
  if (present && (present.isDirectory() || moving?.isDirectory()))
    return displacing(to, () => rename(from, to));
  rename(from, to);
  // Between two names of one file, the system does nothing.
  if (isSameFile(moving, present)) removePath(from);
}

/** What was at `to` stays until its successor is whole. The caller has ruled out nesting. */
export async function moveEntry(from: string, to: string, mayCopy = true): Promise<void> {
  try {
    await renameOver(from, to);
  } catch (error) {
    if (errorCode(error) !== "EXDEV" || !mayCopy) throw error;
    await replaceEntry(to, (temporary) => copyExactly(from, temporary));
    removePath(from);
  }
}

export function ownerOf({ uid, gid }: Pick<Stats, "uid" | "gid">): Permissions {
  return { user: { label: uid, id: uid }, group: { label: gid, id: gid } };
}

/** Puts a copy of a link or a tree in the place of `to`. All of it goes to `owner`, and its top gets `top`. */
export function copyTree(from: string, to: string, owner: Permissions, top = owner): Promise<void> {
  return replaceEntry(to, async (temporary) => {
    // Out of everyone's reach until it has its owner and mode.
    const shelter = temporaryBeside(to);
    const copy = join(shelter, "copy");
    mkdirSync(onDisk(shelter), 0o700);
    try {
      await copyExactly(from, copy);
      for (const { path, stats } of treeAt(copy)) setPermissions(path, stats, path === copy ? top : owner);
      rename(copy, temporary);
    } finally {
      removePath(shelter);
    }
  });
}
