import { open } from "node:fs/promises";
import { type Route, route } from "../../../libs/bus/index.ts";
import { type MasterConfig, sharedSettings } from "../../../libs/config/index.ts";
import {
  listEnvironments,
  listFiles,
  locateFile,
  PART_BYTES,
  RequestError,
  readFileChunk,
  readSharedSettings,
} from "../../../libs/protocol/index.ts";
import { type FileRoots, fileRootsOf, RootsError } from "../../../libs/roots/index.ts";
import type { Term } from "../term.ts";

const rootsByConfig = new WeakMap<MasterConfig, FileRoots>();

export async function withFileRoots<T>(term: Term, work: (roots: FileRoots) => Promise<T>): Promise<T> {
  try {
    const config = term.config.current();
    const roots = rootsByConfig.get(config) ?? fileRootsOf(config.opts);
    rootsByConfig.set(config, roots);
    return await work(roots);
  } catch (error) {
    const isExpected = error instanceof RootsError || (error instanceof Error && "syscall" in error);
    throw isExpected ? new RequestError("refused", error.message) : error;
  }
}

/** `salt://`: the master's `file_roots`, which every accepted minion may read. */
export function fileRoutes(term: Term): Route[] {
  return [
    route(readSharedSettings, () => sharedSettings(term.config.current().opts)),
    route(listEnvironments, () => withFileRoots(term, (roots) => roots.environments())),
    route(listFiles, ({ env, path }) => withFileRoots(term, (roots) => roots.list(env, path))),
    route(locateFile, async ({ env, path }) => {
      const found = await withFileRoots(term, (roots) => roots.locate(env, path));
      return { file: found && { sha256: found.sha256, size: found.size, mode: found.mode } };
    }),
    route(readFileChunk, ({ env, path, offset }) =>
      withFileRoots(term, async (roots) => {
        const found = await roots.locate(env, path);
        if (!found) throw new RequestError("refused", `salt://${path} was removed while it was being read.`);
        const file = await open(found.localPath);
        try {
          const length = Math.max(0, Math.min(PART_BYTES, found.size - offset));
          const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, offset);
          return buffer.subarray(0, bytesRead);
        } finally {
          await file.close();
        }
      }),
    ),
  ];
}
