import { coalesced } from "../../../libs/async/index.ts";
import {
  type BusConnection,
  type Delivery,
  LogReader,
  readMessage,
  readStreamInfo,
  readWhole,
  type StreamInfo,
} from "../../../libs/bus/index.ts";
import {
  type Checkpoint,
  families,
  inboxOf,
  isJobEntry,
  type JobState,
  type LogEntry,
  subjectOf,
  subjects,
} from "../../../libs/protocol/index.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { DecodedFacts } from "./decoded-facts.ts";
import { type Applied, FleetState } from "./fleet-state.ts";
import { JobTrails } from "./job-trails.ts";
import { LogClock } from "./log-clock.ts";
import { NeededParts } from "./needed-parts.ts";

export const MASTER_INBOX = inboxOf("service", "master");

/** Job events are among them so that a master learns that it was deposed. */
const FACT_SUBJECTS = [subjects.facts, subjects.presence, subjects.job];
/** For more minions, asking the broker about each costs more than reading on. */
const FEW_MINIONS = 8;

type LogListener = (entry: LogEntry, applied: Applied, message: Delivery) => void;

/** The fleet's state, kept current from the log over one connection. */
export class FollowedLog {
  readonly state: FleetState;
  readonly reader: LogReader;
  readonly trails: JobTrails;
  readonly clock: LogClock;
  /** Subjects that hold a fact which a later one replaced, or which counts for nothing. */
  readonly untidySubjects: Set<string>;
  readonly neededParts = new NeededParts();
  checkpointSequence: number;
  listener: LogListener | undefined;
  readonly #connection: BusConnection;

  /** Resolves once all that is in the log now has been read. Callers that overlap share the work. */
  readonly catchUp: () => Promise<StreamInfo> = coalesced(() => this.reader.catchUp());

  /** As `catchUp`, for keys, operators, grains, the mine, presence and the masters' own events. */
  readonly catchUpOnFacts: () => Promise<StreamInfo> = coalesced(async () => {
    const info = await readStreamInfo(this.#connection);
    await this.reader.reachOn(FACT_SUBJECTS, endOf(info));
    return info;
  });

  /** As `catchUpOnFacts`, and for what the job's minions have said. */
  async catchUpOnJob({ runs }: JobState): Promise<void> {
    const end = endOf(await this.catchUpOnFacts());
    if (runs.size > FEW_MINIONS) return this.reader.reach(end);
    const theirs = Array.from(runs.keys()).flatMap((id) => [subjectOf("run", id), subjectOf("return", id)]);
    return this.reader.reachOn(theirs, end);
  }

  /** A reactor that has yet to read a return needs its job. */
  forgetSettled(): void {
    this.state.jobs.shelveBefore(this.state.reactions.oldestSequence);
    this.state.jobs.forgetSettled(this.clock);
  }

  /** Reads the facts, the last checkpoint and the jobs that may still matter, and nothing older. */
  static async load(connection: BusConnection, ledger: Ledger, decoded: DecodedFacts): Promise<FollowedLog> {
    const checkpoint = await readCheckpoint(connection);
    const facts = new FactTally();
    const state = new FleetState();
    if (checkpoint) {
      const reader = new LogReader({
        connection,
        inboxPrefix: MASTER_INBOX,
        from: { sequence: 1 },
        filter: subjects.facts,
        decoded,
        skips: ({ sequence }) => sequence > checkpoint.asOf,
        onEntry: ledger.guard(state.jobs, (entry, { subject }) => {
          state.apply(entry);
          facts.count(subject, entry, state);
        }),
      });
      await reader.readBacklog();
      reader.stop();
      for (const [minion, presence] of checkpoint.presence) state.presence.minions.set(minion, presence);
      for (const order of checkpoint.kills ?? []) state.kills.add(order);
      for (const job of checkpoint.keyedJobs ?? []) state.keyedJobs.add(job);
      state.jobs.restore(checkpoint.jobs ?? [], checkpoint.shelves);
      if (checkpoint.reactions) state.reactions.restore(checkpoint.reactions);
    }
    const log = new FollowedLog(connection, ledger, state, facts, checkpoint, decoded);
    await log.catchUp();
    log.clock.goLive();
    return log;
  }

  private constructor(
    connection: BusConnection,
    ledger: Ledger,
    state: FleetState,
    facts: FactTally,
    checkpoint: Checkpoint | undefined,
    decoded: DecodedFacts,
  ) {
    this.#connection = connection;
    this.state = state;
    this.trails = new JobTrails(state.jobs);
    this.clock = new LogClock(connection.clock);
    this.untidySubjects = facts.untidy;
    const asOf = checkpoint?.asOf ?? 0;
    this.checkpointSequence = asOf;
    const carried = new Set(checkpoint?.jobs?.map(({ state }) => state.published.jid));
    this.reader = new LogReader({
      connection,
      inboxPrefix: MASTER_INBOX,
      from: { sequence: Math.min(checkpoint?.jobsFrom ?? 1, asOf + 1) },
      withoutValues: true,
      decoded,
      skips: ({ subject }) => subject === subjects.checkpoint,
      onEntry: ledger.guard(state.jobs, (entry, message, _bytes, overflow) => {
        if (entry.sequence <= this.reader.position)
          throw new Error("The log has lost its tail, and must be read again.");
        this.clock.observe(entry);
        if (entry.event.type === "published") this.forgetSettled();
        if (message.subject.startsWith(`${families.part}.`))
          this.neededParts.notePart(entry.name, entry.sequence, this.clock.now());
        else if (overflow) this.neededParts.noteHead(entry.name, entry.sequence, overflow);
        if (entry.sequence <= asOf && (!isJobEntry(entry) || carried.has(entry.event.jid))) return;
        const applied = this.trails.record(entry, message, overflow, () => state.apply(entry));
        if (entry.sequence > asOf) state.reactions.apply(entry, applied.presence);
        facts.count(message.subject, entry, state);
        this.listener?.(entry, applied, message);
      }),
    });
  }
}

function endOf({ state }: StreamInfo): number {
  return state.messages > 0 ? state.last_seq : 0;
}

const FACT_PREFIX = subjects.facts.slice(0, -1);

class FactTally {
  readonly untidy = new Set<string>();
  readonly #seen = new Set<string>();

  count(subject: string, { name }: LogEntry, state: FleetState): void {
    if (!subject.startsWith(FACT_PREFIX)) return;
    if (this.#seen.has(subject) || !state.accepted.has(name)) this.untidy.add(subject);
    this.#seen.add(subject);
  }
}

async function readCheckpoint(connection: BusConnection): Promise<Checkpoint | undefined> {
  const message = await readMessage(connection, { last_by_subj: subjects.checkpoint });
  const event = message && (await readWhole(connection, message)).event;
  return event?.type === "checkpoint" ? event : undefined;
}
