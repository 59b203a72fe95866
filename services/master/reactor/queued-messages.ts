import type { StoredMessage } from "../../../libs/bus/index.ts";
import type { Reactions } from "../state/reactions.ts";

const MAX_BYTES = 8 * 1024 * 1024;
const BYTES_AROUND_A_PAYLOAD = 256;

const sizeOf = ({ payload }: StoredMessage): number => payload.length + BYTES_AROUND_A_PAYLOAD;

/** The messages that wait for a reactor, as far as there is room, so that it needn't ask the log for each. */
export class QueuedMessages {
  readonly #reactions: Reactions;
  /** In the log's order. */
  readonly #messages = new Map<number, StoredMessage>();
  #bytes = 0;

  constructor(reactions: Reactions) {
    this.#reactions = reactions;
  }

  at(sequence: number): StoredMessage | undefined {
    return this.#messages.get(sequence);
  }

  /** Comes after the state has taken the message. */
  observe(message: StoredMessage): void {
    const { subject, sequence, time, payload } = message;
    if (!this.#reactions.hasQueued(sequence)) return;
    const { oldestSequence } = this.#reactions;
    for (const held of this.#messages.values()) {
      if (held.sequence >= oldestSequence) break;
      this.#messages.delete(held.sequence);
      this.#bytes -= sizeOf(held);
    }
    if (this.#bytes + sizeOf(message) > MAX_BYTES) return;
    // A copy, since the payload is a view of all that came off the socket with it.
    this.#messages.set(sequence, { subject, sequence, time, payload: Buffer.from(payload) });
    this.#bytes += sizeOf(message);
  }
}
