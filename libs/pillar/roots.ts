import type { Dict } from "../python/index.ts";
import { FileRoots, type RootFolders, readRootFolders } from "../roots/index.ts";

export function pillarFolders(config: Dict): RootFolders {
  const given = config.get("pillar_roots");
  return given === undefined ? { base: ["/srv/pillar"] } : readRootFolders(given, "pillar_roots");
}

export function isGitPath(path: string): boolean {
  return /(^|\/)\.git(\/|$)/.test(path);
}

export function pillarRoots(folders: RootFolders): FileRoots {
  return new FileRoots(folders, { isIgnored: isGitPath });
}
