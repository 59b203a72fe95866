/** A TCP connection between a process and the broker, and the `BusConnection` at the process's end. */

const NO_DATA = Buffer.alloc(0);

export function natsError(code: string): Error {
  return Object.assign(new Error(code), { code });
}

/** One direction: in order, delayed, and held back while the host is cut off. */
class Wire {
  readonly #link: Link;
  readonly #receiver;
  #lastArrival = 0;
  #held: [number, () => void][] = [];

  constructor(link: Link, receiver) {
    this.#link = link;
    this.#receiver = receiver;
  }

  send(bytes: number, deliver: () => void): void {
    const link = this.#link;
    const { host } = link.client;
    if (host.isCutOff || this.#held.length > 0) return void this.#held.push([bytes, deliver]);
    const { scheduler, dice } = host.world;
    let sentAt = scheduler.now;
    if (this.#receiver !== link.client)
      sentAt = host.uplinkFreeAt = Math.max(sentAt, host.uplinkFreeAt) + bytes / host.uplinkBytesPerMs;
    const delayMs = 0.05 + dice.fraction() * (1 + host.extraDelayMs);
    this.#lastArrival = Math.max(this.#lastArrival, sentAt + delayMs);
    this.#receiver.receiveAt(this.#lastArrival, () => link.isReset || deliver());
  }

  release(): void {
    for (const [bytes, deliver] of this.#held.splice(0)) this.send(bytes, deliver);
  }
}

export class Link {
  readonly client;
  readonly broker;
  readonly options;
  readonly up: Wire;
  readonly down: Wire;
  readonly connection: SimConnection;
  /** What was on its way is lost. */
  isReset = false;

  constructor(client, broker, options) {
    this.client = client;
    this.broker = broker;
    this.options = options;
    this.up = new Wire(this, broker.process);
    this.down = new Wire(this, client);
    this.connection = new SimConnection(this);
    client.links.add(this);
    broker.process.links.add(this);
  }

  /** One end closes it, after all that it has sent. */
  hangUp(end, reason = "Client Closed"): void {
    end.links.delete(this);
    if (end === this.client) this.up.send(0, () => this.broker.drop(this, reason));
    else this.down.send(0, () => this.connection.end(natsError("CONNECTION_CLOSED")));
  }

  reset(): void {
    const { now } = this.client.host.world.scheduler;
    this.isReset = true;
    this.client.receiveAt(now + 1, () => this.connection.end(natsError("CONNECTION_CLOSED")));
    this.broker.process.receiveAt(now + 1, () => this.broker.drop(this, "Read Error"));
  }

  heal(): void {
    this.up.release();
    this.down.release();
  }
}

const bytesOf = (data) => (typeof data === "string" ? Buffer.from(data) : (data ?? NO_DATA));

class SimMessage {
  readonly #connection;

  constructor({ subject, reply, data, headers }, connection) {
    this.subject = subject;
    this.reply = reply;
    this.data = data;
    this.headers = headers;
    this.#connection = connection;
  }

  string(): string {
    return Buffer.from(this.data.buffer, this.data.byteOffset, this.data.length).toString();
  }

  json() {
    return JSON.parse(this.string());
  }

  respond(data): void {
    if (this.reply && !this.#connection.isClosed()) this.#connection.publish(this.reply, data);
  }
}

class SimConnection {
  readonly clock;
  readonly info;
  readonly #link: Link;
  readonly #failures = new Set<(error: Error) => void>();
  readonly #closed;
  #markClosed;
  #isClosed = false;
  #replies = 0;

  constructor(link: Link) {
    this.#link = link;
    this.clock = link.client.platform.clock;
    this.info = link.broker.info;
    this.#closed = new Promise((resolve) => {
      this.#markClosed = resolve;
    });
  }

  #send(bytes: number, action: () => void): void {
    if (this.#isClosed) throw natsError("CONNECTION_CLOSED");
    const link = this.#link;
    if (link.client.isAlive) link.up.send(bytes + 100, () => link.broker.holds(link) && action());
  }

  /** What the broker calls to deliver a message to this end. */
  #receiver(callback) {
    return (message) =>
      this.#link.down.send(message.data.length, () => {
        if (!this.#isClosed) callback(new SimMessage(message, this));
      });
  }

