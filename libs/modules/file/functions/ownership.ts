import { chmod, chown, lchown } from "node:fs/promises";
import {
  action,
  ExecutionError,
  type ExecutionModule,
  either,
  INVALID,
  integer,
  optional,
  parameter,
  query,
  text,
} from "../../../execution/index.ts";
import { absolutePath, probe, probeEntry } from "../../../host/files/index.ts";
import { fileMode, findGroup, findUser, formatMode, onDisk } from "../../../host/system/index.ts";

type Account = string | number;

/** A number is an id, and text is a name. */
export const account = either(
  parameter("an id", (value) => (typeof value === "number" ? integer.convert(value) : INVALID)),
  text,
);

export const uidOf = async (user: Account) => (typeof user === "number" ? user : (await findUser(user))?.uid);
export const gidOf = async (group: Account) =>
  typeof group === "number" ? group : (await findGroup(group))?.gid;
export const userNameOf = async (uid: Account) => (await findUser(uid))?.name ?? uid;
export const groupNameOf = async (gid: Account) => (await findGroup(gid))?.name ?? gid;

/** Ids for chown(2), where -1 keeps what is there. */
export async function ownerIds(user: Account = "", group: Account = ""): Promise<[uid: number, gid: number]> {
  const uid = user === "" ? -1 : await uidOf(user);
  if (uid === undefined) throw new ExecutionError(`User does not exist: ${user}`);
  const gid = group === "" ? -1 : await gidOf(group);
  if (gid === undefined) throw new ExecutionError(`Group does not exist: ${group}`);
  return [uid, gid];
}

async function changeOwner(
  named: { path: string; user?: Account; group?: Account },
  follow: boolean,
): Promise<null> {
  const owner = await ownerIds(named.user, named.group);
  if (!(await probeEntry(named.path))) throw new ExecutionError(`${named.path}: File not found`);
  await (follow && (await probe(named.path)) ? chown : lchown)(onDisk(named.path), ...owner);
  return null;
}

const ownerParams = { path: absolutePath, user: optional(account), group: optional(account) };

export const ownershipFunctions: ExecutionModule = {
  chown: action("Changes a file's user and group.", ownerParams, (named) => changeOwner(named, true)),
  lchown: action("Changes the user and group of a link itself.", ownerParams, (named) =>
    changeOwner(named, false),
  ),
  chgrp: action("Changes a file's group.", { path: absolutePath, group: account }, (named) =>
    changeOwner(named, true),
  ),
  set_mode: action(
    "Sets a file's mode, and returns it.",
    { path: absolutePath, mode: fileMode },
    async ({ path, mode }) => {
      if (!(await probe(path))) throw new ExecutionError(`${path}: File not found`);
      await chmod(onDisk(path), mode);
      return formatMode((await probe(path))?.mode ?? mode);
    },
  ),
  user_to_uid: query(
    "Returns a user's id, or ''.",
    { user: account },
    async ({ user }) => (await uidOf(user)) ?? "",
  ),
  group_to_gid: query(
    "Returns a group's id, or ''.",
    { group: account },
    async ({ group }) => (await gidOf(group)) ?? "",
  ),
  uid_to_user: query("Returns the name for a user id, or else the id.", { uid: integer }, ({ uid }) =>
    userNameOf(uid),
  ),
  gid_to_group: query("Returns the name for a group id, or else the id.", { gid: integer }, ({ gid }) =>
    groupNameOf(gid),
  ),
};
