import { subjectMatches } from "./subjects.ts";

/** What nats-server adds to each stored message. */
const OVERHEAD_BYTES = 30;
/** It syncs its disk this often, unless told otherwise. */
export const SYNC_INTERVAL_MS = 120_000;

/** The broker's disk: the log, and the accounts' revocations. */
export class BrokerStore {
  /** `{created, config}`, once there is a log. */
  stream;
  /** By sequence, in order. */
  messages = new Map();
  lastSequence = 0;
  bytes = 0;
  revocations = {};
  isFull = false;
  /** Hears the subject of each message that is stored. */
  onAdd;

  copy(): BrokerStore {
    return Object.assign(new BrokerStore(), this, { messages: new Map(this.messages), isFull: false });
  }

  add(subject: string, data: Uint8Array, micros: number, storedAt: number) {
    const bytes = data.length + subject.length + OVERHEAD_BYTES;
    const message = { subject, data, micros, storedAt, bytes, sequence: ++this.lastSequence };
    this.messages.set(message.sequence, message);
    this.bytes += bytes;
    this.onAdd?.(subject);
    return message;
  }

  remove({ sequence, bytes }): void {
    this.messages.delete(sequence);
    this.bytes -= bytes;
  }

  lastOn(filter: string) {
    for (let sequence = this.lastSequence; sequence > 0; sequence--) {
      const message = this.messages.get(sequence);
      if (message && subjectMatches(filter, message.subject)) return message;
    }
    return undefined;
  }

  /** Loses what was stored after that time. Those sequences are then used again. */
  loseTail(since: number): void {
    for (const message of this.messages.values()) {
      if (message.storedAt <= since) continue;
      this.remove(message);
      this.lastSequence = Math.min(this.lastSequence, message.sequence - 1);
    }
  }
}
