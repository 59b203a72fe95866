import { createHmac, timingSafeEqual } from "node:crypto";
import {
  type Grant,
  inSight,
  namesFunction,
  permitsRunner,
  permittingGrants,
  type Rules,
} from "../../../libs/access/index.ts";
import { isJid } from "../../../libs/client/look-up.ts";
import type { Attempt, Call, Principal, TargetRequest, Ticket, User } from "../../../libs/protocol/index.ts";
import { isLiteralGlob, pythonStr } from "../../../libs/python/index.ts";
import type { CompiledTarget, TargetTerm } from "../../../libs/targeting/index.ts";
import { policyOf } from "../policy/index.ts";
import { candidatesFor } from "../targets/roster.ts";
import type { Term } from "../term.ts";
import { standingOf } from "./history.ts";
import { blacklisted, deny } from "./refusals.ts";
import { oneCovers, rulesOf, viewOf } from "./scope.ts";

/** Who may publish, cancel and retry which job. */

const FIND_JOB = "saltutil.find_job";
const READ_PILLAR: Call = { fun: "pillar.items", args: [], kwargs: new Map() };

export const targetText = ({ expr }: TargetRequest): string => [expr].flat().join(",");

/**
 * Every publication passes here, whoever makes it and however. It refuses what needs no roster to judge, and gives
 * the check that the minions which the target selects must then pass.
 */
export async function screenJob(
  term: Term,
  caller: Principal,
  request: { readonly calls: readonly Call[]; readonly target: TargetRequest },
  target: CompiledTarget,
): Promise<(roster: readonly string[]) => Promise<void>> {
  const { calls } = request;
  const attempt = { action: calls.map(({ fun }) => fun).join(","), subject: targetText(request.target) };
  const policy = policyOf(term.config.current());
  if (policy.barsUser(caller.name)) throw blacklisted(`The user "${caller.name}"`, attempt);
  const barred = calls.find(({ fun }) => policy.barsFunction(fun));
  if (barred) throw blacklisted(`The function ${barred.fun}`, attempt);
  if (caller.kind !== "user") return async () => undefined;

  const rules = policy.rulesOf(caller);
  const needs = calls.map((call) => ({ call, grants: permittingGrants(rules.grants, call) }));
  for (const { call, grants } of needs) {
    if (grants.length > 0 || (call.fun === FIND_JOB && rules.grants.length > 0)) continue;
    throw deny(
      caller,
      attempt,
      `run ${call.fun}${namesFunction(rules, call.fun) ? " with these arguments" : ""}`,
    );
  }
  await screenPillarTerms(term, caller, target, attempt, isPattern);
  return async (roster) => {
    for (const { call, grants } of needs) {
      if (grants.length > 0 && (await oneCovers(term, grants, roster))) continue;
      if (call.fun === FIND_JOB && (await mayFindJob(term, caller, call, roster))) continue;
      throw deny(caller, attempt, `run ${call.fun} on this target`, whyOutside(grants));
    }
  };
}

/** It names no minion, since the user may not know of those outside. */
function whyOutside(grants: readonly Grant[]): string {
  const targets = Array.from(new Set(grants.map(({ target }) => target?.expanded)));
  if (targets.length === 0)
    return "without a rule, it is only for your own minions and the jobs that you may see";
  return `one rule must cover every minion that it selects, and yours are for ${targets.join("; ")}`;
}

/** Salt's clients poll with it, so it needs no rule. But it shows a job's arguments, and which minions there are. */
async function mayFindJob(term: Term, user: User, call: Call, roster: readonly string[]): Promise<boolean> {
  const jid = jidIn(call);
  if (!isJid(jid) || !roster.every(inSight(await viewOf(term, user)))) return false;
  return (await standingOf(term, user, jid)) !== "hidden";
}

export function jidIn({ args, kwargs }: Call): string {
  return pythonStr(args[0] ?? kwargs.get("jid") ?? "");
}

/** With patterns, a few dozen targets spell out a value. */
function isPattern({ type, text }: TargetTerm): boolean {
  return type === "pillar_pcre" || !isLiteralGlob(text);
}

/** Refuses terms on a pillar that the user couldn't read outright. A nodegroup's are the admin's own. */
async function screenPillarTerms(
  term: Term,
  user: User,
  target: CompiledTarget,
  attempt: Attempt,
  isRevealing: (term: TargetTerm) => boolean,
): Promise<void> {
  const probe = target.terms.find(
    (each) => each.reads === "pillar" && each.nodegroup === undefined && isRevealing(each),
  );
  if (!probe) return;
  const grants = permittingGrants(rulesOf(term, user).grants, READ_PILLAR);
  const ids = candidatesFor(term, target).map(({ id }) => id);
  if (grants.length > 0 && (await oneCovers(term, grants, ids))) return;
  const why = "that would reveal pillar, and no rule grants pillar.items on all the minions that it tests";
  throw deny(user, attempt, `match ${probe.text}`, why);
}

/** A preview leaves no job on record, so even a guess at a whole value of pillar is refused. */
export function screenPreview(
  term: Term,
  user: User,
  request: TargetRequest,
  target: CompiledTarget,
): Promise<void> {
  return screenPillarTerms(
    term,
    user,
    target,
    { action: "preview", subject: targetText(request) },
    () => true,
  );
}

/** A user may cancel and retry their own jobs. Another's takes a rule for the runner, and rules that cover the job. */
export async function screenOrder(term: Term, user: User, rules: Rules, call: Call): Promise<void> {
  const jid = jidIn(call);
  const standing = await standingOf(term, user, jid);
  if (standing === "own") return;
  const attempt = { action: call.fun, subject: jid };
  const what = `run ${call.fun} on job ${jid}`;
  if (standing !== "covered")
    throw deny(user, attempt, what, "it is neither yours nor one that your rules cover");
  if (user.grantedRunner !== call.fun && !permitsRunner(rules, "runner", call))
    throw deny(user, attempt, what, "it is another's, and no rule under @runner or @jobs grants that");
}

/** Any master of the fleet can check it. Without it, a user could take the jid of another's job, past or future. */
export function proofOf({ authority }: Term, { via, name }: User, { jid, expiresAt }: Ticket): string {
  const claim = JSON.stringify(["ticket", via, name, jid, expiresAt]);
  return createHmac("sha256", authority.seeds.master).update(claim).digest("hex");
}

export function screenTicket(term: Term, user: User, ticket: Ticket): void {
  const [given, right] = [Buffer.from(ticket.proof ?? ""), Buffer.from(proofOf(term, user, ticket))];
  if (given.length === right.length && timingSafeEqual(given, right)) return;
  const attempt = { action: "publish", subject: ticket.jid };
  throw deny(user, attempt, `publish under the jid ${ticket.jid}`, "the master didn't give you that ticket");
}
