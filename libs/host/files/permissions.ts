import { chmodSync, constants, lchownSync, mkdirSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import type { StateContext } from "../../execution/index.ts";
import { ExecutionError, INVALID, optional, parameter } from "../../execution/index.ts";
import { stampOf } from "../../fingerprint/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { findGroup, findUser, formatMode, onDisk } from "../system/index.ts";
import { statOf } from "./paths.ts";

type Label = string | number;

const account = parameter<Label>("a name or a numeric id", (value) =>
  typeof value === "string" || (typeof value === "number" && Number.isInteger(value) && value >= 0)
    ? value
    : INVALID,
);

export const ownerParams = { user: optional(account), group: optional(account) };

export interface Account {
  readonly label: Label;
  /** Missing only in test mode, where an earlier state may be due to add the account. */
  readonly id?: number;
}

/** What is left out is left alone. */
export interface Permissions {
  readonly user?: Account;
  readonly group?: Account;
  readonly mode?: number;
}

export async function resolveOwner(
  args: { user?: Label; group?: Label },
  context: StateContext,
): Promise<Permissions> {
  const user = await resolveAccount("passwd", args.user, context);
  const group = await resolveAccount("group", args.group, context);
  const problems = [
    user && user.id === undefined && `User ${user.label} is not available`,
    group && group.id === undefined && `Group ${group.label} is not available`,
  ].filter(Boolean);
  if (problems.length > 0 && !context.test) throw new ExecutionError(problems.join(" "));
  return { user, group };
}

/** As `resolveOwner`, but the user defaults to the minion's, and the group to that user's own. */
export async function resolveFullOwner(
  args: { user?: Label; group?: Label },
  context: StateContext,
): Promise<Permissions> {
  const user = args.user ?? process.geteuid?.() ?? 0;
  const entry = await findUser(user);
  const group = args.group ?? entry?.gid ?? (args.user === undefined ? process.getegid?.() : undefined);
  const groupName = typeof group === "number" ? (await findGroup(group))?.name : undefined;
  return resolveOwner({ user: entry?.name ?? user, group: groupName ?? group }, context);
}

async function resolveAccount(
  database: "passwd" | "group",
  label: Label | undefined,
  context: StateContext,
): Promise<Account | undefined> {
  if (label === undefined || label === "") return undefined;
  if (typeof label === "number") return { label, id: label };
  // Any change to the local accounts gives a new key.
  const revision = stampOf(statOf(`/etc/${database}`));
  const key = `account ${database} ${revision} ${label}`;
  let id = context.runCache.get(key) as number | undefined;
  id ??= database === "passwd" ? (await findUser(label))?.uid : (await findGroup(label))?.gid;
  context.runCache.set(key, id);
  return { label, id: id ?? (/^\d+$/.test(label) ? Number(label) : undefined) };
}

export type Current = Pick<Stats, "uid" | "gid" | "mode"> & { isSymbolicLink?(): boolean };

/** The `user`, `group` and `mode` entries of `changes`. A symbolic link has no mode to change. */
export function permissionChanges(current: Current, { user, group, mode }: Permissions): Dict {
  const modeDiffers = mode !== undefined && mode !== (current.mode & 0o7777) && !current.isSymbolicLink?.();
  return dict({
    user: user && user.id !== current.uid ? user.label : undefined,
    group: group && group.id !== current.gid ? group.label : undefined,
    mode: modeDiffers ? formatMode(mode) : undefined,
  });
}

const [SET_UID, SET_GID] = [0o4000, 0o2000];

/**
 * The mode that a file keeps under a new owner. Its set-id bits would lend the new owner's rights to what the old one
 * wrote, so they go. Only a program that ran as root gains nothing by running as another user.
 */
export function modeUnder(current: Current, uid = current.uid, gid = current.gid): number {
  const mode = current.mode & 0o7777;
  const isFolder = (current.mode & constants.S_IFMT) === constants.S_IFDIR;
  if (isFolder || (uid === current.uid && gid === current.gid)) return mode;
  return mode & ~(current.uid === 0 && uid !== 0 ? SET_GID : SET_UID | SET_GID);
}

/** `current` describes the entry at `path` itself: no link is followed. */
export function setPermissions(path: string, current: Current, wanted: Permissions): void {
  const changes = permissionChanges(current, wanted);
  const [uid, gid] = [wanted.user?.id, wanted.group?.id];
  if (changes.has("user") || changes.has("group")) lchownSync(onDisk(path), uid ?? -1, gid ?? -1);
  if (changes.size > 0 && !current.isSymbolicLink?.())
    chmodSync(onDisk(path), wanted.mode ?? modeUnder(current, uid, gid));
}

/** Makes the directory and any missing parents, all with these permissions. */
export function makeDirectories(path: string, wanted: Permissions = {}): void {
  const found = statOf(path);
  if (found?.isDirectory()) return;
  if (found) throw new ExecutionError(`The path ${path} exists and is not a directory`);
  makeDirectories(dirname(path), wanted);
  mkdirSync(onDisk(path), { mode: wanted.mode });
  const made = statOf(path);
  if (made) setPermissions(path, made, wanted);
}

/** The mode for a directory around a file of this mode: whoever may do anything may also enter. */
export function searchable(mode: number | undefined): number | undefined {
  if (mode === undefined) return undefined;
  return [0o700, 0o070, 0o007].reduce(
    (bits, who) => (bits & who ? bits | (who & 0o111) : bits),
    mode & 0o777,
  );
}
