import { STREAM, subjects } from "../../../libs/protocol/index.ts";
import { subjectMatches } from "./subjects.ts";

const HEARTBEAT_MS = 1000;
const refusal = (err_code: number, description: string) => ({ error: { err_code, description } });

/** JetStream's API, as far as Brine uses it. A call that it doesn't know ends the simulation. */
export class JetStream {
  readonly #broker;
  readonly #store;
  readonly #consumers = new Map();

  constructor(broker, store) {
    this.#broker = broker;
    this.#store = store;
    this.#beatLater();
  }

  /** Gives whether the message was for JetStream. */
  take(message, from): boolean {
    const { subject, data, reply } = message;
    if (subject.startsWith("$JS.API.")) {
      const [action, name] = subject.slice("$JS.API.".length).split(new RegExp(`\\.${STREAM}\\.?`));
      this.#broker.publish(
        reply,
        this.#answer(action, name, data.length > 0 ? JSON.parse(String(data)) : {}),
      );
      this.#pump(this.#consumers.get(name));
      return true;
    }
    if (!this.#store.stream || !subjectMatches(subjects.log, subject)) return false;
    const ack = this.#append(message);
    const host = from?.client.host;
    if (host?.acksToLose > 0) host.acksToLose--;
    else this.#broker.publish(reply, ack);
    return true;
  }

  #append({ subject, data, headers }) {
    const store = this.#store;
    const { host } = this.#broker.process;
    const expected = headers?.get("Nats-Expected-Last-Subject-Sequence");
    const tested = headers?.get("Nats-Expected-Last-Subject-Sequence-Subject") || subject;
    const last = expected && (store.lastOn(tested)?.sequence ?? 0);
    if (expected && Number(expected) !== last) return refusal(10071, `wrong last sequence: ${last}`);
    if (store.isFull) return refusal(10023, "insufficient resources");
    const { max_bytes } = store.stream.config;
    if (max_bytes > 0 && store.bytes + data.length > max_bytes)
      return refusal(10077, "maximum bytes exceeded");
    const stored = store.add(subject, data, Math.floor(host.wall() * 1000), host.world.scheduler.now);
    host.world.onStored(stored);
    for (const consumer of this.#consumers.values()) this.#pump(consumer);
    return { stream: STREAM, seq: stored.sequence };
  }

  #answer(action: string, name: string, request) {
    const store = this.#store;
    if (action === "STREAM.CREATE") {
      store.stream ??= { created: new Date(this.#broker.process.host.wall()).toISOString(), config: request };
      return this.#info();
    }
    if (!store.stream) return refusal(10059, "stream not found");
    switch (action) {
      case "STREAM.UPDATE":
        store.stream = { ...store.stream, config: request };
        return this.#info();
      case "STREAM.INFO":
        return this.#info();
      case "STREAM.MSG.GET":
        return this.#get(request);
      case "STREAM.PURGE":
        for (const message of store.messages.values())
          if (message.sequence < request.seq && subjectMatches(request.filter, message.subject))
            store.remove(message);
        return { success: true };
      case "CONSUMER.CREATE":
        return this.#createConsumer(name, request.config);
      case "CONSUMER.DELETE":
        return { success: this.#consumers.delete(name) };
      default:
        throw new Error(`The simulated broker doesn't know $JS.API.${action}.`);
    }
  }

  #info() {
    const { stream, messages, bytes, lastSequence } = this.#store;
    const first_seq = messages.keys().next().value ?? lastSequence + 1;
    return { ...stream, state: { messages: messages.size, bytes, first_seq, last_seq: lastSequence } };
  }

  #get({ seq, last_by_subj, next_by_subj }) {
    if (next_by_subj) seq = this.#due({ next: seq, filter: next_by_subj })[0]?.sequence;
    const found = last_by_subj ? this.#store.lastOn(last_by_subj) : this.#store.messages.get(seq);
    if (!found) return refusal(10037, "no message found");
    const { subject, sequence, micros, data } = found;
    const fraction = String(micros % 1e6).padStart(6, "0");
    const time = new Date(Math.floor(micros / 1000)).toISOString().replace(/\d+Z/, `${fraction}Z`);
    return { message: { subject, seq: sequence, time, data: Buffer.from(data).toString("base64") } };
  }

  #createConsumer(name: string, { opt_start_seq, opt_start_time, deliver_subject, filter_subject }) {
    const { messages, lastSequence } = this.#store;
    const sinceMicros = Date.parse(opt_start_time) * 1000;
    const wanted =
      opt_start_seq ?? Array.from(messages.values()).find((m) => m.micros >= sinceMicros)?.sequence;
    const next = Math.min(wanted ?? Number.POSITIVE_INFINITY, lastSequence + 1);
    const consumer = { name, next, to: deliver_subject, filter: filter_subject, delivered: 0, isIdle: false };
    this.#consumers.set(name, consumer);
    return { num_pending: this.#due(consumer).length, delivered: { consumer_seq: 0, stream_seq: next - 1 } };
  }

  #due({ next, filter }) {
    const due = [];
    for (let sequence = next; sequence <= this.#store.lastSequence; sequence++) {
      const message = this.#store.messages.get(sequence);
      if (message && subjectMatches(filter, message.subject)) due.push(message);
    }
    return due;
  }

  #pump(consumer): void {
    if (!consumer) return;
    const due = this.#due(consumer);
    consumer.next = this.#store.lastSequence + 1;
    for (const [at, { subject, data, sequence, micros }] of due.entries()) {
      const numbers = [1, sequence, ++consumer.delivered, `${micros}000`, due.length - at - 1].join(".");
      consumer.isIdle = false;
      this.#broker.deliver(consumer.to, {
        subject,
        data,
        reply: `$JS.ACK.${STREAM}.${consumer.name}.${numbers}`,
      });
    }
  }

  #beatLater(): void {
    this.#broker.process.platform.clock.after(HEARTBEAT_MS, () => {
      for (const consumer of this.#consumers.values()) {
        const fields = { "Nats-Last-Consumer": consumer.delivered, "Nats-Last-Stream": consumer.next - 1 };
        const headers = { code: 100, get: (name) => String(fields[name] ?? "") };
        const beat = { subject: consumer.to, data: Buffer.alloc(0), headers };
        if (consumer.isIdle && !this.#broker.deliver(consumer.to, beat))
          this.#consumers.delete(consumer.name);
        consumer.isIdle = true;
      }
      this.#beatLater();
    });
  }
}
