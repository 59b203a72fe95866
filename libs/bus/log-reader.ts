import { pause } from "../platform/index.ts";
import {
  type DecodedEvent,
  decodeEvent,
  decodeWithoutValue,
  entryOf,
  type LogEntry,
  type Overflow,
  PART_BYTES,
  withUnshowableValue,
} from "../protocol/index.ts";
import {
  LogError,
  readMessage,
  readStreamInfo,
  resumePoint,
  type StartPoint,
  type StoredMessage,
  TOO_MANY_CONSUMERS,
} from "./jetstream.ts";
import { type Delivery, LogConsumer } from "./log-consumer.ts";
import { sha256 } from "./seal.ts";
import type { BusConnection } from "./transport.ts";

const FIRST_START_MS = 400;
const LONGEST_START_MS = 3000;
/** This many entries are read sooner than the broker could be asked about them. */
const SHORT_BACKLOG = 500;
/** A cluster that is recovering refuses too, for some seconds. */
const REFUSALS_UNTIL_FINAL = 100;

/** A number is the sequence that an idle consumer says it has reached. */
type Queued = Delivery | number | (() => void);

export interface LogReaderOptions {
  readonly connection: BusConnection;
  readonly inboxPrefix: string;
  readonly from: StartPoint;
  readonly filter?: string;
  /** Passes over a message without decoding it. */
  skips?(message: StoredMessage): boolean;
  /** Leaves returns' values undecoded, for a reader that needs only outcomes. */
  readonly withoutValues?: boolean;
  /** Gives the messages that an earlier reader has decoded, and is offered the others. */
  readonly decoded?: {
    get(message: StoredMessage): DecodedEvent | undefined;
    set(message: StoredMessage, event: DecodedEvent): void;
  };
  /**
   * Gets each entry in order, with its size, parts included, and where those are. While a promise that it
   * gives is open, the log waits. A throw ends the reader.
   */
  onEntry(entry: LogEntry, message: Delivery, bytes: number, overflow?: Overflow): Promise<void> | void;
}

