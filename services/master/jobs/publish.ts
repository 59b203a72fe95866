import { Turns } from "../../../libs/async/index.ts";
import { LogError, type StreamInfo } from "../../../libs/bus/index.ts";
import {
  isConnected,
  issuerOf,
  type Principal,
  type Published,
  type publishJob,
  type ReplyOf,
  RequestError,
  type RequestOf,
  type Ticket,
  type Verdict,
  WAITING,
} from "../../../libs/protocol/index.ts";
import { screenJob } from "../access/jobs.ts";
import { narrowed, warrantFor } from "../keys/retirement.ts";
import { HIGH_WATER } from "../room/log-room.ts";
import { candidatesFor, compileFor, resolveRoster } from "../targets/roster.ts";
import type { Term } from "../term.ts";
import { batchSizes } from "./batch-size.ts";
import { circumstancesOf, newRecollection } from "./circumstances.ts";
import { findPublication } from "./find-publication.ts";
import { idempotencyOf, keyedJob } from "./idempotency.ts";
import { defaultWindow } from "./plan/windows.ts";
import { planStep } from "./plan-step.ts";

const MAX_OPEN_JOBS = 10_000;

type Publication = ReplyOf<typeof publishJob>;

/** What only the master itself can say of a job: why it publishes it, and for a user who came which way. */
export type Provenance = Pick<Published, "cause" | "via" | "sudoUser"> & {
  /** Those that its arguments may hold. */
  readonly secrets?: Iterable<string>;
};

/** For a jid from `reserveJid` that the master has put on record, so that any master can publish under it. */
export function ownTicket(jid: string): Ticket {
  return { jid, expiresAt: Number.POSITIVE_INFINITY };
}

const turnsOfTerm = new WeakMap<Term["state"], Turns>();

/** Runs `first` unless there is a job with the ticket's jid. */
export function publishOnce(
  term: Term,
  ticket: Ticket,
  first: () => Promise<Publication>,
  findKeyed?: () => Publication | undefined,
): Promise<Publication> {
  const turns = turnsOfTerm.get(term.state) ?? new Turns();
  turnsOfTerm.set(term.state, turns);
  return turns.take(ticket.jid, async () => {
    const info = await term.followed.catchUpOnFacts().catch(refuseUnrecorded);
    const earlier = await findPublication(term, ticket.jid);
    if (earlier)
      return { sequence: earlier.sequence, undecided: earlier.published.selection?.undecided ?? [] };
    const keyed = findKeyed?.();
    if (keyed) return keyed;
    if (ticket.expiresAt < term.now() || issuerOf(ticket.jid) !== "master") {
      throw new RequestError(
        "refused",
        "The request reached the master too late, so nothing was published. Try again.",
      );
    }
    assertRoom(term, info);
    return first();
  });
}

/** Asked again with the same ticket, it gives the job that it published before. */
export function publish(
  term: Term,
  request: RequestOf<typeof publishJob>,
  caller: Principal,
  provenance: Provenance = {},
): Promise<Publication> {
  const findKeyed = (): Publication | undefined => {
    const keyed = keyedJob(term, caller, idempotencyOf(term, request));
    return keyed && { sequence: keyed.sequence, undecided: [], earlierJid: keyed.jid };
  };
  return publishOnce(term, request.ticket, () => publishFirst(term, request, caller, provenance), findKeyed);
}

async function publishFirst(
  term: Term,
  request: RequestOf<typeof publishJob>,
  caller: Principal,
  { cause, via, secrets, sudoUser = caller.sudoUser }: Provenance,
): Promise<Publication> {
  const { ticket, subset, batch, prefersMasterTimeout, idempotencyKey, ...options } = request;
  const ownTimeout = prefersMasterTimeout ? undefined : options.timeoutSeconds;
  const target = compileFor(term, request.target);
  const candidates = candidatesFor(term, target);
  const user = caller.name;
  const warrant = warrantFor(term.state, user, candidates);
  const admit = await screenJob(term, caller, request, target);
  const roster = await resolveRoster(term, target, candidates);
  await admit(roster.matched);
  const { selection } = roster;
  const minions = subset === undefined ? roster.matched : draw(term, roster.matched, subset);
  const sizes = batch && batchSizes(batch.sizes, minions.length);
  if (minions.length === 0) return { undecided: selection.undecided };
  const unknown = subset === undefined ? roster.unknown : [];
  const job = {
    ...options,
    ...(await term.secrets.conceal(ticket.jid, options.calls, minions, secrets)),
    ...narrowed(warrant, minions),
    via: caller.kind === "user" ? caller.via : via,
    cause,
    sudoUser,
    idempotency: idempotencyOf(term, request),
    timeoutSeconds:
      ownTimeout ?? defaultWindow(term.config.current().settings.timeout, minions.length, sizes),
    batch: sizes && { sizes, waitSeconds: batch.waitSeconds ?? 0, maxErrors: batch.maxErrors },
  };
  const now = term.now();
  const runs = new Map(minions.map((minion) => [minion, WAITING]));
  const recollection = newRecollection();
  // The job has no time in the log yet, so the master's own stands for it.
  recollection.times.set(now, now);
  const circumstances = circumstancesOf(term, now, recollection);
  const { step } = planStep({ published: job, publishedAt: now, runs }, circumstances);
  const event: Published = {
    type: "published",
    jid: ticket.jid,
    ...job,
    roster: [...minions, ...unknown],
    selection,
    release: step?.release,
    verdicts: [...(step?.verdicts ?? []), ...unknown.map((name) => unknownVerdict(term, name))],
  };
  const sequence = await writePublication(term, event);
  term.log.debug(
    { jid: event.jid, user, minions: minions.length },
    `Published ${event.calls.map(({ fun }) => fun).join(",")}.`,
  );
  return { sequence, undecided: selection.undecided };
}

export function writePublication(term: Term, event: Published): Promise<number> {
  return term.writer.writeFenced(event).catch(refuseUnrecorded);
}

/** Without a definite answer the job may be in the log after all, and the client asks again. */
function refuseUnrecorded(error: unknown): never {
  if (!(error instanceof LogError) || !error.isDefinite) throw error;
  throw new RequestError(
    "refused",
    `${error.message} Nothing was published, since no job runs unrecorded. See brine-run manage.doctor.`,
    { cause: error },
  );
}

/** A refusal that a later try may not meet. */
export class NoRoomError extends RequestError {
  constructor(message: string) {
    super("refused", message);
  }
}

function assertRoom(term: Term, info: StreamInfo): void {
  const fullness = term.room.measure(info);
  if (fullness >= HIGH_WATER) {
    const problem = `The event log is ${Math.floor(100 * fullness)}% full, and the rest is kept for returns`;
    const remedy = `${term.room.limit.remedy} Or lower event_log_seconds; see brine-run manage.doctor.`;
    throw new NoRoomError(`${problem}, so nothing was published. ${remedy}`);
  }
  if (term.state.jobs.open.size >= MAX_OPEN_JOBS) {
    throw new NoRoomError(
      `${MAX_OPEN_JOBS} jobs are open, so nothing was published. Wait for some, or cancel some.`,
    );
  }
}

/** A random subset, of connected minions as far as there are enough. */
function draw(term: Term, minions: readonly string[], count: number): string[] {
  return minions
    .map((minion) => ({
      minion,
      lot: term.random.fraction() + Number(!isConnected(term.state.presence.of(minion))),
    }))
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
