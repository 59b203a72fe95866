import { type Dict, pythonStr } from "../protocol/value/index.ts";
import { compileGlob, compilePythonRegex } from "../targeting/index.ts";
import { FileRoots } from "./file-roots.ts";
import { readRootFolders } from "./root-folders.ts";

/** What `salt://` names under a configuration: `file_roots`, less `file_ignore_glob` and `file_ignore_regex`. */
export function fileRootsOf(opts: Dict): FileRoots {
  const patterns = (key: string): string[] => [opts.get(key) ?? []].flat().map(pythonStr);
  const globs = patterns("file_ignore_glob").map((glob) => compileGlob(glob));
  const regexes = patterns("file_ignore_regex").map((regex) => compilePythonRegex(regex));
  const isIgnored = (path: string): boolean =>
    globs.some((matches) => matches(path) || matches(`/${path}`)) ||
    regexes.some((regex) => regex.test(`/${path}`));
  return new FileRoots(readRootFolders(opts.get("file_roots"), "file_roots"), { isIgnored });
}
