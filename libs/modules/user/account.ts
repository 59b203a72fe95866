import { findGroup, groupIdsOf, type User } from "../../host/system/index.ts";
import { type Dict, dict } from "../../python/index.ts";

export const GECOS_FIELDS = ["fullname", "roomnumber", "workphone", "homephone", "other"] as const;

export function gecosOf(user: User | undefined): string[] {
  const parts = user?.gecos.split(",") ?? [];
  const last = GECOS_FIELDS.length - 1;
  return GECOS_FIELDS.map((_, at) => (at < last ? (parts[at] ?? "") : parts.slice(last).join()));
}

/** The primary group too. */
export async function groupNamesOf(user: User): Promise<string[]> {
  const groups = await Promise.all((await groupIdsOf(user)).map((gid) => findGroup(gid)));
  return groups.flatMap((group) => (group ? [group.name] : [])).sort();
}

/** What Salt's `user.info` gives. */
export function userInfo(user: User, groups: string[]): Dict {
  const { gid, home, name, passwd, shell, uid } = user;
  const gecos = gecosOf(user);
  const details = Object.fromEntries(GECOS_FIELDS.map((field, at) => [field, gecos[at]]));
  return dict({ gid, groups, home, name, passwd, shell, uid, ...details });
}

/** For a state's changes, which never show a hash that the passwd file may hold. */
export async function describeUser(user: User): Promise<Dict> {
  return userInfo({ ...user, passwd: "x" }, await groupNamesOf(user));
}
