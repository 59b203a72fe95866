import { lstatSync, readdirSync, readlinkSync, realpathSync, rmSync, type Stats, statSync } from "node:fs";
import { lstat, readdir, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { ExecutionError } from "../../execution/index.ts";
import { errorCode, onDisk, toText } from "../system/index.ts";

export const MAX_LINK_HOPS = 40;

export function expandHome(name: string): string {
  return name.replace(/^~(?=\/|$)/, () => homedir());
}

export function requireAbsolute(name: string): string {
  const path = expandHome(name);
  if (!isAbsolute(path)) throw new ExecutionError(`Specified file ${path} is not an absolute path`);
  return path;
}

/** With a final slash, the system would look through a symbolic link instead of at it. */
export function withoutFinalSlash(path: string): string {
  return path.replace(/(?<=.)\/+$/s, "");
}

function look(examine: typeof statSync, path: string): Stats | undefined {
  try {
    return examine(onDisk(path), { throwIfNoEntry: false });
  } catch (error) {
    if (["ENOTDIR", "ELOOP"].includes(errorCode(error) ?? "")) return undefined;
    throw error;
  }
}

/** What the path leads to, through any symbolic link. */
export const statOf = (path: string) => look(statSync, path);

/** The entry itself, even when it is a symbolic link. */
export const entryAt = (path: string) => look(lstatSync, path);

/**
 * `statOf` for functions that run inside the daemon, which a hung mount must not block.
 * Like Python's tests of a path, it takes whatever can't be examined to be absent.
 */
export const probe = (path: string): Promise<Stats | undefined> => stat(onDisk(path)).catch(() => undefined);
export const probeEntry = (path: string): Promise<Stats | undefined> =>
  lstat(onDisk(path)).catch(() => undefined);

export function isDirectory(path: string): boolean {
  return statOf(path)?.isDirectory() ?? false;
}

// Names keep their stray bytes as `toText` does, and go back to `node:fs` through `onDisk`.
export const namesIn = (directory: string) => readdirSync(onDisk(directory), "buffer").map(toText);
export const listNames = async (directory: string) =>
  (await readdir(onDisk(directory), "buffer")).map(toText);
export const linkTarget = (link: string) => toText(readlinkSync(onDisk(link), "buffer"));
export const realPath = (path: string) => toText(realpathSync.native(onDisk(path), "buffer"));

export function isSameFile(left: Stats | undefined, right: Stats | undefined): boolean {
  return left !== undefined && left.ino === right?.ino && left.dev === right.dev;
}

/** Where a write to `path` lands. Unlike `realpath`, it also follows a link whose target is yet to be made. */
export function followLinks(path: string): string {
  let current = path;
  for (let hops = 0; entryAt(current)?.isSymbolicLink(); hops++) {
    if (hops === MAX_LINK_HOPS) throw new ExecutionError(`The symbolic link ${path} is part of a loop`);
    current = resolve(realPath(dirname(current)), linkTarget(current));
  }
  return current;
}

export function isInside(path: string, directory: string): boolean {
  return path.startsWith(directory.endsWith("/") ? directory : `${directory}/`);
}

/** Removes a file, a link or a whole tree, and never what a link points to. */
export function removePath(path: string): void {
  if (resolve(path) === "/") throw new ExecutionError('Refusing to remove "/"');
  rmSync(onDisk(withoutFinalSlash(path)), { recursive: true, force: true });
}

export interface Entry {
  readonly path: string;
  readonly stats: Stats;
}

/** All that lies under `directory`, sorted, parents first, following no link. Depth 0 is its own entries. */
export function* walk(directory: string, maxDepth = Number.POSITIVE_INFINITY): Generator<Entry> {
  for (const name of namesIn(directory).sort()) {
    const path = join(directory, name);
    const stats = entryAt(path);
    if (!stats || (stats.isDirectory() && maxDepth <= 0)) continue;
    yield { path, stats };
    if (stats.isDirectory()) yield* walk(path, maxDepth - 1);
  }
}

/** The entry at `path`, if there is one, and all under it. */
export function treeAt(path: string): Entry[] {
  const stats = entryAt(path);
  return stats ? [{ path, stats }, ...(stats.isDirectory() ? walk(path) : [])] : [];
}
