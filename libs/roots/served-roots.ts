import { existsSync } from "node:fs";
import type { FileSource, ServedFile } from "../execution/index.ts";
import {
  compileGlob,
  compilePythonRegex,
  type Dict,
  isTruthy,
  PythonRegexError,
  pythonStr,
} from "../python/index.ts";
import { BoundedCache } from "./bounded-cache.ts";
import { RootsError } from "./errors.ts";
import { FileRoots, type Listing } from "./file-roots.ts";
import type { GitfsRemote } from "./git/gitfs.ts";
import { readRootFolders } from "./root-folders.ts";
import type { WalkRules } from "./walk.ts";

const MAX_KEPT_TREES = 64;
/** No environment has this name. It lets a link lead out of a remote's `root`, within its repository. */
const CHECKOUTS = "\0checkouts";

const rootsByConfig = new WeakMap<Dict, ServedRoots>();

/** Throws a `RootsError` for a faulty configuration. */
export function fileRootsOf(opts: Dict): ServedRoots {
  const roots = rootsByConfig.get(opts) ?? new ServedRoots(opts);
  rootsByConfig.set(opts, roots);
  return roots;
}

/** What `salt://` names under a configuration: `file_roots` and `gitfs_remotes`, less what it ignores. */
export class ServedRoots implements FileSource {
  readonly #opts: Dict;
  readonly #backends: readonly ("roots" | "gitfs")[];
  readonly #isIgnored: WalkRules["isIgnored"];
  readonly #disk: FileRoots;
  /** By their folders. Each remembers the hashes of its files. */
  readonly #trees = new BoundedCache<string, FileRoots>(MAX_KEPT_TREES);
  /** The environments that `lastKnown` was asked about. */
  readonly #watched = new Map<string, { tree?: FileRoots; firstTry?: Promise<unknown> }>();
  #remotes: GitfsRemote[] | undefined;

  constructor(opts: Dict) {
    this.#opts = opts;
    this.#backends = backendsOf(opts);
    this.#isIgnored = ignoreRuleOf(opts);
    const folders = this.#backends.includes("roots") ? opts.get("file_roots") : undefined;
    this.#disk = new FileRoots(readRootFolders(folders, "file_roots"), { isIgnored: this.#isIgnored });
  }

  async environments(): Promise<string[]> {
    const inGit = await Promise.all((await this.#gitRemotes()).map((remote) => remote.environments()));
    return [...new Set([...this.#disk.environmentsSync(), ...inGit.flat()])];
  }

  async list(env: string, prefix = ""): Promise<Listing> {
    return (await this.treeOf(env)).list(env, prefix);
  }

  async locate(env: string, path: string): Promise<ServedFile | undefined> {
    return (await this.treeOf(env)).locate(env, path);
  }

  /** The environment's folders, with each remote's commit checked out. */
  async treeOf(env: string): Promise<FileRoots> {
    if (!this.#backends.includes("gitfs")) return this.#disk;
    const found = await Promise.all((await this.#gitRemotes()).map((remote) => remote.checkOut(env)));
    const checkouts = found.filter((each) => each !== undefined);
    const folders = this.#backends.flatMap((backend) =>
      backend === "roots" ? this.#disk.folders(env) : checkouts.map(({ folder }) => folder),
    );
    if (env === "base" && !folders.some((folder) => existsSync(folder)) && (await this.#hasMain()))
      throw new RootsError(
        "No remote in gitfs_remotes has the branch 'master' for base. Set gitfs_base: main.",
      );
    const key = [env, ...folders].join("\0");
    const linkable = this.#disk.environmentsSync().flatMap((name) => this.#disk.folders(name));
    const roots = {
      [env]: folders,
      [CHECKOUTS]: [...linkable, ...checkouts.map(({ checkout }) => checkout)],
    };
    const tree = this.#trees.get(key) ?? new FileRoots(roots, { isIgnored: this.#isIgnored });
    this.#trees.set(key, tree);
    const watched = this.#watched.get(env);
    if (watched) watched.tree = tree;
    return tree;
  }

  /** The tree without waiting for git: as it last was, or `undefined` while it has never been checked out. */
  lastKnown(env: string): FileRoots | undefined {
    if (!this.#backends.includes("gitfs")) return this.#disk;
    if (!this.#watched.has(env)) {
      const watched: { firstTry?: Promise<unknown> } = {};
      this.#watched.set(env, watched);
      watched.firstTry = this.treeOf(env).catch(() => undefined);
    }
    return this.#watched.get(env)?.tree;
  }

  /** Like `lastKnown`, but waits for the first try. */
  async lastTried(env: string): Promise<FileRoots | undefined> {
    this.lastKnown(env);
    await this.#watched.get(env)?.firstTry;
    return this.lastKnown(env);
  }

  /** Fetches the remotes that are due, or all, and brings `lastKnown` up to date. */
  async update(which: "due" | "all"): Promise<void> {
    const remotes = await this.#gitRemotes();
    await Promise.all(remotes.map(({ mirror }) => (which === "all" ? mirror.fetch() : mirror.refs())));
    await this.lastTried("base");
    for (const env of this.#watched.keys()) await this.treeOf(env);
  }

  async #hasMain(): Promise<boolean> {
    return (await this.environments()).includes("main");
  }

  async #gitRemotes(): Promise<GitfsRemote[]> {
    if (!this.#backends.includes("gitfs")) return [];
    this.#remotes ??= (await import("./git/gitfs.ts")).GitfsRemote.allOf(this.#opts);
    return this.#remotes;
  }
}

/** In the order in which they are searched. */
function backendsOf(opts: Dict): ("roots" | "gitfs")[] {
  const listed = [opts.get("fileserver_backend") ?? ["roots", "gitfs"]].flat().map(pythonStr);
  return listed.flatMap((name) => {
    if (name === "roots") return name;
    if (name === "gitfs" || name === "git") return isTruthy(opts.get("gitfs_remotes")) ? "gitfs" : [];
    throw new RootsError(`fileserver_backend: '${name}' is not supported. Brine offers roots and gitfs.`);
  });
}

/** `file_ignore_glob` and `file_ignore_regex`. */
function ignoreRuleOf(opts: Dict): WalkRules["isIgnored"] {
  const patterns = (key: string): string[] => [opts.get(key) ?? []].flat().map(pythonStr);
  const tests = [
    ...patterns("file_ignore_glob").map((glob) => ({
      test: compileGlob(glob),
      isAbsolute: glob.startsWith("/"),
    })),
    ...patterns("file_ignore_regex").map((regex) => ({
      test: searchFor(regex),
      isAbsolute: regex.startsWith("^/"),
    })),
  ];
  // Only an absolute pattern sees the root's own path, or `/\.` would hide a whole tree kept in a dot folder.
  return (path, localPath) =>
    tests.some(({ test, isAbsolute }) => test(path) || test(`/${path}`) || (isAbsolute && test(localPath)));
}

function searchFor(pattern: string): (path: string) => boolean {
  try {
    const regex = compilePythonRegex(pattern);
    return (path) => regex.test(path);
  } catch (cause) {
    if (!(cause instanceof PythonRegexError)) throw cause;
    throw new RootsError(`file_ignore_regex: "${pattern}" is a bad regex: ${cause.message}. Correct it.`, {
      cause,
    });
  }
}
