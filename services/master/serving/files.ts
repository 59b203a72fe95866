import { type Route, route } from "../../../libs/bus/index.ts";
import { sharedSettings } from "../../../libs/config/index.ts";
import type { ServedFile } from "../../../libs/execution/index.ts";
import {
  type FileFacts,
  listEnvironments,
  listFiles,
  locateFile,
  locateFiles,
  PART_BYTES,
  RequestError,
  readFileChunk,
  readSharedSettings,
  readSiteSummary,
  SMALL_FILE_BYTES,
} from "../../../libs/protocol/index.ts";
import { fileRootsOf, RootsError, type ServedRoots } from "../../../libs/roots/index.ts";
import { summarize } from "../../../libs/site/index.ts";
import { repeat, type Term } from "../term.ts";
import { PacedReader } from "./paced-reader.ts";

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
  const reader = new PacedReader(term.connection);
  return [
    route(readSharedSettings, () => sharedSettings(term.config.current().opts)),
    route(readSiteSummary, ({ saltenv = "base" }) =>
      withFileRoots(term, async (roots) => ({ site: summarize(await roots.treeOf(saltenv), saltenv) })),
    ),
    route(listEnvironments, () => withFileRoots(term, (roots) => roots.environments())),
    route(listFiles, ({ env, path }) => withFileRoots(term, (roots) => roots.list(env, path))),
    route(locateFile, async ({ env, path }) => {
      const found = await withFileRoots(term, (roots) => roots.locate(env, path));
      return { file: found && factsOf(found) };
    }),
    route(locateFiles, ({ env, paths, withContent }) =>
      withFileRoots(term, async (roots) => {
        const answers = await (await roots.treeOf(env)).locateQuickOnes(env, paths);
        let room = PART_BYTES;
        const contentOf = ({ localPath, size }: ServedFile): Promise<Buffer> | undefined => {
          if (!withContent || size > Math.min(SMALL_FILE_BYTES, room)) return undefined;
          room -= size;
          return reader.read(localPath, 0, size);
        };
        return Promise.all(
          answers.map(async ({ path, file }) => ({
            path,
            file: file && factsOf(file),
            content: file && (await contentOf(file)?.catch(() => undefined)),
          })),
        );
      }),
    ),
    // The minion checks the hash of what it gets, so the file isn't hashed here.
    route(readFileChunk, ({ env, path, offset }) =>
      withFileRoots(term, async (roots) => {
        const found = (await roots.treeOf(env)).findSync(env, path);
        if (!found) throw new RequestError("refused", `salt://${path} was removed while it was being read.`);
        const length = Math.max(0, Math.min(PART_BYTES, found.stats.size - offset));
        return reader.read(found.localPath, offset, length);
      }),
    ),
  ];
}

function factsOf({ sha256, size, mode }: ServedFile): FileFacts {
  return { sha256, size, mode };
}
