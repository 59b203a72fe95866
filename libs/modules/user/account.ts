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
export async function describeUser(user: User): Promise<Dict> {
  const { gid, home, name, shell, uid } = user;
  const gecos = gecosOf(user);
  const details = Object.fromEntries(GECOS_FIELDS.map((field, at) => [field, gecos[at]]));
  return dict({ gid, groups: await groupNamesOf(user), home, name, passwd: "x", shell, uid, ...details });
}
