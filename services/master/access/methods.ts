import { inSight, narrowGroups, narrowSelection, type Rules } from "../../../libs/access/index.ts";
import type { MethodName } from "../../../libs/bus/index.ts";
import * as protocol from "../../../libs/protocol/index.ts";
import {
  encode,
  type Method,
  type ReplyOf,
  type RequestOf,
  subjects,
  type User,
} from "../../../libs/protocol/index.ts";
import type * as minionRequests from "../../../libs/protocol/requests/minion-requests.ts";
import { dict } from "../../../libs/python/index.ts";
import { candidatesFor, compileFor, resolveRoster } from "../targets/roster.ts";
import type { Term } from "../term.ts";
import { heldStanding, isVisible } from "./history.ts";
import { proofOf, screenOrder, screenPreview, screenTicket } from "./jobs.ts";
import { deny } from "./refusals.ts";
import { admitToRunner } from "./runners.ts";
import { viewOf } from "./scope.ts";
import { presenceInSight } from "./sight.ts";

export interface Passage<Reply> {
  readonly term: Term;
  readonly user: User;
  readonly rules: Rules;
  /** Answers the request as it would an operator's. The history's methods answer with what the user may see. */
  proceed(): Promise<Reply>;
}

/**
 * What a user under access rules needs to use a method.
 * - `anyone`: nothing.
 * - `runner`: it is only for a runner that a rule grants them, and whose own right includes the method's.
 * - `{ like }`: as `runner`; and outside a runner, it takes a rule for this one, which tells them as much.
 * - `nobody`: no rule can grant it.
 * - A function judges each request, and takes out of the reply what isn't theirs.
 */
type MethodRight<Request, Reply> =
  | "anyone"
  | "runner"
  | { readonly like: string }
  | "nobody"
  | ((request: Request, passage: Passage<Reply>) => Promise<Reply>);

type Protocol = typeof protocol;
type Exported = {
  [Name in keyof Protocol]: Protocol[Name] extends Method<unknown, unknown> ? Name : never;
}[keyof Protocol];
/** A minion's requests are for minions alone, which their family says. */
type OperatorMethod = Exclude<Exported, keyof typeof minionRequests>;

