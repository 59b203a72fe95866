import type { Stats } from "node:fs";
import { dirname } from "node:path";
import type { StateContext, StateResult } from "../../../execution/index.ts";
import { ExecutionError } from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import {
  entryAt,
  followLinks,
  isDirectory,
  keepMinionBackup,
  makeDirectories,
  type Permissions,
  permissionChanges,
  searchable,
  setPermissions,
  writeHostFile,
} from "../../../host/files/index.ts";
import { type Content, dataOf, describeReplacement, holds } from "../../../host/sources/index.ts";
import { type Dict, dict } from "../../../python/index.ts";

export interface WantedFile {
  readonly path: string;
  /** Without it, a missing file is made empty and an existing one keeps what it holds. */
  readonly content?: Content;
  readonly permissions: Permissions;
  /** For a new file from a source, Salt reports the mode even when none was asked for. */
  readonly fromSource?: boolean;
  readonly makedirs?: boolean;
  readonly dirMode?: number;
  readonly backup?: boolean;
  readonly showChanges?: boolean;
  readonly followSymlinks?: boolean;
  /** May veto new content, by throwing, before anything has changed. */
  readonly check?: (content: Content) => Promise<void>;
}

/** Brings one regular file to its wanted state. Every state that writes a whole file ends here. */
export async function convergeFile(wanted: WantedFile, context: StateContext): Promise<StateResult> {
  const { path, content, permissions } = wanted;
  let target = path;
  let current = entryAt(path);
  if (current?.isSymbolicLink() && wanted.followSymlinks !== false) {
    target = followLinks(path);
    current = entryAt(target);
  }
  if (current?.isDirectory()) throw new ExecutionError(`Specified target ${path} is a directory`);
  if (!current) return create(wanted, target, context);

  const diff = content && (await contentChange(wanted, content, target, current));
  const before = diff && current.isSymbolicLink() ? { ...current, mode: -1 } : current;
  const changes: Dict = new Map([...dict({ diff }), ...permissionChanges(before, permissions)]);
  if (changes.size === 0)
    return unchanged(`${context.test ? "The file" : "File"} ${path} is in the correct state`);
  if (context.test) return predicted(path, changes, context);
  if (content && diff) {
    await wanted.check?.(content);
    const data = await dataOf(content);
    if (current.isFile()) await keepMinionBackup(target, wanted.backup, context);
    await write(target, data, permissions);
  } else {
    setPermissions(target, current, permissions);
  }
  return changed(context, `File ${path} updated`, changes);
}

async function contentChange(wanted: WantedFile, content: Content, target: string, current: Stats) {
  if (current.isSymbolicLink()) return "Replace symbolic link with regular file";
  if (!current.isFile()) throw new ExecutionError(`Specified target ${wanted.path} is not a regular file`);
  if (holds(target, current, content)) return undefined;
  return wanted.showChanges === false ? "<show_changes=False>" : describeReplacement(target, content);
}

async function create(wanted: WantedFile, target: string, context: StateContext): Promise<StateResult> {
  const { path, content, permissions } = wanted;
  if (context.test) return predicted(path, dict({ newfile: path }), context);
  const parent = dirname(target);
  if (!wanted.makedirs && !isDirectory(parent)) throw new ExecutionError("Parent directory not present");
  const data = await dataOf(content ?? Buffer.alloc(0));
  if (content) await wanted.check?.(content);
  makeDirectories(parent, { ...permissions, mode: wanted.dirMode ?? searchable(permissions.mode) });
  await write(target, data, permissions);

  // Salt reports what differs from a private file of the minion's own.
  const blank = { uid: process.geteuid?.() ?? 0, gid: process.getegid?.() ?? 0, mode: 0o600 };
  const mode = permissions.mode ?? (wanted.fromSource ? (entryAt(target)?.mode ?? 0) & 0o7777 : undefined);
  const creation = content ? dict({ diff: "New file" }) : dict({ new: `file ${path} created` });
  const changes = new Map([...creation, ...permissionChanges(blank, { ...permissions, mode })]);
  return changed(context, content ? `File ${path} updated` : "Empty file", changes);
}

function write(target: string, data: Buffer | AsyncIterable<Buffer>, { user, group, mode }: Permissions) {
  return writeHostFile(target, data, { uid: user?.id, gid: group?.id, mode, followSymlinks: false });
}

function predicted(path: string, changes: Dict, context: StateContext): StateResult {
  const note = "Note: No changes made, actual changes may\nbe different due to other states.";
  return changed(context, `The file ${path} is set to be changed\n${note}`, changes);
}
