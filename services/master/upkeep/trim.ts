import * as v from "valibot";
import { callApi, LogReader } from "../../../libs/bus/index.ts";
import {
  decode,
  everySubjectOf,
  families,
  nameIn,
  type ProjectionStatus,
  projectionStatusSchema,
  STREAM,
  subjectOf,
  subjects,
  validate,
} from "../../../libs/protocol/index.ts";
import { leadingEvent } from "../election.ts";
import { MASTER_INBOX } from "../state/followed-log.ts";
import { repeat, type Term } from "../term.ts";
import { discoverBrokers } from "./reconcile.ts";
import { ensureStream } from "./stream.ts";

const ENTRIES_BETWEEN_CHECKPOINTS = 10_000;
const HISTORY = [
  subjects.job,
  subjects.presence,
  ...(["run", "return", "part"] as const).map(everySubjectOf),
];
/** A large event's parts lie a little before it. */
const PARTS_MARGIN = 1000;
const TIDIED_PER_ROUND = 500;

export function askProjection(term: Term): Promise<ProjectionStatus | undefined> {
  return term.connection
    .request(subjects.projection, "", { timeout: 3000 })
    .then(({ data }) => validate(projectionStatusSchema, decode(data)))
    .catch(() => undefined);
}

function retentionMs(term: Term): number {
  const { event_log_seconds, keep_jobs_seconds } = term.config.lastGood.settings;
  return 1000 * Math.min(event_log_seconds, keep_jobs_seconds || Number.POSITIVE_INFINITY);
}

/**
 * A clustered nats-server 2.9.10 that restarts replays each purge without its filter and its bound, and so
 * drops the whole log up to then, keys included.
 */
async function mayPurge(term: Term): Promise<boolean> {
  if (term.connection.info?.cluster === undefined) return true;
  const brokers = await discoverBrokers(term, 1000);
  return brokers.length > 0 && !brokers.some(({ ver }) => /^2\.\d\./.test(ver));
}

const NOT_TRIMMED =
  "The log is not being trimmed: in a cluster, a nats-server before 2.10 can lose all of a trimmed log when " +
  "it restarts. Upgrade the brokers before the log is full; brine-run manage.doctor shows how full it is.";

/** Keeps the log short to store and quick to load. */
export function keepLogTrimmed(term: Term, onRound: () => void): void {
  let trimmedBefore = 0;
  let nextTrimAt = 0;
  let config = term.config.lastGood;
  repeat(term, 2000, "Writing a checkpoint", async () => {
    const { followed, state } = term;
    state.jobs.forgetSettled(followed.clock);
    const due = Math.max(ENTRIES_BETWEEN_CHECKPOINTS, 10 * state.accepted.size);
    if (followed.reader.position - followed.checkpointSequence > due) await writeCheckpoint(term);
  });
  repeat(term, 2000, "Trimming the log", async () => {
    term.config.refresh();
    if (config !== term.config.lastGood) {
      // An operator whose log is full changes its limits, and shouldn't have to wait.
      config = term.config.lastGood;
      nextTrimAt = 0;
      await ensureStream(term.connection, term);
    }
    if (term.now() < nextTrimAt) return;
    nextTrimAt = term.now() + Math.min(retentionMs(term) / 4, 600_000);
    const before = await trimPoint(term);
    if (before === undefined) return onRound();
    if (!(await mayPurge(term))) return term.log.warn(NOT_TRIMMED);
    if (before > trimmedBefore) await trimHistory(term, before);
    trimmedBefore = before;
    await tidyFacts(term, before);
    onRound();
  });
}

async function writeCheckpoint(term: Term): Promise<void> {
  const { followed, state, writer } = term;
  const asOf = followed.reader.position;
  const presence = Array.from(state.presence.minions).filter(([minion]) => state.accepted.has(minion));
  const jobsFrom = state.jobs.oldestSequence ?? asOf + 1;
  const sequence = await writer.write(subjects.checkpoint, {
    type: "checkpoint",
    asOf,
    jobsFrom,
    presence,
    kills: state.kills.list(),
  });
  followed.checkpointSequence = asOf;
  if (await mayPurge(term)) await purge(term, subjects.checkpoint, sequence);
}