  publish(subject: string, given?, { reply, headers } = {}): void {
    const data = bytesOf(given);
    if (data.length > 1024 ** 2) throw natsError("MAX_PAYLOAD_EXCEEDED");
    this.#send(data.length, () => this.#link.broker.route({ subject, data, reply, headers }, this.#link));
  }

  subscribe(subject: string, { callback }) {
    const { broker } = this.#link;
    let isOn = true;
    const deliver = this.#receiver((message) => isOn && callback(null, message));
    const interest = { link: this.#link, subject, deliver };
    this.#send(0, () => broker.addInterest(interest));
    return {
      getSubject: () => subject,
      unsubscribe: () => {
        isOn = false;
        if (!this.#isClosed) this.#send(0, () => broker.removeInterest(interest));
      },
    };
  }

  #awaiting(start, timeoutMs?: number): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const settling = (settle) => (value) => {
        timer?.cancel();
        this.#failures.delete(fail);
        settle(value);
      };
      const fail = settling(reject);
      const timer = timeoutMs && this.clock.after(timeoutMs, () => fail(natsError("TIMEOUT")));
      this.#failures.add(fail);
      start(settling(resolve), fail);
    });
  }

  request(subject: string, given?, { timeout, headers } = { timeout: 1000 }) {
    const link = this.#link;
    return this.#awaiting((resolve, reject) => {
      const data = bytesOf(given);
      if (data.length > 1024 ** 2) throw natsError("MAX_PAYLOAD_EXCEEDED");
      const reply = `${link.options.inboxPrefix}.${link.cid}.${this.#replies++}`;
      const deliver = this.#receiver((message) =>
        message.headers?.code === 503 ? reject(natsError("503")) : resolve(message),
      );
      this.#send(data.length, () => {
        link.broker.addInterest({ link, subject: reply, deliver, once: true });
        link.broker.route({ subject, data, reply, headers }, link);
      });
    }, timeout);
  }

  /** There is one broker, so there is one answer. */
  async requestMany(subject: string, data, { maxWait }) {
    return this.request(subject, data, { timeout: maxWait }).then(
      (reply) => [reply],
      () => [],
    );
  }

  flush() {
    return this.#awaiting((resolve) => this.#send(0, () => this.#link.down.send(0, resolve)));
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    if (this.#link.client.isAlive) this.#link.hangUp(this.#link.client);
    this.end(undefined);
  }

  end(cause: Error | undefined): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#link.client.links.delete(this.#link);
    for (const fail of this.#failures) fail(natsError("CONNECTION_CLOSED"));
    this.#markClosed(cause);
  }

  isClosed(): boolean {
    return this.#isClosed;
  }

  closed() {
    return this.#closed;
  }
}

const CLIENT_PING_MS = 10_000;
const CLIENT_PINGS_MISSED = 2;

/** The `Transport` of one process. */
export function transportOf(client) {
  const { world } = client.host;
  const { clock } = client.platform;
  return (_address, options) =>
    new Promise((resolve, reject) => {
      const { broker } = world;
      if (!broker.process.isAlive) return void clock.after(1, () => reject(natsError("CONNECTION_REFUSED")));
      const link = new Link(client, broker, options);
      const timer = clock.after(options.timeoutMs ?? 30_000, () => {
        reject(natsError("TIMEOUT"));
        link.connection.close();
      });
      link.connection.closed().then((cause) => reject(cause));
      link.up.send(1000, () => {
        const isAdmitted = broker.admit(link);
        link.down.send(0, () => {
          timer.cancel();
          if (!isAdmitted) return link.connection.end(natsError("AUTHORIZATION_VIOLATION"));
          watchBroker(link, 0);
          resolve(link.connection);
        });
      });
    });
}

/** Stands for the client's pings. */
function watchBroker(link: Link, missed: number): void {
  const { client, broker, connection } = link;
  client.platform.clock.after(CLIENT_PING_MS, () => {
    if (connection.isClosed()) return;
    const isHeard = broker.process.isResponsive && !client.host.isCutOff;
    // A host that has booted again answers the ping with a reset.
    const isReset = !client.host.isCutOff && client.host.world.broker !== broker;
    if (isReset || (!isHeard && missed >= CLIENT_PINGS_MISSED)) connection.close();
    else watchBroker(link, isHeard ? 0 : missed + 1);
  });
}
