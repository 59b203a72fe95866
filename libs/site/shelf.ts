import { join } from "node:path";
import { ExecutionError, type MinionHost } from "../execution/index.ts";
import { errorCode } from "../host/system/index.ts";
import { extensionFolders, isFile, type Kind, localFolders, moduleNameOf, modulePathsIn } from "./claims.ts";

export interface SiteFile {
  readonly kind: Kind;
  /** Within its kind's folder. */
  readonly path: string;
  /** What errors call it. */
  readonly shown: string;
  /** Set for a file of the roots. */
  readonly env?: string;
  /** Gives the path of a current copy on this host. */
  fetch(): Promise<string>;
}

/** The files of one kind, as one run sees them: this host's folders, then the roots of some environments. */
export class Shelf {
  readonly #kind: Kind;
  readonly #first: readonly string[];
  readonly #last: readonly string[];
  /** All that the roots have of the kind, by path. */
  readonly served = new Map<string, SiteFile>();

  /** An earlier environment wins. */
  static async open(host: MinionHost, kind: Kind, envs: readonly string[]): Promise<Shelf> {
    const first = localFolders(host.opts, kind);
    // As in Salt, a runner on a minion goes by the master's configuration on that host.
    if (kind === "runners" && isFile(join(host.configDir, "master"))) {
      const { loadMasterConfig } = await import("../config/index.ts");
      first.push(...localFolders(loadMasterConfig(host.configDir).opts, kind));
    }
    const shelf = new Shelf(kind, first, extensionFolders(host.opts, kind));
    for (const env of envs)
      for (const path of await listServed(host, env, kind)) shelf.#addServed(host, env, path);
    return shelf;
  }

  private constructor(kind: Kind, first: readonly string[], last: readonly string[]) {
    this.#kind = kind;
    this.#first = first;
    this.#last = last;
  }

  /** By the name of each module. Of two files with one name, the better counts. */
  modules(): Map<string, SiteFile> {
    const inFolder = (folder: string) =>
      modulePathsIn(folder, this.#kind).map((path) => this.#local(folder, path));
    const byName = new Map<string, SiteFile>();
    for (const file of [
      ...this.#first.flatMap(inFolder),
      ...this.served.values(),
      ...this.#last.flatMap(inFolder),
    ]) {
      const name = moduleNameOf(this.#kind, file.path);
      if (name && !byName.has(name)) byName.set(name, file);
    }
    return byName;
  }

  /** The file that Python imports under this name, which has slashes for dots. */
  find(name: string): SiteFile | undefined {
    const paths = [`${name}.py`, `${name}/__init__.py`];
    const inFolder = (folder: string) =>
      paths.filter((path) => isFile(join(folder, path))).map((path) => this.#local(folder, path));
    const served = paths.flatMap((path) => this.served.get(path) ?? []);
    return [...this.#first.flatMap(inFolder), ...served, ...this.#last.flatMap(inFolder)][0];
  }

  /** Whether the name is that of a package with no `__init__.py`. */
  hasFolder(name: string): boolean {
    return (
      [...this.served.keys()].some((path) => path.startsWith(`${name}/`)) ||
      [...this.#first, ...this.#last].some((folder) => modulePathsIn(join(folder, name), "utils").length > 0)
    );
  }

  #local(folder: string, path: string): SiteFile {
    const shown = join(folder, path);
    return { kind: this.#kind, path, shown, fetch: async () => shown };
  }

  #addServed({ files }: MinionHost, env: string, fromRoot: string): void {
    const path = fromRoot.slice(`_${this.#kind}/`.length);
    if (this.served.has(path)) return;
    const shown = `salt://${fromRoot}${env === "base" ? "" : `?saltenv=${env}`}`;
    let localPath: string | undefined;
    async function fetch(): Promise<string> {
      localPath ??= (await files.locate(env, fromRoot))?.localPath;
      if (localPath === undefined)
        throw new ExecutionError(`${shown} was removed during the run. Try again.`);
      return localPath;
    }
    this.served.set(path, { kind: this.#kind, path, shown, env, fetch });
  }
}

async function listServed({ files }: MinionHost, env: string, kind: Kind): Promise<string[]> {
  try {
    return (await files.list(env, `_${kind}`)).files;
  } catch (error) {
    // A user who may not enter the roots can still call the built-in functions.
    if (error instanceof ExecutionError && errorCode(error.cause) === "EACCES") return [];
    throw error;
  }
}
