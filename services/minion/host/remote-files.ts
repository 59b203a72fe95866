import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { ExecutionError, type FileSource, type ServedFile } from "../../../libs/execution/index.ts";
import { writeFileAtomic } from "../../../libs/host/system/index.ts";
import { listEnvironments, listFiles, locateFile, readFileChunk } from "../../../libs/protocol/index.ts";
import type { AskMaster } from "./ask-master.ts";

const DAY_MS = 86_400_000;
const KEEP_UNUSED_MS = 7 * DAY_MS;

/** The master's `file_roots`. A file is fetched once for each content, and kept under its hash. */
export class RemoteFiles implements FileSource {
  readonly #ask: AskMaster;
  readonly #folder: string;
  #tidiedAt = 0;

  constructor(ask: AskMaster, cachedir: string) {
    this.#ask = ask;
    this.#folder = join(cachedir, "by-hash");
  }

  environments(): Promise<string[]> {
    return this.#ask(listEnvironments, {});
  }

  list(env: string, prefix: string): ReturnType<FileSource["list"]> {
    return this.#ask(listFiles, { env, path: prefix });
  }

  async locate(env: string, path: string): Promise<ServedFile | undefined> {
    const { file } = await this.#ask(locateFile, { env, path });
    if (!file) return undefined;
    const served = { ...file, localPath: join(this.#folder, file.sha256) };
    const cached = statSync(served.localPath, { throwIfNoEntry: false });
    if (cached?.size !== file.size) {
      this.#makeRoom();
      await writeFileAtomic(served.localPath, this.#chunks(env, path, served), { mode: 0o600 });
    } else if (Date.now() - cached.mtimeMs > DAY_MS) utimesSync(served.localPath, new Date(), new Date());
    return served;
  }

  async *#chunks(env: string, path: string, { size, sha256 }: ServedFile): AsyncGenerator<Uint8Array> {
    const hash = createHash("sha256");
    for (let offset = 0; offset < size; ) {
      const chunk = await this.#ask(readFileChunk, { env, path, offset });
      if (chunk.length === 0) break;
      hash.update(chunk);
      offset += chunk.length;
      yield chunk;
    }
    if (hash.digest("hex") !== sha256)
      throw new ExecutionError(`salt://${path} changed while it was being fetched. Try again.`);
  }

  #makeRoom(): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    if (Date.now() - this.#tidiedAt < DAY_MS) return;
    this.#tidiedAt = Date.now();
    for (const name of readdirSync(this.#folder)) {
      const path = join(this.#folder, name);
      const usedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - usedAt > KEEP_UNUSED_MS) rmSync(path, { force: true });
    }
  }
}
