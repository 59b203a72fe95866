import { Turns } from "../../../libs/async/index.ts";
import { LogError, type Route, route, type StreamInfo } from "../../../libs/bus/index.ts";
import {
  cancelJob,
  isConnected,
  isOpen,
  issuerOf,
  locateJob,
  nextJid,
  type Published,
  publishJob,
  type ReplyOf,
  RequestError,
  type RequestOf,
  resolveTarget,
  TICKET_LIFE_MS,
  takeTicket,
  type Verdict,
  WAITING,
} from "../../../libs/protocol/index.ts";
import { candidatesFor, compileFor, resolveRoster } from "../targets/roster.ts";
import type { Term } from "../term.ts";
import { brokerDiskProblem } from "../upkeep/broker-disk.ts";
import { fullness, HIGH_WATER } from "../upkeep/stream.ts";
import { batchSizes } from "./batch-size.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { planStep } from "./plan-step.ts";
import { circumstancesOf, type Supervisor } from "./supervisor.ts";

const MAX_OPEN_JOBS = 10_000;
const MORE_ROOM =
  "Free disk space on the broker, raise event_log_max_bytes or lower event_log_seconds; see brine-run manage.doctor.";

export function jobRoutes(term: Term, supervisor: Supervisor, dispatcher: Dispatcher): Route[] {
  const { state, followed, writer } = term;
  const turns = new Turns();
  let lastJid = state.jobs.lastJid;
  return [
    route(takeTicket, () => {
      const problem = brokerDiskProblem(term.config.lastGood);
      if (problem)
        throw new RequestError(
          "refused",
          `${problem}. Nothing was published, since no job runs unrecorded. Free disk space there.`,
        );
      lastJid = nextJid("master", term.now(), lastJid);
      return { jid: lastJid, expiresAt: term.now() + TICKET_LIFE_MS };
    }),
    route(publishJob, (request, { name: user }) =>
      turns.take(request.ticket.jid, () => publish(term, request, user)),
    ),
    route(resolveTarget, async ({ target }) => {
      await followed.catchUp();
      return resolveRoster(term, compileFor(term, target), state.sortedMinions);
    }),
    route(locateJob, async ({ jid }) => {
      await followed.catchUp();
      return { sequence: state.jobs.get(jid)?.state.sequence };
    }),
    route(cancelJob, async ({ jid, kill }, { name: user }) => {
      await followed.catchUp();
      const job = state.jobs.get(jid);
      if (!job || job.state.isClosed) return { wasOpen: false, skipped: [], underWay: [] };
      if (job.state.cancelledBy === undefined) await writer.writeFenced({ type: "cancelled", jid, user });
      await supervisor.advance(job);
      const runs = Array.from(job.state.runs);
      const underWay = runs.filter(([, run]) => isOpen(run.outcome)).map(([minion]) => minion);
      if (kill) for (const minion of underWay) dispatcher.kill(job.state, minion, user);
      return {
        wasOpen: true,
        skipped: runs.filter(([, run]) => run.outcome === "skipped").map(([minion]) => minion),
        underWay,
      };
    }),
  ];
}

async function publish(
  term: Term,
  request: RequestOf<typeof publishJob>,
  user: string,
): Promise<ReplyOf<typeof publishJob>> {
  const { ticket, subset, batch, ...options } = request;
  const info = await term.followed.catchUp().catch(refuseUnrecorded);
  const earlier = term.state.jobs.get(ticket.jid)?.state;
  if (earlier) return { sequence: earlier.sequence, undecided: earlier.published.selection?.undecided ?? [] };
  if (ticket.expiresAt < term.now() || issuerOf(ticket.jid) !== "master") {
    throw new RequestError(
      "refused",
      "The request reached the master too late, so nothing was published. Try again.",
    );
  }
  const target = compileFor(term, request.target);
  assertRoom(term, info);
  const roster = await resolveRoster(term, target, candidatesFor(term, target));
  const { selection } = roster;
  const minions = subset === undefined ? roster.matched : draw(term, roster.matched, subset);
  const sizes = batch && batchSizes(batch.sizes, minions.length);
  if (minions.length === 0) return { undecided: selection.undecided };
  const unknown = subset === undefined ? roster.unknown : [];
  const job = {
    ...options,
    batch: sizes && { sizes, waitSeconds: batch.waitSeconds ?? 0, maxErrors: batch.maxErrors },
  };
  const now = term.now();
  const runs = new Map(minions.map((minion) => [minion, WAITING]));
  const { step } = planStep({ published: job, publishedAt: now, runs }, circumstancesOf(term, now));
  const event: Published = {
    type: "published",
    jid: ticket.jid,
    user,
    ...job,
    roster: [...minions, ...unknown],
    selection,
    release: step?.release,
    verdicts: [...(step?.verdicts ?? []), ...unknown.map((name) => unknownVerdict(term, name))],
  };
  const sequence = await term.writer.writeFenced(event).catch((error: unknown) => {
    // Without a definite answer the job may be in the log after all, and the client asks again.
    if (error instanceof LogError && error.isDefinite) refuseUnrecorded(error);
    throw error;
  });
  term.log.debug(
    { jid: event.jid, user, minions: minions.length },
    `Published ${event.calls.map(({ fun }) => fun).join(",")}.`,
  );
  return { sequence, undecided: selection.undecided };
}

function refuseUnrecorded(error: unknown): never {
  if (!(error instanceof LogError) || !error.isDefinite) throw error;
  throw new RequestError(
    "refused",
    `${error.message} Nothing was published, since no job runs unrecorded. ${MORE_ROOM}`,
  );
}

function assertRoom(term: Term, info: StreamInfo): void {
  if (fullness(info) >= HIGH_WATER) {
    const problem = `The event log is ${Math.floor(100 * fullness(info))}% full, and the rest is kept for returns`;
    throw new RequestError("refused", `${problem}, so nothing was published. ${MORE_ROOM}`);
  }
  if (term.state.jobs.open.size >= MAX_OPEN_JOBS) {
    throw new RequestError(
      "refused",
      `${MAX_OPEN_JOBS} jobs are open, so nothing was published. Wait for some, or cancel some.`,
    );
  }
}

/** A random subset, of connected minions as far as there are enough. */
function draw(term: Term, minions: readonly string[], count: number): string[] {
  return minions
    .map((minion) => ({ minion, lot: Math.random() + Number(!isConnected(term.state.presence.of(minion))) }))
    .sort((a, b) => a.lot - b.lot)
    .slice(0, count)
    .map(({ minion }) => minion)
    .sort();
}

function unknownVerdict(term: Term, name: string): Verdict {
  const state = term.state.keys.get(name)?.record.state;
  const reason = state
    ? `named in the target, but its key is ${state}`
    : "named in the target, but no key has that id";
  return { outcome: "unknown_minion", reason, minions: [name] };
}
