import { dirname, join } from "node:path";
import { ExecutionError } from "../../execution/index.ts";
import {
  entryAt,
  type Permissions,
  permissionChanges,
  setPermissions,
  treeAt,
} from "../../host/files/index.ts";
import { substance } from "../../host/sources/index.ts";
import type { Arguments } from "./params.ts";
import { type Contents, kindOf, type Unpacked } from "./unpack.ts";

export interface Survey {
  readonly incomplete: boolean;
  /** Members in whose place stands an entry of another kind. */
  readonly clashes: string[];
}

export function topLevel({ members }: Contents): Contents["members"] {
  return members.filter(([path]) => !path.includes("/"));
}

/** Compares an archive with the target, and refuses what the arguments don't allow. */
export function survey(contents: Contents, target: string, args: Arguments): Survey {
  if (contents.members.length === 0)
    throw new ExecutionError("No files were extracted: the archive is empty");
  const kinds = topLevel(contents).flatMap(([, kind]) => (kind === "link" ? [] : [kind]));
  if (args.enforce_toplevel && !contents.dotted && (kinds.length > 1 || kinds[0] === "file")) {
    throw new ExecutionError(
      "Archive does not have a single top-level directory. To allow this archive to be extracted, set " +
        `'enforce_toplevel' to False, perhaps with a directory of its own as 'name', such as ${join(target, "some_dir")}.`,
    );
  }
  const clashes: string[] = [];
  const directories = new Set(["."]);
  let incomplete = false;
  for (const [path, kind] of contents.members) {
    // Never looks through a link, so nothing outside the target can count as a clash and be removed.
    const found = directories.has(dirname(path)) ? entryAt(join(target, path)) : undefined;
    if (!found) incomplete = true;
    else if (kindOf(found) !== kind) clashes.push(path);
    else if (kind === "directory") directories.add(path);
  }
  if (clashes.length > 0 && !args.force && !args.clean && !args.clean_parent) {
    throw new ExecutionError(
      `The below paths (relative to ${target}/) exist, but are the incorrect type. To remove them and extract, ` +
        `set 'force' to True.\n\n${clashes.map((path) => `- ${path}`).join("\n")}`,
    );
  }
  return { incomplete, clashes };
}

/** Whether the target holds anything else in the place of an unpacked member. */
export function differs({ root, members }: Unpacked, target: string): boolean {
  const held = (path: string) => {
    const stats = entryAt(path);
    return stats && substance(path, stats);
  };
  return members.some(([path]) => held(join(root, path)) !== held(join(target, path)));
}

/** Gives these paths, and all under them, to the owner. Says whether any was someone else's. */
export function enforceOwner(paths: readonly string[], owner: Permissions, dryRun: boolean): boolean {
  if (!owner.user && !owner.group) return false;
  const wrong = paths.flatMap(treeAt).filter(({ stats }) => permissionChanges(stats, owner).size > 0);
  if (!dryRun) for (const { path, stats } of wrong) setPermissions(path, stats, owner);
  return wrong.length > 0;
}