/** The first sequence to keep: nothing goes that is young, not yet projected, or part of an open job. */
async function trimPoint(term: Term): Promise<number | undefined> {
  const projection = await askProjection(term);
  if (!projection || projection.sequence === 0) return undefined;
  const firstYoung = await firstSequenceSince(
    term,
    Math.min(term.now() - retentionMs(term), projection.time),
  );
  const open = Array.from(term.state.jobs.open, (job) => job.state.sequence);
  // The cursor's own entry stays, so that the jobcache can verify it.
  const before = open.reduce((a, b) => Math.min(a, b), Math.min(firstYoung, projection.sequence));
  const oldest = await firstSequenceSince(term, 0, subjects.job);
  const hasHistory = oldest < before || (await firstSequenceSince(term, 0, subjects.presence)) < before;
  return hasHistory || term.followed.untidySubjects.size > 0 ? before : undefined;
}

async function firstSequenceSince(term: Term, time: number, filter?: string): Promise<number> {
  let first = term.followed.reader.position + 1;
  const reader: LogReader = new LogReader({
    connection: term.connection,
    inboxPrefix: MASTER_INBOX,
    from: time > 0 ? { time } : { sequence: 1 },
    filter,
    skips({ sequence }) {
      first = sequence;
      reader.stop();
      return true;
    },
    onEntry: () => undefined,
  });
  await reader.readBacklog().catch(() => undefined);
  reader.stop();
  const failure = await reader.ended;
  if (failure) throw failure;
  return first;
}

async function trimHistory(term: Term, before: number): Promise<void> {
  // Presence must outlive its events, and the compare-and-set needs a last message on its subject.
  if (term.followed.checkpointSequence < before) await writeCheckpoint(term);
  await term.writer.writeFenced(leadingEvent(term.epoch, term.clock));
  // Jobs go first, so that no job is ever in the log without its returns.
  for (const filter of HISTORY) await purge(term, filter, before);
  await purge(term, subjects.masterPart, before - PARTS_MARGIN);
  term.log.debug(`Trimmed the log before sequence ${before}.`);
}

/** Drops old grains and mine events that later ones replaced, or whose key is gone. Key events are few, and stay. */
async function tidyFacts(term: Term, before: number): Promise<void> {
  const { untidySubjects } = term.followed;
  for (const [minion, { record, sequence }] of term.state.keys) {
    if (record.state === "accepted" || sequence >= before || tidiedKeys.has(record)) continue;
    tidiedKeys.add(record);
    untidySubjects.add(subjectOf("grains", minion)).add(subjectOf("mine", minion));
  }
  for (const subject of Array.from(untidySubjects).slice(
    0,
    Math.max(TIDIED_PER_ROUND, term.state.accepted.size / 10),
  )) {
    untidySubjects.delete(subject);
    const isGrains = subject.startsWith(families.grains);
    if (!isGrains && !subject.startsWith(families.mine)) continue;
    const minion = term.state.accepted.get(nameIn(subject));
    const current = (isGrains ? minion?.grainsSequence : minion?.mineSequence) ?? before;
    await purge(term, subject, Math.min(current, before));
    if (current > before) untidySubjects.add(subject);
  }
}

const tidiedKeys = new WeakSet<object>();

async function purge(
  { connection }: Pick<Term, "connection">,
  filter: string,
  before: number,
): Promise<void> {
  // To the broker, a sequence of 0 or 1 means no bound at all.
  if (before > 1)
    await callApi(connection, `STREAM.PURGE.${STREAM}`, { filter, seq: before }, v.object({}), 60_000);
}
