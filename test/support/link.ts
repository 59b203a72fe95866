import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { until } from "./commands.ts";
import type { TestSandbox } from "./sandbox.ts";

const TICK_MS = 5;
/** Throttled connections take turns, a packet each. */
const PACKET_BYTES = 1400;
/** Beyond this, the sender is made to wait. */
const MAX_HELD_BYTES = 256 * 1024;

/** One direction of one connection. */
class Lane {
  readonly #from: Socket;
  readonly #to: Socket;
  /** `null` is the sender's close. */
  readonly #held: { bytes: Buffer | null; at: number }[] = [];
  #heldBytes = 0;

  constructor(from: Socket, to: Socket, onArrival: () => void) {
    this.#from = from;
    this.#to = to;
    const hold = (bytes: Buffer | null): void => {
      this.#held.push({ bytes, at: performance.now() });
      this.#heldBytes += bytes?.length ?? 0;
      if (this.#heldBytes > MAX_HELD_BYTES) from.pause();
      onArrival();
    };
    from.on("data", hold).on("close", () => hold(null));
    from.on("error", () => undefined);
  }

  /** Passes on up to `limit` bytes of what is `delayMs` old, and gives their number. */
  pass(limit: number, delayMs: number): number {
    const [first] = this.#held;
    if (!first || performance.now() - first.at < delayMs) return 0;
    if (!first.bytes) {
      this.#held.shift();
      this.#to.end();
      return 0;
    }
    const packet = first.bytes.subarray(0, limit);
    first.bytes = first.bytes.subarray(packet.length);
    if (first.bytes.length === 0) this.#held.shift();
    this.#heldBytes -= packet.length;
    if (this.#heldBytes <= MAX_HELD_BYTES) this.#from.resume();
    if (this.#to.writable) this.#to.write(packet);
    return packet.length;
  }
}

/** A TCP proxy on loopback, which stands for the network between one minion and its broker. */
export class TestLink {
  /** Added in each direction. */
  delayMs = 0;
  /** Towards the broker, shared by all connections. */
  uplinkBitsPerSecond = Number.POSITIVE_INFINITY;
  /** How much has gone towards the broker. */
  bytesUp = 0;
  /** How many connections it has let through. */
  connectionsMade = 0;
  readonly #server = createServer({ noDelay: true }, (socket) => this.#accept(socket));
  readonly #brokerPort: number;
  readonly #pairs = new Set<{ sockets: Socket[]; up: Lane; down: Lane }>();
  readonly #ticker = setInterval(() => this.#move(), TICK_MS).unref();
  #state: "open" | "refusing" | "black hole" | "deaf" = "open";
  #allowance = 0;
  #movedAt = performance.now();

  private constructor(brokerPort: number) {
    this.#brokerPort = brokerPort;
  }

  static async to(brokerPort: number): Promise<TestLink> {
    const link = new TestLink(brokerPort);
    await once(link.#server.listen(0, "127.0.0.1"), "listening");
    return link;
  }

  /** Restarts a sandbox's minion behind a new link to the first broker, and waits until it answers. */
  static async before(sandbox: TestSandbox, minion: string): Promise<TestLink> {
    const link = await TestLink.to(JSON.parse(sandbox.read("run/sandbox.json")).brokers[0].port);
    sandbox.write(`minions/${minion}/minion.d/link.conf`, `master: "${link.address}"\n`);
    await sandbox.stop(`minion-${minion}`);
    await sandbox.start(`minion-${minion}`);
    await until(async () => (await sandbox.returns(minion, "test.ping"))[minion] === true);
    return link;
  }

  get address(): string {
    return `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Resets both ends of every connection. What is on its way is lost. */
  reset(): void {
    for (const { sockets } of this.#pairs) for (const socket of sockets) abort(socket);
    this.#pairs.clear();
  }

  /** Resets every connection, and each new one, until `restore`. */
  refuse(): void {
    this.#state = "refusing";
    this.reset();
  }

  /** Lets nothing through, not even a close, until `restore`. Then it all arrives, unless `reset` came first. */
  blackHole(): void {
    this.#state = "black hole";
  }

  /** Lets nothing through from the broker, until `restore`. With a `reset` first, its acknowledgements are lost. */
  deafen(): void {
    this.#state = "deaf";
  }

  /** Ends `refuse`, `blackHole` and `deafen`. The delay and the rate stay. */
  restore(): void {
    this.#state = "open";
  }

  async close(): Promise<void> {
    clearInterval(this.#ticker);
    this.refuse();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #accept(near: Socket): void {
    if (this.#state === "refusing") {
      abort(near);
      return;
    }
    this.connectionsMade++;
    const far = connect({ host: "127.0.0.1", port: this.#brokerPort, noDelay: true });
    const move = (): void => this.#move();
    this.#pairs.add({ sockets: [near, far], up: new Lane(near, far, move), down: new Lane(far, near, move) });
  }

  #move(): void {
    const now = performance.now();
    const bytesPerMs = this.uplinkBitsPerSecond / 8000;
    const isThrottled = Number.isFinite(bytesPerMs);
    // An idle link saves up only enough to make good a late tick.
    this.#allowance = isThrottled
      ? Math.min(this.#allowance + (now - this.#movedAt) * bytesPerMs, PACKET_BYTES + 100 * bytesPerMs)
      : 0;
    this.#movedAt = now;
    for (let hasMoved = this.#state === "open" || this.#state === "deaf"; hasMoved; ) {
      hasMoved = false;
      for (const pair of [...this.#pairs]) {
        if (this.#state === "open" && pair.down.pass(Number.POSITIVE_INFINITY, this.delayMs) > 0)
          hasMoved = true;
        if (pair.sockets.every((socket) => socket.destroyed)) this.#pairs.delete(pair);
        if (this.#allowance < 0) continue;
        const bytes = pair.up.pass(isThrottled ? PACKET_BYTES : Number.POSITIVE_INFINITY, this.delayMs);
        if (bytes === 0) continue;
        hasMoved = true;
        this.bytesUp += bytes;
        if (isThrottled) this.#allowance -= bytes;
        // To the back of the queue.
        if (this.#pairs.delete(pair)) this.#pairs.add(pair);
      }
    }
  }
}

function abort(socket: Socket): void {
  if (socket.connecting || socket.destroyed || socket.writableEnded) socket.destroy();
  else socket.resetAndDestroy();
}
