import { SerialQueue } from "../../../libs/async/index.ts";
import { subjects } from "../../../libs/protocol/index.ts";
import { KEEP_MS } from "../ledger/files.ts";
import type { Term } from "../term.ts";
import { mayPurge, purge } from "./purge.ts";

const ENTRIES_BETWEEN_CHECKPOINTS = 2000;
/** A carried job is followed from the history after a restart, so only an old one is carried. */
const ENTRIES_UNTIL_CARRIED = 10_000;

interface Written {
  readonly sequence: number;
  readonly asOf: number;
  readonly carried: ReadonlySet<string>;
  /** On the monotonic clock. */
  readonly at: number;
}

/**
 * Writes the checkpoints, and says how far they let the log be trimmed. After a power loss, a purge may hold while
 * the checkpoint before it is lost. So a trim rests on one that the broker has synced, and that one is kept.
 */
export class Checkpoints {
  readonly #term: Term;
  readonly #writes = new SerialQueue();
  /** The one that trimming rests on, if any, and all later ones. */
  #kept: Written[];
  #relied: Written | undefined;

  constructor(term: Term) {
    this.#term = term;
    const { checkpointSequence: asOf } = term.followed;
    // The one that this term started from lies after `asOf`, and may be as good as new.
    this.#kept = [{ sequence: asOf, asOf, carried: this.#carriedJids(), at: term.clock.monotonic() }];
  }

  #carriedJids(): Set<string> {
    return new Set(this.#term.state.jobs.carried.map(({ state }) => state.published.jid));
  }

  /** Keeps a master's start short. */
  async writeIfDue(): Promise<void> {
    const { followed, state } = this.#term;
    const { position } = followed.reader;
    if (position - followed.checkpointSequence <= ENTRIES_BETWEEN_CHECKPOINTS) return;
    // The larger a checkpoint, the rarer.
    const { accepted, reactions, keyedJobs } = state;
    const due = Math.max(
      10 * accepted.size,
      4 * (reactions.waitingCount + reactions.owed.size),
      keyedJobs.list().length,
    );
    if (position - followed.checkpointSequence <= due) return;
    state.jobs.carryBefore(position - Math.max(ENTRIES_UNTIL_CARRIED, due));
    await this.#writes.run(() => this.#write());
    await this.#relyOn(this.#lastSynced());
  }

  /**
   * Gives the sequence, up to `wanted`, before which events may go now. A log that is `pressed` for room can't wait
   * for a sync. Nor need one that `isBrief`, keeping events for less time than a sync takes, unless a job is at stake.
   */
  async cover(wanted: number, { pressed, isBrief }: { pressed: boolean; isBrief: boolean }): Promise<number> {
    const { state, config } = this.#term;
    state.jobs.carryBefore(wanted);
    const atStake = state.jobs.carried.length > 0 || this.#kept.some(({ carried }) => carried.size > 0);
    const waits = config.lastGood.settings.event_log_replicas === 1 && !pressed && (atStake || !isBrief);
    const isOneRipening = waits && this.#lastSynced() !== this.#kept.at(-1) && this.#kept.length > 1;
    if (!isOneRipening && this.#reachOf(this.#kept.at(-1)) < wanted)
      await this.#writes.run(() => this.#write());
    await this.#relyOn(waits ? this.#lastSynced() : this.#kept.at(-1));
    return Math.min(wanted, this.#reachOf(this.#relied));
  }

  /** A master that starts from that checkpoint needs nothing before this sequence. */
  #reachOf(checkpoint: Written | undefined): number {
    if (!checkpoint) return 0;
    return this.#term.state.jobs.carried
      .filter(({ state }) => !checkpoint.carried.has(state.published.jid))
      .reduce((lowest, { state }) => Math.min(lowest, state.sequence), checkpoint.asOf + 1);
  }

  #lastSynced(): Written | undefined {
    const now = this.#term.clock.monotonic();
    return this.#kept.findLast(({ at }) => now - at > KEEP_MS);
  }

  async #relyOn(checkpoint: Written | undefined): Promise<void> {
    if (!checkpoint || checkpoint === this.#relied) return;
    this.#relied = checkpoint;
    this.#kept = this.#kept.slice(this.#kept.indexOf(checkpoint));
    if (await mayPurge(this.#term)) await purge(this.#term, subjects.checkpoint, checkpoint.sequence);
  }

  async #write(): Promise<void> {
    const { followed, state, writer, clock } = this.#term;
    const asOf = followed.reader.position;
    const carried = this.#carriedJids();
    const firstPart = followed.neededParts.firstHeadless(clock.monotonic());
    const sequence = await writer.write(subjects.checkpoint, {
      type: "checkpoint",
      asOf,
      jobsFrom: Math.min(state.jobs.oldestUncarriedSequence ?? asOf + 1, firstPart),
      presence: Array.from(state.presence.minions).filter(([minion]) => state.accepted.has(minion)),
      kills: state.kills.list(),
      keyedJobs: state.keyedJobs.list(),
      jobs: state.jobs.snapshot(),
      shelves: [...state.jobs.shelves],
      reactions: state.reactions.snapshot(),
    });
    followed.checkpointSequence = asOf;
    this.#kept.push({ sequence, asOf, carried, at: clock.monotonic() });
  }
}
