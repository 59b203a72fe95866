import { LogReader, readStreamInfo } from "../../../libs/bus/index.ts";
import {
  decode,
  everySubjectOf,
  families,
  nameIn,
  type ProjectionStatus,
  projectionStatusSchema,
  subjectOf,
  subjects,
  validate,
} from "../../../libs/protocol/index.ts";
import { KEEP_MS } from "../ledger/files.ts";
import { HIGH_WATER } from "../room/log-room.ts";
import { MASTER_INBOX } from "../state/followed-log.ts";
import { leadingEvent } from "../state/leading-event.ts";
import { repeat, type Term } from "../term.ts";
import { Checkpoints } from "./checkpoints.ts";
import { mayPurge, purge } from "./purge.ts";
import { ensureStream } from "./stream.ts";

/** From this fullness on, a trim waits for no sync. */
const PRESSED = HIGH_WATER / 2;
const NEARLY_REFUSING = HIGH_WATER - 0.1;
const HISTORY = [
  subjects.job,
  subjects.presence,
  subjects.refusal,
  subjects.tagged,
  ...(["run", "return", "runner"] as const).map(everySubjectOf),
];
/** The parts of a large event of the master's lie a little before it. */
const PARTS_MARGIN = 1000;
const TIDIED_PER_ROUND = 500;
const TOKENS_PER_ROUND = 6000;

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

const NOT_TRIMMED =
  "The log is not being trimmed: in a cluster, a nats-server before 2.10 can lose all of a trimmed log when " +
  "it restarts. Upgrade the brokers before the log is full; brine-run manage.doctor shows how full it is.";

/** Keeps the log short to store and quick to load. */
export function keepLogTrimmed(term: Term, onRound: () => void): void {
  const checkpoints = new Checkpoints(term);
  let trimmedBefore = 0;
  let nextTrimAt = 0;
  let config = term.config.lastGood;
  repeat(term, 2000, "Writing a checkpoint", async () => {
    term.followed.forgetSettled();
    await checkpoints.writeIfDue();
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
    const projection = await askProjection(term);
    const wanted = projection && (await trimPoint(term, projection));
    if (!projection || wanted === undefined) return onRound();
    if (!(await mayPurge(term))) return term.log.warn(NOT_TRIMMED);
    const fullness = term.room.measure(await readStreamInfo(term.connection));
    const isBrief = retentionMs(term) < KEEP_MS;
    const before = await checkpoints.cover(wanted, { pressed: fullness >= PRESSED, isBrief });
    if (before > trimmedBefore) await trimHistory(term, before);
    trimmedBefore = Math.max(trimmedBefore, before);
    await trimParts(term, before, projection, fullness);
    await tidyFacts(term, before);
    await tidyTokens(term, before);
    onRound();
  });
}

/** The first sequence to keep: nothing goes that is young, not yet projected, waiting for a reactor, or on a shelf. */
async function trimPoint(term: Term, projection: ProjectionStatus): Promise<number | undefined> {
  if (projection.sequence === 0) return undefined;
  const firstYoung = await firstSequenceSince(
    term,
    Math.min(term.now() - retentionMs(term), projection.time),
  );
  // The cursor's own entry stays, so that the jobcache can verify it.
  const { reactions, jobs } = term.state;
  const firstShelved = Math.min(...jobs.shelves.map(({ from }) => from));
  const before = Math.min(firstYoung, projection.sequence, reactions.oldestSequence, firstShelved);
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
  await reader.skim();
  return first;
}

async function trimHistory(term: Term, before: number): Promise<void> {
  // The compare-and-set needs a last message on its subject.
  await term.writer.writeFenced(leadingEvent(term.epoch, term.clock));
  // Jobs go first, so that no job is ever in the log without its returns.
  for (const filter of HISTORY) await purge(term, filter, before);
  await purge(term, subjects.masterPart, before - PARTS_MARGIN);
  term.log.debug(`Trimmed the log before sequence ${before}.`);
}

/** A return may take longer to send than events are kept. Only a nearly full log makes it start again. */
async function trimParts(
  term: Term,
  before: number,
  projection: ProjectionStatus,
  fullness: number,
): Promise<void> {
  const { neededParts, clock } = term.followed;
  const sending = fullness < NEARLY_REFUSING ? neededParts.firstHeadless(clock.now()) : before;
  const unprojected = neededParts.firstUnprojected(projection.sequence);
  await purge(term, everySubjectOf("part"), Math.min(before, sending, unprojected));
}

/** Of the one event to keep, which is `fallback` if there is none; `undefined` for a subject that keeps them all. */
function currentSequenceOn(subject: string, { state }: Term, fallback: number): number | undefined {
  const name = nameIn(subject);
  if (subject.startsWith(families.grains)) return state.accepted.get(name)?.grainsSequence ?? fallback;
  if (subject.startsWith(families.mine)) return state.accepted.get(name)?.mineSequence ?? fallback;
  return subject.startsWith(families.schedule) ? state.schedule.get(name)?.sequence : undefined;
}

/** Drops old grains, mine and schedule events that later ones replaced, or whose key is gone. Key events are few, and stay. */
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
    const current = currentSequenceOn(subject, term, before);
    if (current === undefined) continue;
    await purge(term, subject, Math.min(current, before));
    if (current > before) untidySubjects.add(subject);
  }
}

/** Drops the sessions and tokens that have expired, once their events are due. */
async function tidyTokens(term: Term, before: number): Promise<void> {
  const due = Array.from(term.state.tokens).filter(
    ([, { record, sequence }]) => sequence < before && record.expiresAt < term.now(),
  );
  for (const [id] of due.slice(0, TOKENS_PER_ROUND)) {
    await purge(term, subjectOf("token", id), before);
    term.state.tokens.delete(id);
  }
}

const tidiedKeys = new WeakSet<object>();
