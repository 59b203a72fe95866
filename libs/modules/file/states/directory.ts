import { dirname, normalize } from "node:path";
import {
  type ArgumentsOf,
  defineState,
  ExecutionError,
  flag,
  integer,
  listOf,
  oneOf,
  optional,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import {
  type Entry,
  entryAt,
  isDirectory,
  makeDirectories,
  moveEntry,
  ownerParams,
  type Permissions,
  permissionChanges,
  realPath,
  removePath,
  requireAbsolute,
  resolveOwner,
  setPermissions,
  statOf,
  walk,
  withoutFinalSlash,
} from "../../../host/files/index.ts";
import { fileMode } from "../../../host/system/index.ts";
import { type Dict, dict, pythonStr, type Value } from "../../../python/index.ts";
import { findStrays, outermost } from "./clean.ts";
import { backupTarget } from "./displace.ts";
import { pathPatterns } from "./path-patterns.ts";

const params = {
  name: text,
  ...ownerParams,
  recurse: optional(listOf(oneOf("user", "group", "mode", "ignore_files", "ignore_dirs", "silent"))),
  max_depth: optional(integer),
  mode: optional(fileMode),
  dir_mode: optional(fileMode),
  file_mode: optional(fileMode),
  makedirs: withDefault(flag, false),
  clean: withDefault(flag, false),
  exclude_pat: pathPatterns,
  follow_symlinks: withDefault(flag, false),
  force: withDefault(flag, false),
  backupname: optional(text),
  allow_symlink: withDefault(flag, true),
  children_only: withDefault(flag, false),
};

type Arguments = ArgumentsOf<typeof params>;

/** One entry whose permissions are wrong. `shown` differs from `path` when a link led there. */
interface Repair extends Entry {
  readonly shown: string;
  readonly wanted: Permissions;
  readonly changes: Dict;
}

export const directory = defineState({
  doc: "Keeps a folder with an owner and a mode, perhaps for all in it too.",
  aliases: { owner: "user" },
  params,
  async apply(args, context) {
    const path = withoutFinalSlash(normalize(requireAbsolute(args.name)));
    refuseConflicts(args);
    const own = { ...(await resolveOwner(args, context)), mode: args.dir_mode ?? args.mode };
    const obstacle = obstacleAt(path, args);
    if (obstacle || !isDirectory(path)) return create(path, obstacle, own, args, context);

    const strays = args.clean ? await findStrays(path, { patterns: args.exclude_pat }, context) : [];
    const repairs = findRepairs(path, own, args, new Set(strays));
    const byPath = new Map(repairs.map(({ shown, changes }) => [shown, changes]));
    for (const stray of strays) byPath.set(stray, dict({ removed: "Removed due to clean" }));
    if (byPath.size === 0) return unchanged(`The directory ${path} is in the correct state`);
    const silent = args.recurse?.includes("silent");
    const changes: Dict = silent ? dict({ recursion: "Changes silenced" }) : new Map(byPath);
    if (context.test)
      return changed(context, silent ? `Directory ${path} will be updated` : forecast(byPath), changes);

    for (const repair of repairs) {
      setPermissions(repair.path, repair.stats, repair.wanted);
      if (!silent) for (const [key, value] of repair.changes) changes.set(key, value);
    }
    if (strays.length === 0) {
      return changed(context, `Directory ${path}${args.children_only ? "/*" : ""} updated`, changes);
    }
    const removed = outermost(strays);
    for (const stray of removed) removePath(stray);
    return changed(context, `Files cleaned from directory ${path}`, changes.set("removed", removed));
  },
});

function refuseConflicts(args: Arguments): void {
  const { recurse = [] } = args;
  if (args.max_depth !== undefined && args.clean)
    throw new ExecutionError("Cannot specify both max_depth and clean");
  if (recurse.includes("ignore_files") && recurse.includes("ignore_dirs")) {
    throw new ExecutionError(
      'Must not specify "recurse" options "ignore_files" and "ignore_dirs" at the same time.',
    );
  }
  for (const key of ["user", "group"] as const) {
    if (recurse.includes(key) && args[key] === undefined) {
      throw new ExecutionError(
        `${key} not specified, but configured as a target for recursive ownership management`,
      );
    }
  }
}

function obstacleAt(path: string, args: Arguments): "File" | "Symlink" | undefined {
  const found = statOf(path);
  if (found && !found.isDirectory()) return "File";
  const unwelcome = !found || args.force || !args.allow_symlink;
  return unwelcome && entryAt(path)?.isSymbolicLink() ? "Symlink" : undefined;
}

async function create(
  path: string,
  obstacle: string | undefined,
  own: Permissions,
  args: Arguments,
  context: StateContext,
): Promise<StateResult> {
  const backup = obstacle && args.backupname && backupTarget(path, args.backupname, args.force);
  const changes: Dict = new Map<Value, Value>();
  if (obstacle && !backup) {
    if (!args.force)
      throw new ExecutionError(`Specified location ${path} exists and is a ${obstacle.toLowerCase()}`);
    changes.set("forced", `${obstacle} ${context.test ? "would be" : "was"} forcibly replaced`);
  }
  const novelty = dict({ directory: "new" });
  changes.set(path, novelty);
  if (context.test) return changed(context, forecast(new Map([[path, novelty]])), changes);
  if (!args.makedirs && !isDirectory(dirname(path)))
    throw new ExecutionError(`No directory to create ${path} in`);
  if (backup) await moveEntry(path, backup);
  else if (obstacle) removePath(path);
  makeDirectories(path, own);
  return changed(context, "", changes);
}

function findRepairs(root: string, own: Permissions, args: Arguments, doomed: Set<string>): Repair[] {
  const repairs: Repair[] = [];
  const inspect = (entry: Entry, wanted: Permissions, follow = args.follow_symlinks) => {
    const behind = follow && entry.stats.isSymbolicLink() ? statOf(entry.path) : undefined;
    const { path, stats } = behind ? { path: realPath(entry.path), stats: behind } : entry;
    const changes = permissionChanges(stats, wanted);
    if (changes.size > 0) repairs.push({ shown: entry.path, path, stats, wanted, changes });
  };
  const recurse = new Set(args.recurse);
  const inherited = (mode: number | undefined): Permissions => ({
    user: recurse.has("user") ? own.user : undefined,
    group: recurse.has("group") ? own.group : undefined,
    mode: recurse.has("mode") ? mode : undefined,
  });
  for (const entry of recurse.size > 0 ? walk(root, args.max_depth) : []) {
    const folder = entry.stats.isSymbolicLink() ? isDirectory(entry.path) : entry.stats.isDirectory();
    if (doomed.has(entry.path) || recurse.has(folder ? "ignore_dirs" : "ignore_files")) continue;
    inspect(entry, inherited(folder ? own.mode : (args.file_mode ?? own.mode)));
  }
  const stats = entryAt(root);
  if (stats && !args.children_only) inspect({ path: root, stats }, own, true);
  const mayBePlanted = stats?.isSymbolicLink() && stats.uid !== 0 && stats.uid !== process.geteuid?.();
  if (mayBePlanted && !args.follow_symlinks && (repairs.length > 0 || doomed.size > 0)) {
    throw new ExecutionError(
      `${root} is another user's symbolic link, so the directory behind it is left alone. Name that directory, or set follow_symlinks.`,
    );
  }
  return repairs;
}

function forecast(byPath: Map<string, Dict>): string {
  let comment = "The following files will be changed:\n";
  for (const [path, changes] of byPath) {
    for (const [key, value] of changes) comment += `${path}: ${pythonStr(key)} - ${pythonStr(value)}\n`;
  }
  return comment;
}
