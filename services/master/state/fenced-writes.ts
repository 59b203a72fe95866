import { SerialQueue } from "../../../libs/async/index.ts";
import {
  append,
  type BusConnection,
  LogError,
  readMessage,
  type StoredMessage,
  WRITE_UNDER_WAY,
  WRONG_LAST_SEQUENCE,
} from "../../../libs/bus/index.ts";
import { pause } from "../../../libs/platform/index.ts";
import { encode, subjects } from "../../../libs/protocol/index.ts";
import type { FollowedLog } from "./followed-log.ts";

const MAX_ATTEMPTS = 8;
const ANSWER_WITHIN_MS = 3000;
const MAX_GROUP = 64;
const FENCE = encode({ type: "fence" });

/** Another master has written to the log since this one last did. */
export class FencedError extends LogError {
  override name = "FencedError";

  constructor() {
    super("another master has taken the lead");
  }
}

interface Write {
  readonly payload: Uint8Array;
  resolve(sequence: number): void;
  reject(error: unknown): void;
}

const isOvertaken = (error: unknown): boolean =>
  error instanceof LogError && error.errorCode === WRONG_LAST_SEQUENCE;

const isUnanswered = (error: unknown): error is LogError =>
  error instanceof LogError && !(error instanceof FencedError) && !error.isDefinite;

/** Older brokers can't test another subject than the message's, and a cluster takes one such write at a time. */
function takesGroups({ info }: BusConnection): boolean {
  const [major = 0, minor = 0] = (info?.version ?? "").split(".").map(Number);
  return info?.cluster === undefined && (major > 2 || (major === 2 && minor >= 12));
}

/**
 * Writes to the jobs' subject so that a master which has lost the lead stores nothing. A write names the subject's
 * last sequence, and so must wait for the answer to the one before. Those that may ride along with it name the last
 * sequence of the fence instead: a subject to which a master writes once it has taken the lead, before it acts.
 */
export class FencedWrites {
  readonly #connection: BusConnection;
  readonly #log: Pick<FollowedLog, "reader" | "catchUp">;
  readonly #queue = new SerialQueue();
  #lastSequence: number;
  /** Without one, each write goes alone. */
  #fence: number | undefined;
  /** The last group in the queue, until it is sent. */
  #boarding: Write[] | undefined;

  constructor(connection: BusConnection, log: Pick<FollowedLog, "reader" | "catchUp">, lastSequence: number) {
    this.#connection = connection;
    this.#log = log;
    this.#lastSequence = lastSequence;
  }

