import { ExecutionError } from "../../../libs/execution/index.ts";
import { type Clock, pause } from "../../../libs/platform/index.ts";
import { encode, type Fired, MAX_FIRED_BYTES, nextJid, refusalOfTag } from "../../../libs/protocol/index.ts";
import type { MinionSecrets } from "../store/secrets.ts";
import type { Sync } from "../store/spool.ts";

/** Senders are slowed to this, which is well under `minion_event_rate`. A large event counts as several. */
const MS_PER_EVENT = 10;
const BURST_MS = 5000;
const BYTES_PER_EVENT = 5 * 1024;

/** Takes an encoded event to the log. `serial` is shaped like a jid, and is higher for each later event. */
type Carrier = (serial: string, event: Uint8Array, sync?: Sync) => Promise<void>;

/** Checks the events that this minion sends, and paces them so that the master doesn't cut it off. */
export class EventOutbox {
  readonly #minion: string;
  readonly #clock: Clock;
  readonly #secrets: MinionSecrets;
  readonly #carry: Carrier;
  #lastSerial = "0";
  #paidUntil = Number.NEGATIVE_INFINITY;

  constructor(minion: string, clock: Clock, secrets: MinionSecrets, carry: Carrier) {
    this.#secrets = secrets;
    this.#minion = minion;
    this.#clock = clock;
    this.#carry = carry;
  }

  /** Resolves once the event can't be lost. Rejects with an `ExecutionError`. */
  readonly fire = async (fields: Omit<Fired, "type" | "firedAt">, sync?: Sync): Promise<void> => {
    const refusal = refusalOfTag(this.#minion, fields.tag);
    if (refusal) throw new ExecutionError(refusal);
    const clock = this.#clock;
    if (this.#secrets.asking) await this.#secrets.asking;
    const masked = this.#secrets.maskEvent(nextJid("minion", clock.wall()), fields);
    const event = encode({ type: "fired", ...fields, ...masked, firedAt: clock.wall() } satisfies Fired);
    if (event.length > MAX_FIRED_BYTES) {
      throw new ExecutionError(
        `The event takes ${event.length} bytes, and the limit is ${MAX_FIRED_BYTES}. Send less data.`,
      );
    }
    const now = clock.monotonic();
    const cost = Math.ceil(event.length / BYTES_PER_EVENT) * MS_PER_EVENT;
    this.#paidUntil = Math.max(this.#paidUntil, now - BURST_MS) + cost;
    if (this.#paidUntil > now) await pause(clock, this.#paidUntil - now);
    this.#lastSerial = nextJid("minion", clock.wall(), this.#lastSerial);
    await this.#carry(this.#lastSerial, event, sync);
  };
}
