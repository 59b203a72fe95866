import * as v from "valibot";
import { append, appendParts, type BusConnection, LogError, readMessage } from "../../../libs/bus/index.ts";
import {
  decode,
  encode,
  type LogEvent,
  PART_BYTES,
  type Restored,
  subjects,
  validate,
} from "../../../libs/protocol/index.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Entry } from "../ledger/records.ts";
import { FencedError, FencedWrites } from "./fenced-writes.ts";
import type { FollowedLog } from "./followed-log.ts";

const eventSchema = v.looseObject({ type: v.string(), jid: v.optional(v.string()) });

/** Writes the master's events. Each call resolves to the sequence once the event is in the log and the ledger, and has been read back. */
export class MasterWriter {
  readonly #connection: BusConnection;
  readonly #log: FollowedLog;
  readonly #ledger: Ledger;
  readonly #fenced: FencedWrites;

  constructor(connection: BusConnection, log: FollowedLog, ledger: Ledger, lastJobSequence: number) {
    this.#connection = connection;
    this.#log = log;
    this.#ledger = ledger;
    this.#fenced = new FencedWrites(connection, log, lastJobSequence);
  }

  raiseFence(): Promise<void> {
    return this.#fenced.raiseFence();
  }

  async write(subject: string, event: LogEvent): Promise<number> {
    // A master that starts from it won't read the events before it, so the ledger must say that they were stored.
    if (event.type === "checkpoint") await this.#ledger.sync();
    return this.#record(subject, event, (payload) => append(this.#connection, subject, payload));
  }

  /**
   * By compare-and-set, so that a master which has lost the lead can't bring back an older key or operator.
   * `after` is the sequence of the record that this one replaces, if the caller knows it.
   */
  replaceFact(subject: string, event: LogEvent, after?: number): Promise<number> {
    return this.#record(subject, event, (payload) => this.#appendFact(subject, payload, after));
  }

  /** By compare-and-set, so that a master which has lost the lead can publish and release nothing. */
  writeFenced(event: LogEvent): Promise<number> {
    // A master that moves no fence may be sent a job late, which it then runs. A late decision could harm it.
    const mayRide = event.type === "published";
    return this.#record(subjects.job, event, (payload) => this.#fenced.append(payload, mayRide));
  }

  /** Writes back an event that the log has lost, unless another master writes to its subject first. */
  async restore({ id, time, subject, content }: Entry): Promise<void> {
    const payload = await this.#payloadOf(content, { id, time });
    const appending =
      subject === subjects.job ? this.#fenced.append(payload) : this.#appendFact(subject, payload);
    return this.#log.reader.reach(await appending);
  }

  async #appendFact(subject: string, payload: Uint8Array, after?: number): Promise<number> {
    return append(this.#connection, subject, payload, { after: after ?? (await this.#lastOn(subject)) });
  }

  async #lastOn(subject: string): Promise<number> {
    const last = await readMessage(this.#connection, { last_by_subj: subject });
    // A master that has taken the lead since would end the reader here.
    await this.#log.catchUp();
    return last?.sequence ?? 0;
  }

  /** The ledger's sync runs beside the log's round trip, and the reader waits for it. */
  async #record(
    subject: string,
    event: LogEvent,
    send: (payload: Uint8Array) => Promise<number>,
  ): Promise<number> {
    const content = encode(event);
    const payload = await this.#payloadOf(content);
    const strike = this.#ledger.enter(subject, event, content);
    const sequence = await send(payload).catch(async (error: unknown) => {
      if (error instanceof FencedError || (error instanceof LogError && error.isDefinite)) await strike?.();
      throw error;
    });
    await this.#log.reader.reach(sequence);
    return sequence;
  }

  async #payloadOf(content: Uint8Array, restored?: Restored): Promise<Uint8Array> {
    if (content.length <= PART_BYTES && !restored) return content;
    const event = validate(eventSchema, decode(content));
    if (content.length <= PART_BYTES) return encode({ ...event, restored });
    const overflow = await appendParts(this.#connection, subjects.masterPart, content);
    return encode({ type: event.type, jid: event.jid, overflow, restored });
  }
}
