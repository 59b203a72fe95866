import { lstatSync, readFileSync } from "node:fs";
import { dirname, normalize } from "node:path";
import type { Dict } from "../python/index.ts";
import { BoundedCache, type FileRoots, RootsError, StampedCache, unlessAbsent } from "../roots/index.ts";
import { slsNames } from "../sls/index.ts";
import { decodeText } from "../yaml/index.ts";
import { isGitPath, pillarFolders, pillarRoots } from "./roots.ts";
import { type PillarSettings, readPillarSettings } from "./settings.ts";

export interface TreeFile {
  readonly path: string;
  readonly localPath: string;
  readonly text: string;
}

export const MAX_FILE_BYTES = 32 * 1024 * 1024;
const MAX_KEPT_CHARACTERS = 32 * 1024 * 1024;
const ENTRY_OVERHEAD_CHARACTERS = 200;
const MAX_KEPT_LISTINGS = 64;

/** Outlives a revision, since most files do. */
const texts = new StampedCache<string>(MAX_KEPT_CHARACTERS);

/** The settings and files of one revision. It remembers what it read, so make a new one after any change. */
export class PillarTree {
  readonly config: Dict;
  readonly settings: PillarSettings;
  readonly roots: FileRoots;
  readonly #files = new BoundedCache<string, TreeFile | null>(MAX_KEPT_CHARACTERS);
  readonly #names = new BoundedCache<string, string[]>(MAX_KEPT_LISTINGS);
  readonly #others = new BoundedCache<string, PillarTree>(MAX_KEPT_LISTINGS);

  constructor(config: Dict) {
    this.config = config;
    this.settings = readPillarSettings(config);
    this.roots = pillarRoots(pillarFolders(config));
  }

  /** The same settings over other folders, which never change, such as checkouts. */
  withRoots(env: string, folders: string[]): PillarTree {
    const key = [env, ...folders].join("\0");
    const tree =
      this.#others.get(key) ??
      new PillarTree(new Map(this.config).set("pillar_roots", new Map([[env, folders]])));
    this.#others.set(key, tree);
    return tree;
  }

  read(env: string, path: string): TreeFile | undefined {
    return this.#cached(`${env}\0${path}`, () => this.#load(env, path));
  }

  /** The file at an absolute path, which must lie in a root of `env` so that the revision covers it. */
  readAbsolute(env: string, given: string): TreeFile {
    const path = normalize(given);
    const root = this.roots.folders(env).find((folder) => path.startsWith(`${folder}/`));
    if (root === undefined) {
      throw new RootsError("the path is outside the roots. Give the absolute path of a file in pillar_roots");
    }
    const relative = path.slice(root.length + 1);
    const file = this.#cached(`${env}\0${root}\0${relative}`, () => this.#load(env, relative, [root]));
    if (!file) throw new RootsError(`${relative} does not exist`);
    return file;
  }

  slsNames(env: string): string[] {
    const names = this.#names.get(env) ?? slsNames(this.roots.listSync(env).files);
    this.#names.set(env, names);
    return names;
  }

  /** Whether the revision changes with the absolute `path`: it lies in a root, with no link on the way. */
  covers(path: string): boolean {
    const folders = this.roots.environmentsSync().flatMap((env) => this.roots.folders(env));
    const root = folders.find((folder) => path.startsWith(`${folder}/`));
    if (root === undefined || isGitPath(path.slice(root.length))) return false;
    try {
      for (let part = path; part !== root; part = dirname(part)) {
        if (lstatSync(part, { throwIfNoEntry: false })?.isSymbolicLink()) return false;
      }
      return true;
    } catch {
      return false;
    }
  }

  #cached(key: string, load: () => TreeFile | undefined): TreeFile | undefined {
    let file = this.#files.get(key);
    if (file === undefined) {
      file = load() ?? null;
      this.#files.set(key, file, (file?.text.length ?? 0) + key.length + ENTRY_OVERHEAD_CHARACTERS);
    }
    return file ?? undefined;
  }

  #load(env: string, path: string, folders?: string[]): TreeFile | undefined {
    // The revision doesn't cover .git, so nothing in it may shape a pillar.
    const found = isGitPath(path) ? undefined : this.roots.findSync(env, path, folders);
    if (!found) return undefined;
    if (found.stats.size > MAX_FILE_BYTES) {
      throw new RootsError(`${path} is larger than the limit of ${MAX_FILE_BYTES} bytes. Split it.`);
    }
    const { localPath, stats } = found;
    const known = texts.get(localPath, stats);
    if (known !== undefined) return { path, localPath, text: known };
    const keep = texts.keeper(localPath, stats, stats.size + ENTRY_OVERHEAD_CHARACTERS);
    const bytes = unlessAbsent(path, () => readFileSync(localPath));
    return bytes && { path, localPath, text: keep(decodeText(bytes, path)) };
  }
}
