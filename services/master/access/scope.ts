import type { Grant, Identity, Rules } from "../../../libs/access/index.ts";
import type { MasterConfig } from "../../../libs/config/index.ts";
import { RequestError, type View } from "../../../libs/protocol/index.ts";
import type { CompiledTarget } from "../../../libs/targeting/index.ts";
import { policyOf } from "../policy/index.ts";
import type { AcceptedMinion } from "../state/fleet-state.ts";
import { candidatesFor, resolveRoster } from "../targets/roster.ts";
import type { Term } from "../term.ts";

/** While an edit is broken, users may do nothing. They aren't told the fault, which may quote the file. */
export function configForUsers({ config }: Term): MasterConfig {
  try {
    return config.current();
  } catch (cause) {
    const problem =
      "The master's configuration can't be read, so nothing was done. Its log tells an admin why.";
    throw new RequestError("refused", problem, { cause });
  }
}

export function rulesOf(term: Term, identity: Identity): Rules {
  return policyOf(configForUsers(term)).rulesOf(identity);
}

/** A minion for which the rule's target is undecided is outside it. */
async function selectedBy(
  term: Term,
  target: CompiledTarget,
  minions: readonly AcceptedMinion[],
): Promise<string[]> {
  return (await resolveRoster(term, target, minions)).matched;
}

/** Whether one of the grants is for all these minions. Grants don't add up. */
export async function oneCovers(
  term: Term,
  grants: readonly Grant[],
  ids: readonly string[],
): Promise<boolean> {
  const minions = ids.flatMap((id) => term.state.accepted.get(id) ?? []);
  if (grants.some(({ target }) => !target)) return true;
  for (const { target } of grants)
    if (target && (await selectedBy(term, target, minions)).length === ids.length) return true;
  return false;
}

/** The user's rules, with each target resolved to the accepted minions that it selects now. */
export async function viewOf(term: Term, identity: Identity): Promise<View> {
  const { grants } = rulesOf(term, identity);
  if (grants.some(({ target }) => target)) await term.followed.catchUpOnFacts();
  const resolved = grants.map(async ({ calls, target }) => ({
    calls: [...calls],
    minions: target && (await selectedBy(term, target, candidatesFor(term, target))),
  }));
  return { user: identity.name, via: identity.via, grants: await Promise.all(resolved) };
}
