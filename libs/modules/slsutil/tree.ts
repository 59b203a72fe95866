import { posix } from "node:path";
import {
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  listOf,
  optional,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";

const saltenv = withDefault(text, "base");

async function kindOf(path: string, env: string, { files }: ExecutionContext) {
  if (/^(\/|\.\.(\/|$))/.test(posix.normalize(path))) return undefined;
  const listing = await files.list(env, posix.dirname(path).replace(/^\.$/, ""));
  if (listing.files.includes(path)) return "file";
  return listing.directories.includes(path) ? "directory" : undefined;
}

function defineTest(what: string, ...kinds: (string | undefined)[]) {
  return query(
    `Returns whether the file roots have ${what} at a path.`,
    { path: text, saltenv },
    async (named, context) => kinds.includes(await kindOf(named.path, named.saltenv, context)),
  );
}

export const treeFunctions: ExecutionModule = {
  file_exists: defineTest("a file", "file"),
  dir_exists: defineTest("a folder", "directory"),
  path_exists: defineTest("a file or a folder", "file", "directory"),
  findup: query(
    "Returns the path of the first of these names in a folder of the file roots, or in the nearest folder above it.",
    { startpath: { ...optional(text), fallback: undefined }, filenames: listOf(text), saltenv },
    async (named, context) => {
      const start = posix.normalize(named.startpath || ".").replace(/\/$/, "");
      if (start !== "." && !(await kindOf(start, named.saltenv, context)))
        throw new ExecutionError(`Starting path not found in the state tree: ${start}`);
      for (let folder = start; ; folder = posix.dirname(folder)) {
        for (const path of named.filenames.map((name) => posix.join(folder, name)))
          if (await kindOf(path, named.saltenv, context)) return path;
        if (folder === ".")
          throw new ExecutionError(`None of ${named.filenames.join(", ")} is in ${start} or above it.`);
      }
    },
  ),
};
