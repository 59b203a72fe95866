import { lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { RootsError, unlessAbsent } from "./errors.ts";

export interface TreeEntry {
  /** From the root. */
  readonly path: string;
  /** With every symbolic link resolved. */
  readonly localPath: string;
  /** `outside` is a link that leaves the roots; `unreadable` is a folder or link that can't be followed. */
  readonly kind: "file" | "directory" | "outside" | "unreadable" | "dangling";
  /** Of a symbolic link, as written. */
  readonly target?: string;
}

export interface WalkRules {
  isInside(realPath: string): boolean;
  isIgnored(path: string, localPath: string): boolean;
}

/** Links can make a small tree list as a huge one. */
const MAX_ENTRIES = 1_000_000;

/** All that lies under the real folder `start`, whose path from the root is `prefix`. */
export function* walk(start: string, prefix: string, rules: WalkRules): Generator<TreeEntry> {
  const pending = [{ folder: start, path: prefix, ancestors: [start] }];
  let count = 0;
  for (let next = pending.pop(); next; next = pending.pop()) {
    for (const entry of entriesOf(next.folder, next.path, rules)) {
      if (next.ancestors.includes(entry.localPath) && entry.kind === "directory") continue;
      if (++count > MAX_ENTRIES) {
        throw new RootsError(`${start} holds more than ${MAX_ENTRIES} entries. Name a smaller folder.`);
      }
      yield entry;
      if (entry.kind !== "directory") continue;
      const ancestors = [...next.ancestors, entry.localPath];
      pending.push({ folder: entry.localPath, path: entry.path, ancestors });
    }
  }
}

function entriesOf(folder: string, prefix: string, rules: WalkRules): TreeEntry[] {
  const entries: TreeEntry[] = [];
  try {
    for (const child of unlessAbsent(folder, () => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const path = prefix === "" ? child.name : `${prefix}/${child.name}`;
      const localPath = `${folder === "/" ? "" : folder}/${child.name}`;
      if (rules.isIgnored(path, localPath)) continue;
      // A name that isn't UTF-8 can't be asked for, and must not pass for an empty folder or a dangling link.
      if (child.name.includes("\ufffd") && !lstatSync(localPath, { throwIfNoEntry: false })) {
        entries.push({ path, localPath, kind: "unreadable" });
        continue;
      }
      const entry = child.isSymbolicLink() ? follow(path, localPath, rules) : entryOf(path, localPath, child);
      if (entry)
        entries.push(
          child.isSymbolicLink()
            ? { ...entry, target: unlessAbsent(path, () => readlinkSync(localPath)) }
            : entry,
        );
    }
  } catch (error) {
    if (!(error instanceof RootsError)) throw error;
    entries.push({ path: prefix, localPath: folder, kind: "unreadable" });
  }
  return entries;
}

function follow(path: string, link: string, rules: WalkRules): TreeEntry | undefined {
  try {
    const localPath = unlessAbsent(link, () => realpathSync.native(link));
    if (localPath === undefined) return { path, localPath: link, kind: "dangling" };
    if (!rules.isInside(localPath)) return { path, localPath, kind: "outside" };
    return entryOf(path, localPath, statSync(localPath));
  } catch {
    return { path, localPath: link, kind: "unreadable" };
  }
}

/** Pipes, sockets and devices are left out, since reading one could block for ever. */
function entryOf(
  path: string,
  localPath: string,
  type: { isFile(): boolean; isDirectory(): boolean },
): TreeEntry | undefined {
  if (type.isDirectory()) return { path, localPath, kind: "directory" };
  return type.isFile() ? { path, localPath, kind: "file" } : undefined;
}