/** Every method of the master and the jobcache. Runners have a table of their own, in libs/runners/grants.ts. */
const RIGHTS: { [Name in OperatorMethod]: MethodRight<RequestOf<Protocol[Name]>, ReplyOf<Protocol[Name]>> } =
  {
    askJobcacheStatus: "nobody",
    changeKeys: "runner",
    fetchSealKeys: "nobody",
    issueJoinFile: "nobody",
    issueOperator: "nobody",
    issueToken: "nobody",
    listActiveJobs: { like: "jobs.active" },
    listHighstates: "anyone",
    listJobs: { like: "jobs.list_jobs" },
    listJoinFiles: "nobody",
    listKeys: "runner",
    listMinions: "runner",
    listOperators: "nobody",
    listTokens: "nobody",
    logIn: "nobody",
    logOut: "anyone",
    lookUpJob: "anyone",
    readEpoch: "anyone",
    readLogin: "anyone",
    readOutputs: "anyone",
    readProgress: "anyone",
    readRotation: "nobody",
    revokeJoinFile: "nobody",
    revokeOperator: "nobody",
    revokeTokens: "nobody",
    sendEvent: "runner",
    sendOpenHook: "nobody",

    // These two cut their answers to the user's `sightOf`.
    lookUpRunnerRun: (_request, { proceed }) => proceed(),
    readFeed: (_request, { proceed }) => proceed(),

    // These three cut theirs to the user's rules.
    listPermittedFunctions: (_request, { proceed }) => proceed(),
    listPermittedRunners: (_request, { proceed }) => proceed(),
    surveyTarget: (_request, { proceed }) => proceed(),

    async listPresence({ minion }, { term, user, proceed }) {
      return (await presenceInSight(term, user))(minion) ? proceed() : {};
    },

    async readLiveOutput({ jid }, { term, user, proceed }) {
      return isVisible(await heldStanding(term, user, jid)) ? proceed() : {};
    },

    // Its job is judged by `screenJob`.
    async checkCall({ runner }, { term, user, rules, proceed }) {
      if (runner) await admitToRunner(term, user, rules, runner);
      return proceed();
    },

    async startRunner(call, { term, user, rules, proceed }) {
      await admitToRunner(term, user, rules, call);
      return proceed();
    },

    async listAudit(_request, { term, user, rules, proceed }) {
      // Not every runner that may read the history may read this.
      if (user.grantedRunner !== "audit.list")
        await admitToRunner(term, user, rules, { fun: "audit.list", args: [], kwargs: new Map() });
      return proceed();
    },

    async listReactions(_request, { term, user, rules, proceed }) {
      if (user.grantedRunner !== "reactor.history")
        await admitToRunner(term, user, rules, { fun: "reactor.history", args: [], kwargs: new Map() });
      return proceed();
    },

    async takeTicket(_request, { term, user, proceed }) {
      const ticket = await proceed();
      return { ...ticket, proof: proofOf(term, user, ticket) };
    },

    // Its calls and its roster are judged where every job's are, by `screenJob`.
    async publishJob({ ticket, retryOf }, { term, user, proceed }) {
      screenTicket(term, user, ticket);
      if (retryOf !== undefined)
        throw deny(
          user,
          { action: "jobs.retry", subject: retryOf },
          "mark a job as a retry",
          "use jobs.retry",
        );
      const reply = await proceed();
      if (reply.undecided.length === 0) return reply;
      return { ...reply, undecided: narrowGroups(reply.undecided, await viewOf(term, user)) };
    },

    async retryJob({ ticket, jid, also }, { term, user, rules, proceed }) {
      screenTicket(term, user, ticket);
      const kwargs = dict(Object.fromEntries(also.map((outcome) => [outcome, true])));
      await screenOrder(term, user, rules, { fun: "jobs.retry", args: [jid], kwargs });
      return proceed();
    },

    async previewRetry({ jid }, { term, user, rules, proceed }) {
      await screenOrder(term, user, rules, { fun: "jobs.retry", args: [jid], kwargs: dict() });
      return proceed();
    },

    // The call is judged where every orchestration's is, by `rightsFor`.
    async startOrchestration({ ticket }, { term, user, proceed }) {
      screenTicket(term, user, ticket);
      return proceed();
    },

    async cancelJob({ jid, kill }, { term, user, rules, proceed }) {
      await screenOrder(term, user, rules, { fun: "jobs.cancel", args: [jid], kwargs: dict({ kill }) });
      return proceed();
    },

    async resolveTarget({ target: request }, { term, user, proceed }) {
      if (user.grantedRunner !== undefined) return proceed();
      const view = await viewOf(term, user);
      await term.followed.catchUpOnFacts();
      const target = compileFor(term, request);
      await screenPreview(term, user, request, target);
      const sees = inSight(view);
      // The screen has judged the candidates alone, and a term's result shows even where it decides nothing.
      const tested = target.needsPillar ? candidatesFor(term, target) : term.state.sortedMinions;
      const theirs = tested.filter(({ id }) => sees(id));
      const { matched, unknown, selection } = await resolveRoster(term, target, theirs);
      return { matched, unknown: unknown.filter(sees), selection: narrowSelection(selection, view) };
    },

    async locateJob({ jid }, { term, user, proceed }) {
      return isVisible(await heldStanding(term, user, jid)) ? proceed() : {};
    },

    async followJob({ jid }, { term, user, proceed }) {
      const standing = await heldStanding(term, user, jid);
      const job = term.state.jobs.get(jid)?.state;
      if (!job || !isVisible(standing)) return { epoch: term.epoch, standing: "unknown" };
      const reply = await proceed();
      if (!("entries" in reply)) return reply;
      // The job's selection names every minion that the target was tried on, with each term's result.
      const start = () => ({
        subject: subjects.job,
        payload: encode({ ...job.published, selection: undefined }),
      });
      const entries = reply.entries.map((entry) =>
        entry.sequence === job.sequence ? { ...entry, content: start() } : entry,
      );
      return { ...reply, entries };
    },

    async readJobMessage({ jid, sequence }, { term, user, proceed }) {
      const standing = await heldStanding(term, user, jid);
      // The job's first event, and its parts before it, hold the selection.
      const isLater = sequence > (term.state.jobs.get(jid)?.state.sequence ?? sequence);
      return isLater && isVisible(standing) ? proceed() : {};
    },
  };

export interface DeclaredMethod {
  readonly method: Method<object, unknown>;
  readonly right: MethodRight<object, unknown>;
}

const DECLARED = new Map<string, DeclaredMethod>(
  Object.entries(protocol).flatMap(([name, method]) => {
    // The compiler can't see that the one name chose both the method and its right.
    const declared = { method, right: RIGHTS[name as OperatorMethod] } as DeclaredMethod;
    return declared.right ? [[`${declared.method.family} ${declared.method.name}`, declared] as const] : [];
  }),
);

/** `undefined` for a method that has no entry, which no user may use. */
export function declaredMethod({ family, name }: MethodName): DeclaredMethod | undefined {
  return DECLARED.get(`${family} ${name}`);
}