/** Reads the log in order, without gaps, for as long as one connection lasts. */
export class LogReader {
  /** Resolves when the reader ends: to the cause, or to `undefined` after `stop()`. */
  readonly ended: Promise<Error | undefined>;
  /** Every entry up to this sequence has been dealt with. */
  position = 0;
  readonly #options: LogReaderOptions;
  #end: (cause: Error | undefined) => void = () => undefined;
  #stopped = false;
  #consumer: LogConsumer | undefined;
  #lastReceived: StoredMessage | undefined;
  #queue: Queued[] = [];
  #draining = false;
  #resting: Promise<void> | undefined;
  #waiters: { sequence: number; resolve(): void }[] = [];
  #markBacklogRead: () => void = () => undefined;
  readonly #backlogRead = new Promise<void>((resolve) => {
    this.#markBacklogRead = resolve;
  });

  constructor(options: LogReaderOptions) {
    this.#options = options;
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
    if ("sequence" in options.from) this.position = options.from.sequence - 1;
    void options.connection
      .closed()
      .then(() => this.stop(new LogError("the connection to the broker was lost")));
    void this.#subscribe();
  }

  stop(cause?: Error): void {
    this.#stopped = true;
    this.#consumer?.close();
    this.#end(cause);
    for (const waiter of this.#waiters.splice(0)) waiter.resolve();
  }

  /** Has the broker send nothing more until then. Reading goes on where it stopped. */
  restUntil(end: Promise<void>): void {
    this.#resting = end;
    this.#consumer?.interrupt();
  }

  /** Resolves once the reader has had nothing left to read, for the first time. */
  async readBacklog(): Promise<void> {
    await Promise.race([this.#backlogRead, this.ended]);
    const { connection, from } = this.#options;
    // In a cluster the consumer may sit on a replica that lags, and only the leader knows where the log ends.
    if (connection.info?.cluster !== undefined && "sequence" in from)
      await this.reach(await this.#lastSequence());
    await this.#assertRunning();
  }

  /** Reads until the backlog ends or `stop()` is called, and no further. */
  async skim(): Promise<void> {
    await this.readBacklog().catch(() => undefined);
    this.stop();
    const failure = await this.ended;
    if (failure) throw failure;
  }

  async #lastSequence(): Promise<number> {
    const { connection, filter } = this.#options;
    while (!this.#stopped) {
      try {
        if (filter) return (await readMessage(connection, { last_by_subj: filter }))?.sequence ?? 0;
        const { state } = await readStreamInfo(connection, 2000);
        return state.messages > 0 ? state.last_seq : 0;
      } catch (error) {
        if (!(error instanceof LogError)) throw error;
        await pause(connection.clock, 250);
      }
    }
    return 0;
  }

  /** Resolves once the entry at `sequence` has been dealt with. With a filter, it must be one that passes. */
  async reach(sequence: number): Promise<void> {
    if (this.position < sequence && !this.#stopped) {
      await new Promise<void>((resolve) => this.#waiters.push({ sequence, resolve }));
    }
    await this.#assertRunning();
  }

  /**
   * Resolves once the entries on these subjects have been dealt with, up to `sequence`. The broker is asked for the
   * next of each, which costs it no more than the backlog. The last of each could cost it the whole log.
   */
  async reachOn(filters: readonly string[], sequence: number): Promise<void> {
    while (sequence - this.position > SHORT_BACKLOG) {
      const seq = this.position + 1;
      const asked = filters.map((next_by_subj) =>
        readMessage(this.#options.connection, { seq, next_by_subj }),
      );
      // Reading on gives the same assurance, whatever becomes of the questions.
      const found = await Promise.race([Promise.all(asked).catch(() => undefined), this.reach(sequence)]);
      if (!found) break;
      const unread = found.flatMap((next) => (next && next.sequence <= sequence ? next.sequence : []));
      if (unread.length === 0) return this.#assertRunning();
      await this.reach(Math.max(...unread));
    }
    return this.reach(sequence);
  }

  async #assertRunning(): Promise<void> {
    if (this.#stopped) throw (await this.ended) ?? new LogError("its reader was stopped");
  }

  async #subscribe(): Promise<void> {
    const { connection, inboxPrefix, filter } = this.#options;
    // A cluster may place the consumer on a broker that has died, and then nothing answers.
    let timeoutMs = connection.info?.cluster === undefined ? LONGEST_START_MS : FIRST_START_MS;
    let refusals = 0;
    for (;;) {
      if (this.#resting) await this.#resting;
      if (this.#stopped || connection.isClosed()) return;
      let started = false;
      let broken = false;
      let firstWanted = 0;
      const consumer = new LogConsumer(connection, inboxPrefix, {
        onMessage: (delivery) => {
          // A replica that lags starts at its own end, which is before the start that was asked for.
          if (delivery.sequence < firstWanted) {
            if (delivery.pending === 0) this.#enqueue(this.#markBacklogRead);
            return;
          }
          this.#lastReceived = delivery;
          this.#enqueue(delivery);
        },
        onIdle: (sequence) => this.#enqueue(sequence),
        onPause: (resume) => this.#enqueue(resume),
        onBroken: () => {
          broken = true;
          if (started) void this.#subscribe();
        },
      });
      this.#consumer = consumer;
      try {
        const last = this.#lastReceived;
        const from = last ? await resumePoint(connection, last) : this.#options.from;
        if ("sequence" in from) firstWanted = from.sequence;
        if ((await consumer.start(from, filter, timeoutMs)) === 0) this.#enqueue(this.#markBacklogRead);
        started = true;
        if (!broken) return;
      } catch (error) {
        consumer.close();
        if (!(error instanceof LogError)) return this.stop(error as Error);
        if (error.errorCode === TOO_MANY_CONSUMERS) return this.stop(tooManyReaders(error));
        refusals = error.isDefinite ? refusals + 1 : 0;
        if (refusals === REFUSALS_UNTIL_FINAL) return this.stop(error);
        timeoutMs = Math.min(timeoutMs * 1.25, LONGEST_START_MS);
        await pause(connection.clock, 100);
      }
    }
  }

  #enqueue(item: Queued): void {
    this.#queue.push(item);
    if (!this.#draining) this.#drain().catch((error: Error) => this.stop(error));
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    while (this.#queue.length > 0) {
      const items = this.#queue;
      this.#queue = [];
      for (const item of items) {
        if (this.#stopped) return;
        if (typeof item === "function") {
          item();
          continue;
        }
        const before = typeof item === "number" ? item : item.sequence - 1;
        if (this.#mayHaveMissed(before)) await this.#fetchMissed(before);
        if (typeof item === "number" || this.#stopped) continue;
        // Most entries need no wait, and are dealt with as they come off the socket.
        const waiting = this.#options.skips?.(item) ? undefined : this.#handle(item);
        if (waiting) await waiting;
        this.#advanceTo(item);
      }
    }
    this.#draining = false;
  }

  #mayHaveMissed(upTo: number): boolean {
    const { filter, from } = this.#options;
    return upTo > this.position && filter === undefined && (this.position > 0 || "sequence" in from);
  }

  /** A gap in the sequences should mean trimming. It is checked, since a skipped return would be lost in silence. */
  async #fetchMissed(upTo: number): Promise<void> {
    while (this.position < upTo) {
      const stored = await readMessage(this.#options.connection, { seq: this.position + 1 });
      if (!stored || this.#stopped) return;
      const delivery = { ...stored, pending: 1 };
      if (!this.#options.skips?.(delivery)) await this.#handle(delivery);
      this.#advanceTo(delivery);
      if (delivery.sequence > (this.#lastReceived?.sequence ?? 0)) this.#lastReceived = delivery;
    }
  }

  #handle(delivery: Delivery): Promise<void> | void {
    const { subject, payload, sequence, time } = delivery;
    const { withoutValues, decoded: earlier } = this.#options;
    const head =
      earlier?.get(delivery) ?? (withoutValues ? decodeWithoutValue : decodeEvent)(subject, payload);
    earlier?.set(delivery, head);
    const bytes = payload.length + (head.overflow?.sequences.length ?? 0) * PART_BYTES;
    const deliver = (decoded: DecodedEvent): Promise<void> | void =>
      this.#options.onEntry(entryOf(sequence, time, decoded), delivery, bytes, head.overflow);
    if (!head.overflow || (head.name !== "" && withoutValues)) return deliver(head);
    return readWhole(this.#options.connection, delivery, head).then(deliver);
  }

  #advanceTo({ sequence, pending }: Delivery): void {
    this.position = sequence;
    if (pending === 0) this.#markBacklogRead();
    if (!this.#waiters.some((waiter) => waiter.sequence <= sequence)) return;
    for (const waiter of this.#waiters) if (waiter.sequence <= sequence) waiter.resolve();
    this.#waiters = this.#waiters.filter((waiter) => waiter.sequence > sequence);
  }

  /** Resolves once all that the log holds now has been dealt with; gives the log's state as of then. */
  async catchUp(timeoutMs?: number): ReturnType<typeof readStreamInfo> {
    const info = await readStreamInfo(this.#options.connection, timeoutMs);
    if (info.state.messages > 0) await this.reach(info.state.last_seq);
    return info;
  }
}

function tooManyReaders(cause: LogError): LogError {
  const remedy = "end some of the programs that read it, or raise the broker's limit on consumers";
  return new LogError(`the broker allows it no more readers; ${remedy}`, cause.errorCode, { cause });
}

type PartReader = (sequence: number) => Promise<StoredMessage | undefined>;

/** Decodes a stored message, with its parts if it has any. */
export function readWhole(
  connection: BusConnection,
  message: StoredMessage,
  head?: DecodedEvent,
): Promise<DecodedEvent> {
  return joinWhole((seq) => readMessage(connection, { seq }), message, head);
}

export async function joinWhole(
  readPart: PartReader,
  message: StoredMessage,
  head = decodeEvent(message.subject, message.payload),
): Promise<DecodedEvent> {
  if (!head.overflow) return head;
  const joined = await joinParts(readPart, head.overflow);
  if (joined) return decodeEvent(message.subject, message.payload, joined);
  return withUnshowableValue(head, "its parts are no longer whole in the log");
}

async function joinParts(readPart: PartReader, overflow: Overflow): Promise<Uint8Array | undefined> {
  const parts: Uint8Array[] = [];
  for (const seq of overflow.sequences) {
    const part = seq > 0 ? await readPart(seq) : undefined;
    if (!part) return undefined;
    parts.push(part.payload);
  }
  // The digest also keeps a minion from passing off another's parts as its own return.
  const joined = Buffer.concat(parts);
  return sha256(joined) === overflow.sha256 ? joined : undefined;
}
