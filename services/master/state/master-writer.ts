import { SerialQueue } from "../../../libs/async/index.ts";
import {
  append,
  appendParts,
  type BusConnection,
  LogError,
  readMessage,
  WRONG_LAST_SEQUENCE,
} from "../../../libs/bus/index.ts";
import { pause } from "../../../libs/platform/index.ts";
import { encode, type LogEvent, PART_BYTES, subjects } from "../../../libs/protocol/index.ts";
import type { FollowedLog } from "./followed-log.ts";

/** Another master has written to the log since this one last did. */
export class FencedError extends LogError {
  override name = "FencedError";

  constructor() {
    super("another master has taken the lead");
  }
}

/** Writes the master's events. Each call resolves to the sequence once the master has read its own write. */
export class MasterWriter {
  readonly #connection: BusConnection;
  readonly #log: FollowedLog;
  #lastJobSequence: number;
  readonly #fencedWrites = new SerialQueue();

  constructor(connection: BusConnection, log: FollowedLog, lastJobSequence: number) {
    this.#connection = connection;
    this.#log = log;
    this.#lastJobSequence = lastJobSequence;
  }

  async write(subject: string, event: LogEvent): Promise<number> {
    const sequence = await append(this.#connection, subject, await this.#payloadOf(event));
    await this.#log.reader.reach(sequence);
    return sequence;
  }

  /** By compare-and-set, so that a master which has lost the lead can publish and release nothing. */
  async writeFenced(event: LogEvent): Promise<number> {
    const payload = await this.#payloadOf(event);
    const sequence = await this.#fencedWrites.run(() => this.#compareAndSet(payload));
    await this.#log.reader.reach(sequence);
    return sequence;
  }

  async #payloadOf(event: LogEvent): Promise<Uint8Array> {
    const payload = encode(event);
    if (payload.length <= PART_BYTES) return payload;
    const overflow = await appendParts(this.#connection, subjects.masterPart, payload);
    return encode({ type: event.type, jid: "jid" in event ? event.jid : undefined, overflow });
  }

  /** A write whose answer was lost is repeated until its fate is known, so the next one knows what to expect. */
  async #compareAndSet(payload: Uint8Array): Promise<number> {
    for (let attempt = 1; ; attempt++) {
      try {
        this.#lastJobSequence = await this.#attempt(payload);
        return this.#lastJobSequence;
      } catch (error) {
        const unanswered = error instanceof LogError && !(error instanceof FencedError) && !error.isDefinite;
        if (!unanswered) throw error;
        if (attempt === MAX_ATTEMPTS || this.#connection.isClosed()) {
          // Only reading the log afresh can tell now.
          this.#log.reader.stop(error);
          throw error;
        }
        await pause(this.#connection.clock, 250);
      }
    }
  }

  async #attempt(payload: Uint8Array): Promise<number> {
    try {
      return await append(this.#connection, subjects.job, payload, {
        after: this.#lastJobSequence,
        timeoutMs: 3000,
      });
    } catch (error) {
      if (!(error instanceof LogError) || error.errorCode !== WRONG_LAST_SEQUENCE) throw error;
    }
    const last = await readMessage(this.#connection, { last_by_subj: subjects.job });
    if (last && Buffer.compare(last.payload, payload) === 0) return last.sequence;
    const fenced = new FencedError();
    this.#log.reader.stop(fenced);
    throw fenced;
  }
}

const MAX_ATTEMPTS = 8;
