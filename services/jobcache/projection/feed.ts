import { type BusConnection, LogError, LogReader, type StartPoint } from "../../../libs/bus/index.ts";
import { type Clock, pause } from "../../../libs/platform/index.ts";
import { INBOX_PREFIX } from "../bus.ts";
import type { FedEntry } from "./batch.ts";
import { burstFrom, outwaitBurst } from "./burst.ts";
import type { Progress } from "./progress.ts";

export const MAX_BATCH_ENTRIES = 5000;
/** One event may be larger; it then ends its batch. */
const MAX_BATCH_BYTES = 4 * 1024 * 1024;
const LARGE_BYTES = 32 * 1024;
/** The database takes about as long over one small return as over this much of a large one. */
const BYTES_PER_ANSWER = 250;
/** Events are gathered for this long, which also keeps a commit out of the way of the small job that they are about. */
const BATCH_SPACING_MS = 20;
/** A commit costs about as much as dozens of small jobs in it, so a busy log is gathered for longer. */
const BUSY_SPACING_MS = 200;
const BUSY_FROM_ENTRIES = 8;

export interface Batch {
  readonly entries: FedEntry[];
  /** With these, all that the log held when the feed began has been given. */
  readonly endsBacklog: boolean;
}

/** The log in batches. It gathers the next batch while one is being written, and then holds the broker back. */
export class LogFeed {
  readonly #reader: LogReader;
  readonly #connection: BusConnection;
  readonly #clock: Clock;
  #entries: FedEntry[] = [];
  #bytes = 0;
  #endsBacklog = false;
  #ended: Error | undefined;
  #lastTakenAt = Number.NEGATIVE_INFINITY;
  #wakeTaker: () => void = () => undefined;
  #wakeReader: () => void = () => undefined;

  /** `progress` is for the live projection, which stands back for large jobs. */
  constructor(connection: BusConnection, from: StartPoint, signal: AbortSignal, progress?: Progress) {
    this.#connection = connection;
    this.#clock = connection.clock;
    this.#reader = new LogReader({
      connection,
      inboxPrefix: INBOX_PREFIX,
      from,
      onEntry: ({ sequence, time: firstTime, name, event }, { subject, payload, time }, bytes) => {
        if (bytes >= LARGE_BYTES) progress?.expectLarge(bytes, this.#clock.monotonic());
        const entry = { sequence, time, firstTime, name, event, subject, inParts: bytes > payload.length };
        const answers = burstFrom(event);
        return progress && answers > 0
          ? this.#standBack(entry, answers, progress).then(() => this.#add(entry, bytes))
          : this.#add(entry, bytes);
      },
    });
    const stop = (): void => this.stop();
    signal.addEventListener("abort", stop);
    if (signal.aborted) stop();
    void this.#reader.ended.then((cause) => {
      signal.removeEventListener("abort", stop);
      this.#ended = cause ?? new LogError("its reader was stopped");
      this.#wakeTaker();
      this.#wakeReader();
    });
    this.#reader.readBacklog().then(
      () => {
        this.#endsBacklog = true;
        this.#wakeTaker();
      },
      () => undefined,
    );
  }

  stop(cause?: Error): void {
    this.#reader.stop(cause);
  }

  /** Waits for entries, or for the end of the backlog. Rejects once the reader has ended. */
  async take(isAwaited = (): boolean => false): Promise<Batch> {
    while (this.#entries.length === 0 && !this.#endsBacklog && !this.#ended) {
      await new Promise<void>((resolve) => {
        this.#wakeTaker = resolve;
      });
    }
    await this.#gather(isAwaited);
    if (this.#ended) throw this.#ended;
    const batch = { entries: this.#entries, endsBacklog: this.#endsBacklog };
    this.#entries = [];
    this.#bytes = 0;
    this.#endsBacklog = false;
    this.#lastTakenAt = this.#clock.monotonic();
    this.#wakeReader();
    return batch;
  }

  async #gather(isAwaited: () => boolean): Promise<void> {
    const clock = this.#clock;
    const isWanted = (): boolean => this.#endsBacklog || this.#ended !== undefined || isAwaited();
    const sinceLastMs = (): number => clock.monotonic() - this.#lastTakenAt;
    // Even a full batch yields, since the embedded database would never let the event loop turn.
    await pause(clock, this.#isFull ? 0 : Math.max(BATCH_SPACING_MS - (isWanted() ? sinceLastMs() : 0), 0));
    while (
      this.#entries.length >= BUSY_FROM_ENTRIES &&
      sinceLastMs() < BUSY_SPACING_MS &&
      !this.#isFull &&
      !isWanted()
    )
      await pause(clock, BATCH_SPACING_MS);
  }

  get #isFull(): boolean {
    return this.#entries.length >= MAX_BATCH_ENTRIES || this.#bytes >= MAX_BATCH_BYTES;
  }

  async #standBack({ sequence }: FedEntry, answers: number, progress: Progress): Promise<void> {
    const isNeeded = (): boolean => progress.isAwaited || this.#ended !== undefined;
    const burst = outwaitBurst(this.#connection, sequence + answers, isNeeded);
    this.#reader.restUntil(burst);
    await burst;
    progress.expectLarge(answers * BYTES_PER_ANSWER, this.#clock.monotonic());
  }

  #add(entry: FedEntry, bytes: number): Promise<void> | void {
    if (this.#ended) return;
    this.#entries.push(entry);
    this.#bytes += bytes;
    this.#wakeTaker();
    if (!this.#isFull) return;
    return new Promise((resolve) => {
      this.#wakeReader = resolve;
    });
  }
}
