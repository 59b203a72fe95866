import { open } from "node:fs/promises";
import { type Route, route } from "../../../libs/bus/index.ts";
import { sharedSettings } from "../../../libs/config/index.ts";
import {
  listEnvironments,
  listFiles,
  locateFile,
  PART_BYTES,
  RequestError,
  readFileChunk,
  readSharedSettings,
  readSiteSummary,
} from "../../../libs/protocol/index.ts";
import { fileRootsOf, RootsError, type ServedRoots } from "../../../libs/roots/index.ts";
import { summarize } from "../../../libs/site/index.ts";
import { repeat, type Term } from "../term.ts";

/** How often the master looks for a git remote that is due. */
const GIT_ROUND_MS = 2000;

export async function withFileRoots<T>(term: Term, work: (roots: ServedRoots) => Promise<T>): Promise<T> {
  try {
    return await work(fileRootsOf(term.config.current().opts));
  } catch (error) {
    const isExpected = error instanceof RootsError || (error instanceof Error && "syscall" in error);
    throw isExpected ? new RequestError("refused", error.message) : error;
  }
}

/** Fetches ahead of the requests, so that a summary too is at most an interval old. */
export function keepGitFetched(term: Term): void {
  let lastProblem = "";
  repeat(term, GIT_ROUND_MS, "Fetching gitfs_remotes", async () => {
    const { opts } = term.config.lastGood;
    if (!opts.has("gitfs_remotes")) return;
    try {
      await fileRootsOf(opts).update("due");
      lastProblem = "";
    } catch (error) {
      if (!(error instanceof RootsError)) throw error;
      if (error.message !== lastProblem) term.log.warn(error.message);
      lastProblem = error.message;
    }
  });
}

/** `salt://`: the master's roots, which every accepted minion may read. */
export function fileRoutes(term: Term): Route[] {
  return [
    route(readSharedSettings, () => sharedSettings(term.config.current().opts)),
    route(readSiteSummary, ({ saltenv = "base" }) =>
      withFileRoots(term, async (roots) => ({ site: summarize(await roots.treeOf(saltenv), saltenv) })),
    ),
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
