import { type FSWatcher, type Stats, watch } from "node:fs";
import { lstat, readdir, stat } from "node:fs/promises";
import { dirname, isAbsolute, join, resolve } from "node:path";
import {
  anyValue,
  flag,
  InvalidArgumentsError,
  listOf,
  mapping,
  oneOf,
  optional,
  withDefault,
} from "../execution/index.ts";
import {
  compileGlob,
  compilePythonRegex,
  type Dict,
  dict,
  isDict,
  pythonStr,
  type Value,
} from "../python/index.ts";
import { optionsOf, type Reading, type Sensor, settingsOf } from "./sensor.ts";

/** Node says only which name changed. What happened to it is worked out by comparing it with what it was. */

const change = oneOf(
  ...(["create", "delete", "modify", "attrib", "close_write"] as const),
  ...(["moved_from", "moved_to", "delete_self", "move_self"] as const),
);
type Change = Exclude<ReturnType<typeof change.convert>, symbol>;
type Traits = Pick<Stats, "ino" | "mode" | "size" | "mtimeMs" | "ctimeMs"> & { isFolder: boolean };

const MAX_PATHS = 100_000;

const treeKeys = {
  mask: withDefault(listOf(change), ["create", "delete", "modify"]),
  recurse: withDefault(flag, false),
  auto_add: withDefault(flag, false),
  exclude: withDefault(listOf(anyValue), []),
};

/** Each list is one thing that happened, under the names that it may have. The first in the mask is reported. */
function changesBetween(before: Traits | undefined, after: Traits | undefined, isRoot: boolean): Change[][] {
  const appeared: Change[] = ["create", "moved_to"];
  const vanished: Change[] = isRoot ? ["delete_self", "move_self", "delete"] : ["delete", "moved_from"];
  const written: Change[][] = [["modify"], ["close_write"]];
  if (!after) return before ? [vanished] : isRoot ? [] : [appeared, vanished];
  if (!before) return after.isFolder ? [appeared] : [appeared, ...written.slice(after.size > 0 ? 0 : 1)];
  if (before.ino !== after.ino) return [["moved_to", "modify", "close_write", "create"]];
  // A folder's times follow its content, which has events of its own.
  if (before.mtimeMs !== after.mtimeMs || before.size !== after.size) return after.isFolder ? [] : written;
  return before.ctimeMs === after.ctimeMs && before.mode === after.mode ? [] : [["attrib"]];
}

function exclusion(given: Value): (path: string) => boolean {
  const [[key, options] = []] = isDict(given) ? given : [[given, null]];
  const pattern = pythonStr(key ?? null);
  if (isDict(options) && settingsOf({ regex: flag }, options).regex) {
    const regex = compilePythonRegex(pattern);
    return (path) => regex.test(path);
  }
  return pattern.includes("*") ? compileGlob(pattern) : (path) => path.startsWith(pattern);
}

/** One path under `files`. It need not exist. */
class WatchedTree {
  readonly #root: string;
  readonly #settings;
  readonly #exclusions: ((path: string) => boolean)[];
  readonly #known = new Map<string, Traits>();
  readonly #watchers = new Map<string, FSWatcher>();
  readonly #touched = new Set<string>();
  /** What this look and the two before it found gone. The news of that may still be on its way. */
  #gone: Set<string>[] = [];
  #hasLooked = false;

  constructor(root: string, given: Dict) {
    if (!isAbsolute(root)) throw new InvalidArgumentsError("each path under 'files' must be absolute");
    this.#root = resolve(root);
    this.#settings = settingsOf(treeKeys, given);
    this.#exclusions = this.#settings.exclude.map(exclusion);
  }