  /** Comes after this master's `leading`. Once it resolves, all that an earlier master got stored has been read. */
  async raiseFence(): Promise<void> {
    if (takesGroups(this.#connection)) await this.#queue.run(() => this.#persist(() => this.#moveFence()));
  }

  append(payload: Uint8Array, mayRide = false): Promise<number> {
    return new Promise((resolve, reject) => {
      const write = { payload, resolve, reject };
      const joined = mayRide ? this.#boarding : undefined;
      if (joined && joined.length < MAX_GROUP) return void joined.push(write);
      const group = [write];
      this.#boarding = group;
      void this.#queue.run(async () => {
        if (this.#boarding === group) this.#boarding = undefined;
        if (group.length > 1 && this.#fence !== undefined) return this.#writeGroup(group);
        for (const each of group) await this.#writeAlone(each);
      });
    });
  }

  /** Reading up to it ends a master that has lost the lead, which therefore never uses it. */
  async #moveFence(): Promise<void> {
    const fence = await append(this.#connection, subjects.fence, FENCE, { timeoutMs: ANSWER_WITHIN_MS });
    await this.#log.reader.reach(fence);
    this.#fence = fence;
  }

  /** A write whose answer was lost is repeated until its fate is known, so the next one knows what to expect. */
  async #writeAlone({ payload, resolve, reject }: Write): Promise<void> {
    try {
      this.#lastSequence = await this.#persist(() => this.#compareAndSet(payload));
      resolve(this.#lastSequence);
    } catch (error) {
      reject(error);
    }
  }

  async #compareAndSet(payload: Uint8Array): Promise<number> {
    try {
      return await this.#send(payload, false);
    } catch (error) {
      if (!isOvertaken(error)) throw error;
    }
    const last = await readMessage(this.#connection, { last_by_subj: subjects.job });
    if (last && Buffer.compare(last.payload, payload) === 0) return last.sequence;
    const fenced = new FencedError();
    this.#giveUp(fenced);
    throw fenced;
  }

  #giveUp(cause: Error): void {
    this.#fence = undefined;
    this.#log.reader.stop(cause);
  }

  #send(payload: Uint8Array, rides: boolean): Promise<number> {
    const expected = rides ? { after: this.#fence, on: subjects.fence } : { after: this.#lastSequence };
    return append(this.#connection, subjects.job, payload, { ...expected, timeoutMs: ANSWER_WITHIN_MS });
  }

  async #writeGroup(group: readonly Write[]): Promise<void> {
    const answers = await Promise.allSettled(group.map(({ payload }, at) => this.#send(payload, at > 0)));
    const stored: number[] = [];
    const doubtful = new Map<Write, unknown>();
    for (const [at, answer] of answers.entries()) {
      const write = group[at] as Write;
      if (answer.status === "fulfilled") {
        stored.push(answer.value);
        write.resolve(answer.value);
      } else if (isOvertaken(answer.reason)) doubtful.set(write, new FencedError());
      else if (isUnanswered(answer.reason)) doubtful.set(write, answer.reason);
      else write.reject(answer.reason);
    }
    try {
      if (doubtful.size > 0) await this.#clearUp(doubtful, stored);
      else await this.#goOnFrom(stored, group.length);
    } catch (error) {
      this.#giveUp(error as Error);
      for (const [{ reject }, failure] of doubtful) reject(failure);
    }
  }

  /** A master of release 7bed45e moves no fence, so what came between the writes is read before the next one. */
  async #goOnFrom(stored: readonly number[], sent: number): Promise<void> {
    const [first, last] = [stored[0], stored.at(-1)];
    if (first === undefined || last === undefined) return;
    if (stored.length < sent || last - first >= sent) await this.#log.reader.reach(last);
    this.#lastSequence = last;
  }

  /** Behind a new fence nothing of the group is still on its way, so what the log lacks can be written again. */
  async #clearUp(doubtful: Map<Write, unknown>, stored: readonly number[]): Promise<void> {
    await this.#persist(() => this.#log.catchUp());
    await this.#persist(() => this.#moveFence());
    for (let next = await this.#readNext(); next; next = await this.#readNext()) {
      const { sequence, payload } = next;
      this.#lastSequence = sequence;
      const write = [...doubtful.keys()].find((each) => Buffer.compare(each.payload, payload) === 0);
      if (!write || stored.includes(sequence)) continue;
      doubtful.delete(write);
      write.resolve(sequence);
    }
    for (const write of doubtful.keys()) await this.#writeAlone(write);
  }

  /** What lies behind the fence may be another master's. */
  async #readNext(): Promise<StoredMessage | undefined> {
    const which = { seq: this.#lastSequence + 1, next_by_subj: subjects.job };
    const next = await this.#persist(() => readMessage(this.#connection, which));
    return next && next.sequence < (this.#fence ?? 0) ? next : undefined;
  }

  async #persist<Result>(work: () => Promise<Result>): Promise<Result> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await work();
      } catch (error) {
        if (!isUnanswered(error)) throw error;
        if (attempt === MAX_ATTEMPTS || this.#connection.isClosed()) {
          // Only reading the log afresh can tell now.
          this.#giveUp(error);
          throw error;
        }
        // That answer comes at once, so without a longer pause the attempts would soon be spent.
        await pause(this.#connection.clock, error.errorCode === WRITE_UNDER_WAY ? 2000 : 250);
      }
    }
  }
}
