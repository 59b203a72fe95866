import { compileGlob, compilePythonRegex, type Dict, PythonRegexError, pythonStr } from "../python/index.ts";
import { RootsError } from "./errors.ts";
import { FileRoots } from "./file-roots.ts";
import { readRootFolders } from "./root-folders.ts";

/** What `salt://` names under a configuration: `file_roots`, less `file_ignore_glob` and `file_ignore_regex`. */
export function fileRootsOf(opts: Dict): FileRoots {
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
  const isIgnored = (path: string, localPath: string): boolean =>
    tests.some(({ test, isAbsolute }) => test(path) || test(`/${path}`) || (isAbsolute && test(localPath)));
  return new FileRoots(readRootFolders(opts.get("file_roots"), "file_roots"), { isIgnored });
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
