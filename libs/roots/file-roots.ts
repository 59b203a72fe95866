import { lstatSync, realpathSync, type Stats, statSync } from "node:fs";
import { posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { FileSource, Listing, PathAnswer, ServedFile } from "../execution/index.ts";
import { RootsError, unlessAbsent } from "./errors.ts";
import { FileHashes } from "./file-hashes.ts";
import { ANY_ENVIRONMENT, expandRoot, type RootFolders } from "./root-folders.ts";
import { type TreeEntry, type WalkRules, walk } from "./walk.ts";

export type { Listing };

export interface FoundFile {
  /** With every symbolic link resolved. */
  readonly localPath: string;
  readonly stats: Stats;
}

/** Folders with their links resolved, so that the files of one request share that work. */
type RealFolders = Map<string, string>;

const ENTRIES_PER_TURN = 500;
const MAX_BUSY_MS = 5;

/**
 * Folders overlaid into one tree for each environment; the first that holds a path wins.
 * Every call looks at the disk afresh. A path that would leave the roots throws a `RootsError`.
 */
export class FileRoots implements FileSource {
  readonly #roots: ReadonlyMap<string, readonly string[]>;
  readonly #isIgnored: WalkRules["isIgnored"];
  readonly #hashes = new FileHashes();

  /** `isIgnored` hides a path, and all under it, as if it weren't there. */
  constructor(roots: RootFolders, options: Partial<Pick<WalkRules, "isIgnored">> = {}) {
    this.#roots = new Map(Object.entries(roots));
    this.#isIgnored = options.isIgnored ?? (() => false);
  }

  environmentsSync(): string[] {
    return [...this.#roots.keys()].filter((env) => env !== ANY_ENVIRONMENT);
  }

  async environments(): Promise<string[]> {
    return this.environmentsSync();
  }

  /** Whether the environment is listed, or served by `__env__`. */
  serves(env: string): boolean {
    // The name becomes part of a path, and may come from a minion.
    return this.#roots.has(env) || (this.#roots.has(ANY_ENVIRONMENT) && /^\w[\w.@+-]*$/.test(env));
  }

  /** The environment's folders, in order, with wildcards expanded. */
  folders(env: string): string[] {
    if (!this.serves(env)) return [];
    const roots = this.#roots.get(env) ?? this.#roots.get(ANY_ENVIRONMENT) ?? [];
    return roots.flatMap((root) => expandRoot(root.replaceAll(ANY_ENVIRONMENT, env)));
  }

  /** Every entry under the folder `prefix`, root by root, shadowed ones too. */
  *entries(env: string, prefix = ""): Generator<TreeEntry> {
    const relative = checkedPath(prefix);
    const rules = { isInside: (path: string) => this.#isInside(env, path), isIgnored: this.#isIgnored };
    for (const folder of this.folders(env)) {
      const start = this.#resolve(env, folder, relative);
      if (start?.stats.isDirectory()) yield* walk(start.localPath, relative, rules);
    }
  }

  listSync(env: string, prefix = ""): Listing {
    return listingOf([...this.entries(env, prefix)]);
  }

  async list(env: string, prefix = ""): Promise<Listing> {
    const entries: TreeEntry[] = [];
    for (const entry of this.entries(env, prefix)) {
      if (entries.push(entry) % ENTRIES_PER_TURN === 0) await setImmediate();
    }
    return listingOf(entries);
  }

  /** Like `locateSync`, without reading the file. `folders` narrows the search to some of the roots. */
  findSync(
    env: string,
    path: string,
    folders = this.folders(env),
    realFolders?: RealFolders,
  ): FoundFile | undefined {
    const relative = checkedPath(path);
    for (const folder of folders) {
      const found = this.#resolve(env, folder, relative, realFolders);
      if (found?.stats.isFile()) return found;
    }
    return undefined;
  }

  locateSync(env: string, path: string): ServedFile | undefined {
    const found = this.findSync(env, path);
    return (
      found && unlessAbsent(path, () => served(found, this.#hashes.ofSync(found.localPath, found.stats)))
    );
  }

  async locate(env: string, path: string): Promise<ServedFile | undefined> {
    const found = this.findSync(env, path);
    if (!found) return undefined;
    try {
      return served(found, await this.#hashes.of(found.localPath, found.stats));
    } catch (error) {
      return unlessAbsent(path, () => {
        throw error;
      });
    }
  }

  /** Leaves out the paths that are refused, and the large files whose hash isn't known. */
  async locateQuickOnes(env: string, paths: readonly string[]): Promise<PathAnswer[]> {
    const folders = this.folders(env);
    const realFolders: RealFolders = new Map();
    const answers: PathAnswer[] = [];
    let pausedAt = performance.now();
    for (const path of paths) {
      try {
        const found = this.findSync(env, path, folders, realFolders);
        const sha256 = found && unlessAbsent(path, () => this.#hashes.ifQuick(found.localPath, found.stats));
        if (!found) answers.push({ path });
        else if (sha256) answers.push({ path, file: served(found, sha256) });
      } catch (error) {
        if (!(error instanceof RootsError)) throw error;
      }
      if (performance.now() - pausedAt < MAX_BUSY_MS) continue;
      await setImmediate();
      pausedAt = performance.now();
    }
    return answers;
  }

  #resolve(env: string, folder: string, relative: string, realFolders?: RealFolders): FoundFile | undefined {
    for (let part = relative; part !== "" && part !== "."; part = posix.dirname(part)) {
      if (this.#isIgnored(part, posix.join(folder, part))) return undefined;
    }
    const path = posix.join(folder, relative);
    return unlessAbsent(relative || folder, () => {
      const entry = lstatSync(path, { throwIfNoEntry: false });
      const stats = entry?.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry;
      if (!stats) return undefined;
      const localPath =
        realFolders && entry?.isFile() ? realPathOfFile(path, realFolders) : realpathSync.native(path);
      if (localPath === path || this.#isInside(env, localPath)) return { localPath, stats };
      throw new RootsError(
        `${relative} leads through a symbolic link to a place outside the roots. ` +
          "Move its target into a root, or add the target's folder as a root.",
      );
    });
  }

  #isInside(env: string, realPath: string): boolean {
    return [env, ...this.environmentsSync()].some((name) =>
      this.folders(name).some((folder) => {
        const root = unlessAbsent(folder, () => realpathSync.native(folder));
        return root !== undefined && `${realPath}/`.startsWith(root === "/" ? root : `${root}/`);
      }),
    );
  }
}

function realPathOfFile(path: string, realFolders: RealFolders): string {
  const folder = posix.dirname(path);
  const real = realFolders.get(folder) ?? realpathSync.native(folder);
  realFolders.set(folder, real);
  return real === folder ? path : posix.join(real, posix.basename(path));
}

function checkedPath(path: string): string {
  const normal = posix.normalize(path);
  if (path.includes("\0")) throw new RootsError("A path cannot hold a NUL character.");
  if (normal.startsWith("/") || `${normal}/`.startsWith("../")) {
    throw new RootsError(`${path} is outside the roots. Give a path from a root, with no leading / or "..".`);
  }
  return normal.replace(/\/$/, "").replace(/^\.$/, "");
}

function served({ localPath, stats }: FoundFile, sha256: string): ServedFile {
  return { localPath, sha256, size: stats.size, mode: stats.mode & 0o7777 };
}

/** What can't be served is listed as a file, so that asking for it says why instead of leaving it out. */
function listingOf(entries: readonly TreeEntry[]): Listing {
  const pathsOf = (wanted: (entry: TreeEntry) => boolean) =>
    [...new Set(entries.filter(wanted).map((entry) => entry.path))].sort();
  // The first root that has a path decides whether it is a link.
  const targets = new Map(entries.toReversed().map(({ path, target }) => [path, target]));
  const links = [...targets].filter((link): link is [string, string] => link[1] !== undefined).sort();
  return {
    files: pathsOf((entry) => entry.kind !== "directory" && entry.kind !== "dangling"),
    directories: pathsOf((entry) => entry.kind === "directory"),
    ...(links.length > 0 && { links }),
  };
}
