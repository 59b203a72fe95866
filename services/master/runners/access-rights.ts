import { type Identity, rulesForRunner, sourceOfRules } from "../../../libs/access/index.ts";
import type { CallRule, Principal, Role } from "../../../libs/protocol/index.ts";
import { type Dict, dict, type Value } from "../../../libs/python/index.ts";
import { deny } from "../access/refusals.ts";
import { rulesOf, viewOf } from "../access/scope.ts";
import { roleOf } from "../keys/roles.ts";
import { policyOf } from "../policy/index.ts";
import type { Term } from "../term.ts";
import type { Answer } from "./runner.ts";

const MAY: Record<Exclude<Role, "restricted">, string> = {
  "read-only": "read jobs, history, grains, keys and events",
  operator: "run any function on any minion, and read everything, pillar included",
  admin: "all that an operator may, and change keys, credentials and tokens",
};

/** A pattern and its limits, written like a call. */
function callText({ fun, args, kwargs }: CallRule): string {
  const limit = (pattern: string | null): string => (pattern === null ? "ANY" : `'${pattern}'`);
  return [fun, ...args.map(limit), ...Array.from(kwargs, ([name, each]) => `${name}=${limit(each)}`)].join(
    " ",
  );
}

async function describeUser(term: Term, identity: Identity): Promise<Record<string, Value>> {
  const { grantOf, RUNNERS } = await import("../../../libs/runners/index.ts");
  const rules = rulesOf(term, identity);
  const view = await viewOf(term, identity);
  const functions = rules.grants.map(
    ({ target, calls }, at): Dict =>
      dict({
        target: target?.expanded ?? "*",
        minions: view.grants[at]?.minions ?? "all",
        may_run: calls.map(callText),
      }),
  );
  const runners = Array.from(RUNNERS.keys()).flatMap((fun) => {
    const grant = grantOf(fun);
    if (grant !== "runner" && grant !== "wheel" && grant !== "job") return [];
    return rulesForRunner(rules, grant === "wheel" ? grant : "runner", fun).map(callText);
  });
  return {
    rules_from: sourceOfRules(identity),
    ...(identity.groups.length > 0 && { groups: [...identity.groups] }),
    functions,
    runners: Array.from(new Set(runners)).sort(),
    ...(rules.warnings.length > 0 && { without_effect: [...rules.warnings] }),
  };
}

type Asked = Parameters<Answer<"access.rights">>[0];

function identityAsked({ user, eauth, groups }: Asked, caller: Principal): Identity {
  const name = user ?? caller.name;
  if (caller.kind !== "user")
    return { name, via: eauth ?? "restricted", groups: groups?.flatMap((each) => each.split(",")) ?? [] };
  if (name === caller.name && (eauth ?? caller.via) === caller.via && !groups) return caller;
  throw deny(
    caller,
    { action: "access.rights", subject: name },
    "read another's rights",
    "that takes a role",
  );
}

export const accessRights: Answer<"access.rights"> = async (named, term) => {
  const identity = identityAsked(named, term.caller);
  const policy = policyOf(term.config.current());
  const role = identity.via === "restricted" ? roleOf(term, identity.name) : undefined;
  const rights = role && role !== "restricted" ? { may: MAY[role] } : await describeUser(term, identity);
  return {
    value: dict({
      user: identity.name,
      role,
      ...rights,
      ...(policy.barsUser(identity.name) && { blacklisted: true }),
      ...(policy.blacklistedFunctions.length > 0 && {
        blacklisted_functions: [...policy.blacklistedFunctions],
      }),
    }),
  };
};
