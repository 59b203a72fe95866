import { randomUUID } from "node:crypto";
import * as v from "valibot";
import { every, type Timer } from "../platform/index.ts";
import { STREAM } from "../protocol/index.ts";
import { callApi, type StartPoint, type StoredMessage } from "./jetstream.ts";
import type { BusConnection, Message, Subscription } from "./transport.ts";

const NANOSECONDS_PER_MS = 1e6;
const HEARTBEAT_MS = 1000;
const SILENT_CHECKS_UNTIL_BROKEN = 4;

export interface Delivery extends StoredMessage {
  /** How many more the consumer had to deliver when it sent this one. */
  readonly pending: number;
}

export interface ConsumerHandlers {
  onMessage(delivery: Delivery): void;
  /** It has nothing to send, and has come as far as this sequence. */
  onIdle(sequence: number): void;
  /** The broker sends no more until `resume` is called. */
  onPause(resume: () => void): void;
  /** A message went missing or the broker fell silent. The consumer is closed. */
  onBroken(): void;
}

const createdSchema = v.object({
  num_pending: v.number(),
  delivered: v.object({ consumer_seq: v.number(), stream_seq: v.number() }),
});

/** One ephemeral push consumer, which delivers the log in order or reports that it can't. */
export class LogConsumer {
  readonly #connection: BusConnection;
  readonly #handlers: ConsumerHandlers;
  readonly #name = randomUUID();
  readonly #subscription: Subscription;
  readonly #watchdog: Timer;
  #delivered = 0;
  #silentChecks = 0;
  #closed = false;

  constructor(connection: BusConnection, inboxPrefix: string, handlers: ConsumerHandlers) {
    this.#connection = connection;
    this.#handlers = handlers;
    this.#subscription = connection.subscribe(`${inboxPrefix}.${this.#name}`, {
      callback: (error, message) => (error ? this.interrupt() : this.#receive(message)),
    });
    // Counting checks, not time, so that a stall of this process isn't blamed on the broker.
    this.#watchdog = every(connection.clock, HEARTBEAT_MS, () => {
      if (++this.#silentChecks > SILENT_CHECKS_UNTIL_BROKEN) this.interrupt();
    }).unref();
  }

  /** Resolves to how many messages it has to deliver, as of now. */
  async start(from: StartPoint, filter: string | undefined, timeoutMs: number): Promise<number> {
    const start =
      "sequence" in from
        ? { deliver_policy: "by_start_sequence", opt_start_seq: Math.max(from.sequence, 1) }
        : { deliver_policy: "by_start_time", opt_start_time: new Date(from.time).toISOString() };
    const config = {
      ...start,
      name: this.#name,
      deliver_subject: this.#subscription.getSubject(),
      filter_subject: filter,
      ack_policy: "none",
      max_deliver: 1,
      flow_control: true,
      idle_heartbeat: HEARTBEAT_MS * NANOSECONDS_PER_MS,
      inactive_threshold: 5000 * NANOSECONDS_PER_MS,
      mem_storage: true,
      num_replicas: 1,
    };
    const action = `CONSUMER.CREATE.${STREAM}.${this.#name}`;
    const created = await callApi(
      this.#connection,
      action,
      { stream_name: STREAM, config },
      createdSchema,
      timeoutMs,
    );
    return created.num_pending + created.delivered.consumer_seq;
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#watchdog.cancel();
    if (this.#connection.isClosed()) return;
    this.#subscription.unsubscribe();
    // The broker would drop it in time; until then each consumer costs it work on every event.
    this.#connection.request(`$JS.API.CONSUMER.DELETE.${STREAM}.${this.#name}`).catch(() => undefined);
  }

  /** Closes it, and reports it as broken. */
  interrupt(): void {
    if (this.#closed) return;
    this.close();
    this.#handlers.onBroken();
  }

  #receive(message: Message): void {
    this.#silentChecks = 0;
    const reply = message.reply ?? "";
    if (!reply.startsWith("$JS.ACK.")) {
      this.#receiveControl(message);
      return;
    }
    const tokens = reply.split(".");
    // Newer brokers may put a domain and an account before the stream's name.
    const at = tokens.length === 9 ? 5 : 7;
    if (Number(tokens[at + 1]) !== ++this.#delivered) {
      this.interrupt();
      return;
    }
    this.#handlers.onMessage({
      subject: message.subject,
      payload: message.data,
      sequence: Number(tokens[at]),
      time: Number(tokens[at + 2]?.slice(0, -3)) / 1000,
      pending: Number(tokens[at + 3]),
    });
  }

  #receiveControl({ reply, headers }: Message): void {
    const lastSent = headers?.get("Nats-Last-Consumer");
    if (headers?.code !== 100 || (lastSent && Number(lastSent) !== this.#delivered)) {
      this.interrupt();
      return;
    }
    if (lastSent) this.#handlers.onIdle(Number(headers.get("Nats-Last-Stream")));
    const flowControl = reply || headers.get("Nats-Consumer-Stalled");
    if (!flowControl) return;
    this.#handlers.onPause(() => {
      if (!this.#closed && !this.#connection.isClosed()) this.#connection.publish(flowControl);
    });
  }
}
