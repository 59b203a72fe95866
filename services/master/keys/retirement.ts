import {
  type KeyRecord,
  type OperatorRecord,
  type Published,
  RIGHTS_OF_ROLE,
} from "../../../libs/protocol/index.ts";

/**
 * A job is for the keys that its minions held, and by the right that its author held, when it was published. Each
 * record counts how often its name has lost those, and the job notes the counts. So the rule needs neither a clock
 * nor a position in the log, which a lost tail would change.
 */

export interface Standing {
  readonly keys: ReadonlyMap<string, { record: KeyRecord }>;
  readonly operators: ReadonlyMap<string, OperatorRecord>;
}

export type Warrant = Pick<Published, "user" | "via" | "retiredKeys" | "retiredCredentials">;

/** For a record whose accepted key gives way, as it takes on the given state. */
export function keyRetired(
  { retired }: KeyRecord,
  state: "accepted" | "rejected" | "deleted",
): KeyRecord["retired"] {
  return { count: (retired?.count ?? 0) + 1, how: state === "accepted" ? "replaced" : state };
}

function mayPublish({ state, role }: Pick<OperatorRecord, "state" | "role">): boolean {
  return state === "issued" && (role === "restricted" || RIGHTS_OF_ROLE[role].includes("operate"));
}

export function credentialsRetired(
  before: OperatorRecord | undefined,
  after: Pick<OperatorRecord, "state" | "role">,
): OperatorRecord["retired"] {
  const isNarrowed = after.role === "restricted" && before?.role !== "restricted";
  if (!before || !mayPublish(before) || (mayPublish(after) && !isNarrowed)) return before?.retired;
  return { count: (before.retired?.count ?? 0) + 1, how: after.state === "revoked" ? "revoked" : "demoted" };
}

/** Take it before the target is resolved, so that a key which changes meanwhile counts as retired. */
export function warrantFor(
  { keys, operators }: Standing,
  user: string,
  minions: readonly { id: string }[],
): Warrant {
  const counts = new Map<string, number>();
  for (const { id } of minions) {
    const retired = keys.get(id)?.record.retired;
    if (retired) counts.set(id, retired.count);
  }
  return {
    user,
    retiredKeys: counts.size > 0 ? counts : undefined,
    retiredCredentials: operators.get(user)?.retired?.count,
  };
}

/** Leaves out the minions that the target didn't select. */
export function narrowed(warrant: Warrant, roster: readonly string[]): Warrant {
  if (!warrant.retiredKeys) return warrant;
  const selected = new Set(roster);
  return { ...warrant, retiredKeys: new Map([...warrant.retiredKeys].filter(([id]) => selected.has(id))) };
}

/** Why the job may not be sent to the minion any more, if so. */
export function withdrawalOf(
  { keys, operators }: Standing,
  job: Warrant,
  minion: string,
): string | undefined {
  // A login or a token may have an operator's name.
  const author = job.via === undefined || job.via === "restricted" ? operators.get(job.user) : undefined;
  // A request that was on its way during the revocation notes the new count.
  if (author && (!mayPublish(author) || (author.retired?.count ?? 0) > (job.retiredCredentials ?? 0))) {
    return author.retired?.how === "demoted"
      ? `its author, ${job.user}, lost the right to publish`
      : `its author, ${job.user}, was revoked`;
  }
  const retired = keys.get(minion)?.record.retired;
  const isRetired = retired && retired.count > (job.retiredKeys?.get(minion) ?? 0);
  return isRetired ? `the minion's key was ${retired.how} after the job was published` : undefined;
}