  async look(): Promise<Reading[]> {
    const paths = new Set([this.#root, ...this.#touched]);
    this.#touched.clear();
    this.#gone = [new Set(), ...this.#gone.slice(0, 2)];
    const readings: Reading[] = [];
    try {
      // The list grows as new folders are found.
      for (const path of paths) readings.push(...(await this.#compare(path, paths)));
    } catch (error) {
      this.close();
      throw error;
    }
    const isFirst = !this.#hasLooked;
    this.#hasLooked = true;
    return isFirst ? [] : readings;
  }

  async #compare(path: string, paths: Set<string>): Promise<Reading[]> {
    if (this.#exclusions.some((excludes) => excludes(path))) return [];
    const isRoot = path === this.#root;
    const before = this.#known.get(path);
    const after = await (isRoot ? stat : lstat)(path).then(traitsOf, () => undefined);
    if (!before && !after && this.#gone.some((gone) => gone.has(path))) return [];
    if (!after) this.#gone[0]?.add(path);
    if (after) this.#known.set(path, after);
    else this.#known.delete(path);
    if (this.#known.size > MAX_PATHS) throw new Error(`It would have to watch over ${MAX_PATHS} paths.`);
    const { mask, recurse, auto_add } = this.#settings;
    // A folder that is made again may get its old inode, so any news of a watched one renews its watch.
    const wasWatched = this.#watchers.has(path);
    const isRenewed = wasWatched && (before?.ino !== after?.ino || before?.ctimeMs !== after?.ctimeMs);
    const isNew =
      after?.isFolder && !wasWatched && (isRoot || (this.#hasLooked ? !before && auto_add : recurse));
    if (isRenewed || isNew) await this.#watch(path, after?.isFolder === true, paths);
    const suffix = (after ?? before)?.isFolder ? "|IN_ISDIR" : "";
    return changesBetween(before, after, isRoot).flatMap((names) => {
      const name = names.find((each) => mask.includes(each));
      const data = name && dict({ path, change: `IN_${name.toUpperCase()}${suffix}` });
      return data ? [{ tag: isRoot ? path : dirname(path), data }] : [];
    });
  }

  /** Watches a folder afresh, or stops, and adds to `paths` the names that it has gained or lost. */
  async #watch(folder: string, exists: boolean, paths: Set<string>): Promise<void> {
    const former = this.#watchers.get(folder);
    this.#watchers.delete(folder);
    const names = new Set<string>();
    try {
      if (exists) {
        const watcher = watch(folder, { persistent: false }, (_type, name) => this.#touch(folder, name));
        this.#watchers.set(
          folder,
          watcher.on("error", () => watcher.close()),
        );
        for (const name of await readdir(folder)) names.add(join(folder, name));
      }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    } finally {
      // Only now, so that no news is lost in between.
      former?.close();
    }
    for (const path of names) if (!this.#known.has(path)) paths.add(path);
    if (!this.#hasLooked) return;
    for (const path of this.#known.keys()) if (dirname(path) === folder && !names.has(path)) paths.add(path);
  }

  #touch(folder: string, name: string | null): void {
    // News of the folder itself comes under its own name.
    const path = name === null ? folder : join(folder, name);
    const isSelf = folder.endsWith(`/${name}`) && !this.#known.has(path);
    if (this.#touched.size < MAX_PATHS) this.#touched.add(isSelf ? folder : path);
  }

  close(): void {
    for (const watcher of this.#watchers.values()) watcher.close();
    for (const held of [this.#watchers, this.#known, this.#touched]) held.clear();
    this.#hasLooked = false;
  }
}

function traitsOf(stats: Stats): Traits {
  const { ino, mode, size, mtimeMs, ctimeMs } = stats;
  return { ino, mode, size, mtimeMs, ctimeMs, isFolder: stats.isDirectory() };
}

export function inotify(given: Dict): Sensor {
  // Changes between two looks are always joined.
  const { files } = settingsOf({ files: mapping, coalesce: optional(flag) }, given);
  const trees = Array.from(files, ([path, options]) => {
    return new WatchedTree(pythonStr(path), optionsOf(options));
  });
  const look = async (): Promise<Reading[]> => (await Promise.all(trees.map((tree) => tree.look()))).flat();
  return {
    look,
    forget: look,
    close() {
      for (const tree of trees) tree.close();
    },
  };
}
