import { SerialQueue } from "../../../libs/async/index.ts";
import { receiptFor, sha256 } from "../../../libs/bus/index.ts";
import { askForRoom, encode, type Receipt, splitValue } from "../../../libs/protocol/index.ts";
import { areStored, askUntilAnswered, type Inquirer } from "../link/ask-about-log.ts";
import { allowedSize, carriesWhole, FIRST_PART_BYTES, pacedSize, timeOnWire } from "../link/pace.ts";
import { brokerIdOf, type Line } from "../link/uplink.ts";
import { type Progress, StoredParts } from "./stored-parts.ts";

/** A connection that ends this long into one part was most likely dropped for the pings stuck behind it. */
const CHOKED_AFTER_MS = 12_000;
/** Parts that are younger than this have not been trimmed. */
const SURELY_KEPT_MS = 2000;
const MAX_SETBACKS = 3;
const MAX_SEAL_IN_HEAD_BYTES = 256 * 1024;
/** How msgpack begins an array of two. */
const PAIR = Uint8Array.of(0x92);

export interface LargeReturn {
  readonly jid: string;
  readonly event: Uint8Array;
  /** Beyond this size, it needs room from the master. */
  readonly unaskedBytes: number;
}

/** A large seal goes into the parts, behind the value, as the second of a pair. */
function split(event: Uint8Array): { head: object; content: Uint8Array } {
  const { head, value } = splitValue(event);
  const { sealed, ...rest } = head;
  if (!(sealed instanceof Uint8Array) || sealed.length <= MAX_SEAL_IN_HEAD_BYTES)
    return { head, content: value };
  return { head: { ...rest, paired: true }, content: Buffer.concat([PAIR, value, encode(sealed)]) };
}

/** Sends returns that need room in the log, or time on the link. One that is broken off goes on where it stopped. */
export class LargeReturns {
  readonly #inquirer: Inquirer;
  /** One large message is on the wire at a time, so a small one never waits for more. */
  readonly #turns = new SerialQueue();
  readonly #stored: StoredParts;
  readonly #setbacks = new Map<string, { choked: number; vanished: number }>();

  constructor(folder: string, inquirer: Inquirer) {
    this.#inquirer = inquirer;
    this.#stored = new StoredParts(folder, inquirer.platform.disk);
  }

  /** Gives the log's receipt, or why the log will never have it. After a rejection, call it again. */
  async deliver(line: Line, large: LargeReturn): Promise<Receipt | { refusal: string }> {
    const { jid } = large;
    const progress = this.#stored.of(jid);
    const refusal = this.#whyHopeless(jid) ?? (await this.#askForRoom(line, large, progress));
    const result = refusal === undefined ? await this.#send(line, large, progress) : { refusal };
    this.#stored.forget(jid);
    this.#setbacks.delete(jid);
    return result;
  }

  async #send(line: Line, large: LargeReturn, progress: Progress | undefined): Promise<Receipt> {
    if (progress) return this.#sendInParts(line, large, progress);
    const whole = await this.#turns.run(async () => {
      const isQuick = await carriesWhole(line.connection, this.#inquirer.uplink.id, large.event.length);
      return isQuick ? this.#record(line, large.event) : undefined;
    });
    return whole ?? this.#sendInParts(line, large, undefined);
  }

  async #askForRoom(
    line: Line,
    { jid, event, unaskedBytes }: LargeReturn,
    progress: Progress | undefined,
  ): Promise<string | undefined> {
    if (event.length <= unaskedBytes) return undefined;
    const request = { jid, bytes: event.length, storedBytes: progress?.parts.at(-1)?.to ?? 0 };
    return (await askUntilAnswered(this.#inquirer, line, askForRoom, request))?.refusal;
  }

  async #record(line: Line, payload: Uint8Array): Promise<Receipt> {
    return receiptFor(await this.#inquirer.uplink.recordOn(line, "return", payload), payload);
  }

  async #sendInParts(
    line: Line,
    { jid, event }: LargeReturn,
    earlier: Progress | undefined,
  ): Promise<Receipt> {
    const { clock } = this.#inquirer.platform;
    const { head, content } = split(event);
    const parts = earlier ? await this.#stillStored(line, content, earlier) : [];
    const progress = { broker: brokerIdOf(line), parts };
    const began = clock.monotonic();
    for (let wanted = FIRST_PART_BYTES, from = parts.at(-1)?.to ?? 0; from < content.length; ) {
      const to = from + allowedSize(wanted, content.length - from, parts.length);
      const part = content.subarray(from, to);
      const { sequence, tookMs } = await this.#turns.run(() => this.#sendPart(line, jid, part));
      parts.push({ sequence, from, to });
      this.#stored.noteLast(jid, progress);
      wanted = pacedSize(part.length, tookMs);
      from = to;
    }
    const isOld = clock.monotonic() - began > SURELY_KEPT_MS;
    if (isOld && (await this.#stillStored(line, content, progress)).length === 0) {
      this.#setbacksOf(jid).vanished++;
      throw new Error("its first parts were trimmed before the last was sent");
    }
    const overflow = { sequences: parts.map(({ sequence }) => sequence), sha256: sha256(content) };
    return this.#record(line, encode({ ...head, overflow }));
  }

  async #sendPart(line: Line, jid: string, part: Uint8Array): Promise<{ sequence: number; tookMs: number }> {
    const { uplink, platform } = this.#inquirer;
    const began = platform.clock.monotonic();
    let storing = Promise.resolve(0);
    const timing = timeOnWire(line.connection, () => {
      storing = uplink.recordOn(line, "part", part);
      return storing;
    });
    try {
      const [sequence, tookMs] = await Promise.all([storing, timing]);
      this.#setbacksOf(jid).choked = 0;
      return { sequence, tookMs };
    } catch (error) {
      if (line.connection.isClosed() && platform.clock.monotonic() - began > CHOKED_AFTER_MS)
        this.#setbacksOf(jid).choked++;
      throw error;
    }
  }

  /** Trimming takes the first part first. A broker that started anew may lack any, and reuse their sequences. */
  async #stillStored(
    line: Line,
    content: Uint8Array,
    { broker, parts }: Progress,
  ): Promise<Progress["parts"]> {
    const isSameBroker = broker === brokerIdOf(line);
    const receipts = (isSameBroker ? parts.slice(0, 1) : parts).map(({ sequence, from, to }) =>
      receiptFor(sequence, content.subarray(from, to)),
    );
    const firstMissing = ((await areStored(this.#inquirer, line, receipts)) ?? [isSameBroker]).indexOf(false);
    return firstMissing < 0 ? parts : parts.slice(0, firstMissing);
  }

  #setbacksOf(jid: string): { choked: number; vanished: number } {
    const setbacks = this.#setbacks.get(jid) ?? { choked: 0, vanished: 0 };
    this.#setbacks.set(jid, setbacks);
    return setbacks;
  }

  #whyHopeless(jid: string): string | undefined {
    const { choked, vanished } = this.#setbacksOf(jid);
    if (choked >= MAX_SETBACKS) return "the minion's link is too slow for a return of that size";
    return vanished >= MAX_SETBACKS
      ? "the log was trimmed faster than the minion could send it; raise event_log_seconds"
      : undefined;
  }
}
