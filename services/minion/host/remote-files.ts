import type { FileSource, PathAnswer, ServedFile } from "../../../libs/execution/index.ts";
import { listEnvironments, listFiles } from "../../../libs/protocol/index.ts";
import type { AskMaster } from "./ask-master.ts";
import type { FileCache } from "./file-cache.ts";

/** The master's `file_roots`. */
export class RemoteFiles implements FileSource {
  readonly #ask: AskMaster;
  readonly #cachedir: string;
  #loadedCache: FileCache | undefined;

  constructor(ask: AskMaster, cachedir: string) {
    this.#ask = ask;
    this.#cachedir = cachedir;
  }

  environments(): Promise<string[]> {
    return this.#ask(listEnvironments, {});
  }

  list(env: string, prefix: string): ReturnType<FileSource["list"]> {
    return this.#ask(listFiles, { env, path: prefix });
  }

  async locate(env: string, path: string): Promise<ServedFile | undefined> {
    return (await this.#cache()).locate(env, path);
  }

  async locateMany(env: string, paths: string[]): Promise<PathAnswer[]> {
    return (await this.#cache()).locateMany(env, paths);
  }

  async #cache(): Promise<FileCache> {
    const { FileCache } = await import("./file-cache.ts");
    this.#loadedCache ??= new FileCache(this.#ask, this.#cachedir);
    return this.#loadedCache;
  }
}
