import type { Authorship } from "../events/audit-events.ts";
import type { Role } from "../events/fact-events.ts";
import type { Via } from "../events/job-events.ts";
import { type Family, inboxOf } from "../subjects.ts";
import { RequestError, type Right } from "./method.ts";

/** Each role has the rights of those before it. A restricted one has only what its rules grant. */
export const RIGHTS_OF_ROLE: Readonly<Record<Role, readonly Right[]>> = {
  restricted: [],
  "read-only": ["read", "history"],
  operator: ["read", "history", "operate"],
  admin: ["read", "history", "operate", "administer"],
};

interface Named {
  /** A minion's id, or an operator's or a user's name. */
  readonly name: string;
  readonly rights: readonly Right[];
  /** The reactor files that led to this request, so that a loop through its events is seen. */
  readonly chain?: string[] | undefined;
  /** Who ran the command through sudo. It is the client's own word, so it grants nothing. */
  readonly sudoUser?: string | undefined;
}

/** Someone who may do only what the master's access rules grant: a restricted credential, a login or a token. */
export interface User extends Named {
  readonly kind: "user";
  /** Users of one name who came by different ways are different users. */
  readonly via: Via;
  readonly groups: readonly string[];
  /** The id of the session or token that the request came with. */
  readonly tokenId?: string;
  /** Set while a runner that a rule grants makes its requests. `rights` are then that runner's. */
  readonly grantedRunner?: string;
}

/** On whose behalf something is done. */
export type Principal = User | (Named & { readonly kind: "minion" | "operator" | "service" });

export function authorshipOf(principal: Principal): Authorship {
  const via = principal.kind === "user" ? principal.via : undefined;
  return { by: principal.name, author: { via, sudoUser: principal.sudoUser } };
}

/** The names of services. No operator or minion can have one, because of the slash. */
export const MASTER_NAME = "/master";
export const API_NAME = "/api";

/** The rights of the least role that has this one. */
export function rightsUpTo(right: Right | Family): readonly Right[] {
  return Object.values(RIGHTS_OF_ROLE).find((each) => each.some((held) => held === right)) ?? [];
}

/**
 * Who sent a request. The broker ties the subject to the credential, so the subject proves the name, and the
 * least role that may use it.
 */
export function principalOf(family: Family, name: string): Principal {
  if (family === "restricted") return { kind: "user", name, rights: [], via: "restricted", groups: [] };
  if (family === "ask" && name === API_NAME) return { kind: "service", name, rights: ["login"] };
  if (family === "ask") return { kind: "minion", name, rights: ["ask"] };
  if (name === MASTER_NAME) return { kind: "service", name, rights: ["history"] };
  return { kind: "operator", name, rights: rightsUpTo(family) };
}

/** Where an operator or a service gets its replies. Operators can hear each other's, but no service's. */
export function inboxOfCaller(name: string): string {
  return name.startsWith("/") ? inboxOf("service", name.slice(1)) : inboxOf("operator", name);
}

/** What someone tried to do, such as `cmd.run`, and what on, such as a target or a jid. It holds no argument. */
export interface Attempt {
  readonly action: string;
  readonly subject?: string | undefined;
}

/** A refusal for want of a right. */
export class Denial extends RequestError {
  readonly attempt: Attempt | undefined;

  constructor(message: string, attempt?: Attempt, code: "denied" | "refused" = "denied") {
    super(code, message);
    this.attempt = attempt;
  }
}

export function lacksRight(name: string, right: Right): RequestError {
  const remedy = right === "login" ? "Only the API's has it." : "Ask an admin for one that has it.";
  const verb = right === "login" ? "log users in, or act for them" : right;
  return new Denial(
    `The credential of "${name}" lacks the right to ${verb}. ${remedy}`,
    undefined,
    "refused",
  );
}

/** Checks the right that a request or a runner needs of a role. It throws the refusal. */
export function authorize(principal: Principal, { right }: { readonly right: Right }): void {
  if (!principal.rights.includes(right)) throw lacksRight(principal.name, right);
}
