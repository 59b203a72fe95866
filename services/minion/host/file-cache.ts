import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { Limiter } from "../../../libs/async/index.ts";
import { sha256 } from "../../../libs/bus/index.ts";
import { ExecutionError, type PathAnswer, type ServedFile } from "../../../libs/execution/index.ts";
import { writeFileAtomic } from "../../../libs/host/system/index.ts";
import {
  type FileFacts,
  locateFile,
  locateFiles,
  PART_BYTES,
  readFileChunk,
  SMALL_FILE_BYTES,
} from "../../../libs/protocol/index.ts";
import type { AskMaster } from "./ask-master.ts";

const DAY_MS = 86_400_000;
const KEEP_UNUSED_MS = 7 * DAY_MS;
const MAX_ATTEMPTS = 3;
const WRITES_AT_ONCE = 4;
const MAX_CHUNKS_IN_FLIGHT = 4;
/** A slower chunk means a slow link or a busy master, where further chunks would only hold up jobs and pings. */
const QUICK_CHUNK_MS = 100;

class ChangedError extends ExecutionError {}

/** Copies of the master's files. A file is fetched once for each content, and kept under its hash. */
export class FileCache {
  readonly #ask: AskMaster;
  readonly #folder: string;
  #tidiedAt = 0;

  constructor(ask: AskMaster, cachedir: string) {
    this.#ask = ask;
    this.#folder = join(cachedir, "by-hash");
  }

  /** The copy always has the hash that is given with it: a file that changes under the fetch is asked for again. */
  async locate(env: string, path: string): Promise<ServedFile | undefined> {
    for (let attempt = 1; ; attempt++) {
      const { file } = await this.#ask(locateFile, { env, path });
      try {
        return file && (this.#copyOf(file) ?? (await this.#store(file, this.#verified(env, path, file))));
      } catch (error) {
        if (!(error instanceof ChangedError) || attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }

  /** Fetches only small files, since the run may need none of them. */
  async locateMany(env: string, paths: string[]): Promise<PathAnswer[]> {
    const answers: PathAnswer[] = [];
    const lacking: string[] = [];
    for (const { path, file } of await this.#ask(locateFiles, { env, paths })) {
      const copy = file && this.#copyOf(file);
      if (!file || copy) answers.push({ path, file: copy });
      else if (file.size <= SMALL_FILE_BYTES) lacking.push(path);
    }
    return lacking.length > 0 ? [...answers, ...(await this.#fetchSmall(env, lacking))] : answers;
  }

  async #fetchSmall(env: string, paths: string[]): Promise<PathAnswer[]> {
    const writes = new Limiter(WRITES_AT_ONCE);
    const found = await this.#ask(locateFiles, { env, paths, withContent: true });
    return Promise.all(
      found.flatMap(({ path, file, content }) =>
        file && content && sha256(content) === file.sha256
          ? writes.run(async () => ({ path, file: this.#copyOf(file) ?? (await this.#store(file, content)) }))
          : [],
      ),
    );
  }

  #copyOf(file: FileFacts): ServedFile | undefined {
    const localPath = `${this.#folder}/${file.sha256}`;
    const cached = statSync(localPath, { throwIfNoEntry: false });
    if (cached?.size !== file.size) return undefined;
    if (Date.now() - cached.mtimeMs > DAY_MS) utimesSync(localPath, new Date(), new Date());
    return { ...file, localPath };
  }

  async #store(file: FileFacts, content: Uint8Array | AsyncIterable<Uint8Array>): Promise<ServedFile> {
    const localPath = `${this.#folder}/${file.sha256}`;
    this.#makeRoom();
    await writeFileAtomic(localPath, content, { mode: 0o600 });
    return { ...file, localPath };
  }

  async *#verified(env: string, path: string, file: FileFacts): AsyncGenerator<Uint8Array> {
    const hash = createHash("sha256");
    for await (const chunk of this.#chunks(env, path, file.size)) {
      hash.update(chunk);
      yield chunk;
    }
    if (hash.digest("hex") !== file.sha256)
      throw new ChangedError(`salt://${path} changed while it was being fetched. Try again.`);
  }

  /** Asks for further chunks ahead, for as long as they come quickly. */
  async *#chunks(env: string, path: string, size: number): AsyncGenerator<Uint8Array> {
    const inFlight: Promise<Uint8Array>[] = [];
    let window = 1;
    const request = async (offset: number): Promise<Uint8Array> => {
      const askedAt = performance.now();
      const chunk = await this.#ask(readFileChunk, { env, path, offset });
      window = performance.now() - askedAt < QUICK_CHUNK_MS ? Math.min(window + 1, MAX_CHUNKS_IN_FLIGHT) : 1;
      return chunk;
    };
    for (let offset = 0; ; ) {
      for (; offset < size && inFlight.length < window; offset += PART_BYTES) {
        const chunk = request(offset);
        // Its failure counts when its turn comes.
        chunk.catch(() => undefined);
        inFlight.push(chunk);
      }
      const next = inFlight.shift();
      if (!next) return;
      yield await next;
    }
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
