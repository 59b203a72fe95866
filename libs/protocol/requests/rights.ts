import type { Role } from "../events/fact-events.ts";
import { RequestError, type Right } from "./method.ts";

/** Each role has the rights of those before it. */
export const RIGHTS_OF_ROLE: Readonly<Record<Role, readonly Right[]>> = {
  "read-only": ["read", "history"],
  operator: ["read", "history", "operate"],
  admin: ["read", "history", "operate", "administer"],
};

/** On whose behalf something is done. */
export interface Principal {
  readonly kind: "minion" | "operator" | "service";
  /** A minion's id, or an operator's name. */
  readonly name: string;
  readonly rights: readonly Right[];
}

/** The name under which the master asks the jobcache. No operator can have it, because of the slash. */
export const MASTER_NAME = "/master";

/**
 * Who sent a request. The broker ties the subject to the credential, so the subject proves the name, and the
 * least role that may use it.
 */
export function principalOf(subjectRight: Right, name: string): Principal {
  if (subjectRight === "ask") return { kind: "minion", name, rights: ["ask"] };
  if (name === MASTER_NAME) return { kind: "service", name, rights: ["history"] };
  const rights = Object.values(RIGHTS_OF_ROLE).find((each) => each.includes(subjectRight)) ?? [];
  return { kind: "operator", name, rights };
}

export function lacksRight(name: string, right: Right): RequestError {
  return new RequestError(
    "refused",
    `The credential of "${name}" lacks the right to ${right}. Ask an admin for one that has it.`,
  );
}

/** The one check of rights, for a request or a runner. It throws the refusal. */
export function authorize(principal: Principal, { right }: { readonly right: Right }): void {
  if (!principal.rights.includes(right)) throw lacksRight(principal.name, right);
}
