import { isOwnJob, permitsRunner, rulesForRunner } from "../../../libs/access/index.ts";
import { lookUp, UnknownJobError } from "../../../libs/client/look-up.ts";
import { bindArguments, InvalidArgumentsError } from "../../../libs/execution/index.ts";
import { declarationOf, FILES, RESUME } from "../../../libs/orchestration/calls.ts";
import {
  type Call,
  callSchema,
  type Orchestration,
  type Principal,
  RequestError,
  type Ticket,
} from "../../../libs/protocol/index.ts";
import { isDict, type Value } from "../../../libs/python/index.ts";
import { blacklisted, deny } from "../access/refusals.ts";
import { rulesOf } from "../access/scope.ts";
import { type Provenance, publishOnce, writePublication } from "../jobs/publish.ts";
import { warrantFor } from "../keys/retirement.ts";
import { seal, unseal } from "../own-seal.ts";
import { policyOf } from "../policy/index.ts";
import { historyOf } from "../requester.ts";
import type { Term } from "../term.ts";

const MAX_DEPTH = 5;

/**
 * Puts a call of `state.orchestrate` or its kin on record, and gives its place in the log. Whichever master leads
 * then runs it. Asked again with the same ticket, it gives the job that it started before.
 */
export async function startOrchestrationJob(
  term: Term,
  { ticket, call: asked }: { ticket: Ticket; call: Call },
  caller: Principal,
  { cause, via, secrets, sudoUser = caller.sudoUser }: Provenance = {},
): Promise<{ sequence: number }> {
  const { jid } = ticket;
  const { sequence = 0 } = await publishOnce(term, ticket, async () => {
    if (policyOf(term.config.current()).barsUser(caller.name)) throw blacklisted(`The user "${caller.name}"`);
    const resumes = declarationOf(asked.fun) === RESUME ? String(bind(asked).jid) : undefined;
    const call = resumes === undefined ? asked : await callToResume(term, resumes, caller);
    bind(call);
    const parent = cause?.kind === "step" ? term.state.jobs.get(cause.jid)?.state.published : undefined;
    const depth = parent?.orchestration ? parent.orchestration.depth + 1 : 0;
    if (depth > MAX_DEPTH)
      throw new RequestError(
        "refused",
        `Orchestrations are nested more than ${MAX_DEPTH} deep. Look for a loop.`,
      );
    const user = caller.kind === "user" ? caller : undefined;
    const sequence = await writePublication(term, {
      type: "published",
      jid,
      ...warrantFor(term.state, caller.name, []),
      via: user?.via ?? via,
      ...(await term.secrets.conceal(
        jid,
        [cause?.kind === "event" ? call : withoutPillar(call)],
        [],
        secrets,
      )),
      target: { type: "list", expr: [] },
      roster: [],
      verdicts: [],
      timeoutSeconds: 0,
      retryOf: resumes,
      cause,
      sudoUser,
      orchestration: {
        rights: rightsFor(term, caller, call),
        groups: user && [...user.groups],
        depth,
        sealedCall: seal(term, jid, "call", call),
      },
    });
    return { sequence, undecided: [] };
  });
  return { sequence };
}

function bind({ fun, args, kwargs }: Call): Record<string, unknown> {
  const declaration = declarationOf(fun);
  if (!declaration)
    throw new RequestError("bad_request", `${fun} is no orchestration. Use state.orchestrate.`);
  try {
    return bindArguments(declaration, args, kwargs).named;
  } catch (error) {
    if (!(error instanceof InvalidArgumentsError)) throw error;
    throw new RequestError("refused", `Passed invalid arguments to ${fun}: ${error.message}`);
  }
}

/** Refuses a user whom no rule grants the call. A service, such as a reactor, acts for the master's configuration. */
function rightsFor(term: Term, caller: Principal, call: Call): Orchestration["rights"] {
  if (caller.kind !== "user") return caller.kind === "service" ? "all" : "role";
  const rules = rulesOf(term, caller);
  if (!permitsRunner(rules, "runner", call)) {
    const detail = rulesForRunner(rules, "runner", call.fun).length > 0 ? " with these arguments" : "";
    throw deny(caller, { action: call.fun }, `run ${call.fun}${detail}`);
  }
  const runners = rules.runners.map(({ scope, calls }) => ({
    scope,
    calls: calls.filter(({ args, kwargs }) => typeof (args[0] ?? kwargs.get("mods")) === "string"),
  }));
  const isGrantedByName =
    declarationOf(call.fun) === FILES && permitsRunner({ ...rules, runners }, "runner", call);
  return isGrantedByName ? "all" : "rules";
}

async function callToResume(term: Term, jid: string, caller: Principal): Promise<Call> {
  const { job } = await lookUp(historyOf(term), jid, {});
  // Its pillar is its own user's secret.
  if (!job || (caller.kind === "user" && !isOwnJob({ user: caller.name, via: caller.via }, job)))
    throw new UnknownJobError(jid);
  const refuse = (problem: string) => new RequestError("refused", `Job ${jid} ${problem}`);
  if (!job.orchestration) throw refuse("is no orchestration. Use jobs.retry.");
  if (!job.closed) throw refuse("is still running. Follow it with jobs.follow, or end it with jobs.cancel.");
  if (job.runs[0]?.outcome === "succeeded") throw refuse("succeeded, so there is nothing to resume.");
  return unseal(term, jid, "call", job.orchestration.sealedCall, callSchema);
}

/** The history shows which keys the pillar had, and none of their values. A reaction's comes from an event in the log. */
function withoutPillar({ fun, args, kwargs }: Call): Call {
  const names = Object.keys(declarationOf(fun)?.params ?? {});
  const shown = (name: Value | undefined, value: Value): Value =>
    name === "pillar" && isDict(value)
      ? new Map(Array.from(value.keys(), (key) => [key, "**********"]))
      : value;
  return {
    fun,
    args: args.map((value, at) => shown(names[at], value)),
    kwargs: new Map(Array.from(kwargs, ([name, value]) => [name, shown(name, value)])),
  };
}
