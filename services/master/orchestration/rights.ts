import { declarationOf, HIGH, SINGLE } from "../../../libs/orchestration/calls.ts";
import {
  type Principal,
  type Published,
  RIGHTS_OF_ROLE,
  validate,
  viaField,
} from "../../../libs/protocol/index.ts";
import { roleOf } from "../keys/roles.ts";
import type { Term } from "../term.ts";

/** On whose behalf an orchestration's steps act. A role and rules count as they are now. */
export function principalOf(term: Term, { jid, user: name, via, orchestration }: Published): Principal {
  if (orchestration?.rights === "all")
    return { kind: "service", name, rights: RIGHTS_OF_ROLE.admin, chain: term.state.jobs.chainOf(jid) };
  if (orchestration?.rights === "role")
    return { kind: "operator", name, rights: RIGHTS_OF_ROLE[roleOf(term, name) ?? "restricted"] };
  return {
    kind: "user",
    name,
    rights: [],
    via: validate(viaField, via),
    groups: orchestration?.groups ?? [],
  };
}

/**
 * Whether it must leave the master's host alone. The master's user can read the fleet's keys, so an operator gets
 * that only for states that an admin has put in the roots.
 */
export function isConfined(term: Term, published: Published): boolean {
  const { kind, rights } = principalOf(term, published);
  const declaration = declarationOf(published.calls[0]?.fun ?? "");
  const isInline = declaration === SINGLE || declaration === HIGH;
  return kind === "user" || (isInline && !rights.includes("administer"));
}
