import type { SiteSummary } from "../execution/index.ts";
import { type FileRoots, RootsError, StampedCache } from "../roots/index.ts";
import { claimsOf, digestOf, isPython, moduleNameOf } from "./claims.ts";

const MAX_FILES = 10_000;

const knownClaims = new StampedCache<string[]>(MAX_FILES);

/** What the roots hold now. With no code there, it costs three `stat`s a root. */
export function summarize(roots: FileRoots, env: string): SiteSummary {
  // A folder that can't be listed counts as holding code, so that the jobs which look there learn why.
  const filesIn = (folder: string) =>
    unlessRefused(() => roots.listSync(env, folder).files) ?? [`${folder}/unlisted.py`];
  const modules = filesIn("_modules").flatMap((path) => {
    const name = moduleNameOf("modules", path.slice("_modules/".length));
    return name ? claimsIn(roots, env, name, path) : [];
  });
  const pythonIn = (folder: string) => filesIn(folder).filter(isPython);
  const grains = pythonIn("_grains");
  const sources = grains.length > 0 ? [...grains, ...pythonIn("_utils")] : undefined;
  return {
    modules: [...new Set(modules)],
    hasStates: unlessRefused(() => roots.entries(env, "_states").next().done) !== true,
    grains:
      sources &&
      digestOf(sources.map((path) => `${path} ${unlessRefused(() => roots.locateSync(env, path))?.sha256}`)),
  };
}

function claimsIn(roots: FileRoots, env: string, name: string, path: string): string[] {
  const found = unlessRefused(() => roots.findSync(env, path));
  if (!found) return [name];
  const { localPath, stats } = found;
  const key = `${name} ${localPath}`;
  return knownClaims.get(key, stats) ?? knownClaims.keeper(key, stats)(claimsOf(name, path, localPath));
}

/** The job that needs the file learns why it can't be served. */
function unlessRefused<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof RootsError) return undefined;
    throw error;
  }
}
