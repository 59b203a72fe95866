import { sourceOfRules } from "../../../libs/access/index.ts";
import { type Attempt, Denial, type User } from "../../../libs/protocol/index.ts";

/** `what` completes "may not", and `why` names the right that is missing. */
export function deny(
  user: User,
  attempt: Attempt,
  what: string,
  why = `no rule in ${sourceOfRules(user)} grants it`,
): Denial {
  return new Denial(
    `"${user.name}" may not ${what}: ${why}. The runner access.rights shows what you may do.`,
    attempt,
  );
}

export function blacklisted(what: string, attempt?: Attempt): Denial {
  return new Denial(`${what} is in the master's publisher_acl_blacklist, so nothing was done.`, attempt);
}
