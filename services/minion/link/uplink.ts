import {
  type Asker,
  append,
  appendPatiently,
  ask,
  type BusConnection,
  NoServiceError,
  type Seal,
} from "../../../libs/bus/index.ts";
import { type Clock, every, pause, type Timer } from "../../../libs/platform/index.ts";
import {
  type Family,
  type Method,
  RequestError,
  readClock,
  subjectOf,
} from "../../../libs/protocol/index.ts";

/** One connection of the minion's. */
export interface Line {
  readonly connection: BusConnection;
  readonly broker: string;
  /** Higher for each later connection of this process. */
  readonly session: number;
  readonly isFirst: boolean;
}

export interface Patience {
  readonly timeoutMs: number;
  /** How long to wait for a broker or a master that is away; by default, not at all. */
  readonly waitMs?: number;
  /** With `waitMs`: how long to wait for a master that is only busy, and answers other requests within `timeoutMs`. */
  readonly busyMs?: number;
}

const CHECK_MASTER_EVERY_MS = 2000;

/** The minion's one way out. Jobs use it through the daemon, so none can hang on a name or a socket of its own. */
export class Uplink {
  readonly id: string;
  /** Names the term of the master that was last heard from. */
  epoch: string | undefined;
  /** Over how long to spread what can wait after an outage, as the last master said. In a small fleet it is 0. */
  spreadMs = 0;
  readonly #seal: Seal;
  readonly #clock: Clock;
  #line: Line | undefined;

  constructor(id: string, seal: Seal, clock: Clock) {
    this.id = id;
    this.#seal = seal;
    this.#clock = clock;
  }

  get line(): Line | undefined {
    return this.#line?.connection.isClosed() ? undefined : this.#line;
  }

  set line(line: Line) {
    this.#line = line;
  }

  /** Rejects with a `RequestError`. */
  async #overLine<T>(waitMs: number, work: (line: Line) => Promise<T>): Promise<T> {
    const giveUpAt = this.#clock.monotonic() + waitMs;
    for (;;) {
      const { line } = this;
      try {
        if (!line)
          throw new NoServiceError(
            "unavailable",
            "The master can't be reached: this minion is not connected to a broker.",
          );
        return await work(line);
      } catch (error) {
        if (
          !(error instanceof RequestError) ||
          error.code !== "unavailable" ||
          this.#clock.monotonic() >= giveUpAt
        )
          throw error;
        await pause(this.#clock, 250);
      }
    }
  }

  ask<Request, Reply>(
    method: Method<Request, Reply>,
    request: NoInfer<Request>,
    { timeoutMs, waitMs = 0, busyMs = timeoutMs }: Patience,
  ): Promise<Reply> {
    return this.#overLine(waitMs, ({ connection }) => {
      const asker = { connection, name: this.id, seal: this.#seal };
      if (waitMs === 0) return ask(asker, method, request, timeoutMs);
      return this.#askEachNewMaster(asker, () => ask(asker, method, request, busyMs), timeoutMs);
    });
  }

  /**
   * A request dies with its master, and nothing says so. While it is unanswered, a cheap one finds out who
   * leads; asking again only then adds no work for a master that is merely slow.
   */
  #askEachNewMaster<Reply>(asker: Asker, askOnce: () => Promise<Reply>, silenceMs: number): Promise<Reply> {
    let askedEpoch = this.epoch;
    let watch: Timer | undefined;
    // Counted, not timed, so that a stall of this process isn't held against the master.
    let unansweredChecks = 0;
    return new Promise<Reply>((resolve, reject) => {
      const check = async (): Promise<void> => {
        if (++unansweredChecks * CHECK_MASTER_EVERY_MS >= silenceMs)
          return reject(new RequestError("unavailable", "The master can't be reached: no answer in time."));
        const { epoch } = await ask(asker, readClock, { wallClock: this.#clock.wall() }, silenceMs);
        unansweredChecks = 0;
        if (epoch === askedEpoch || !watch) return;
        askedEpoch = epoch;
        askOnce().then(resolve, reject);
      };
      watch = every(this.#clock, CHECK_MASTER_EVERY_MS, () => check().catch(() => undefined));
      askOnce().then(resolve, reject);
    }).finally(() => {
      watch?.cancel();
      watch = undefined;
    });
  }

  /** Resolves once the log has the event. */
  async record(family: Family, event: Uint8Array, { timeoutMs, waitMs = 0 }: Patience): Promise<void> {
    await this.#overLine(waitMs, (line) => this.recordOn(line, family, event, timeoutMs));
  }

  /** Sends an event, and asks for no acknowledgement. Gives false while there is no connection. */
  post(family: Family, event: Uint8Array): boolean {
    const { line } = this;
    line?.connection.publish(subjectOf(family, this.id), event);
    return line !== undefined;
  }

  /** Resolves to the sequence. Only a `run` event, which is tiny and may have a deadline, is given up on the wire. */
  recordOn({ connection }: Line, family: Family, event: Uint8Array, timeoutMs?: number): Promise<number> {
    const subject = subjectOf(family, this.id);
    return family === "run"
      ? append(connection, subject, event, { timeoutMs })
      : appendPatiently(connection, subject, event, timeoutMs);
  }
}

/** A broker takes a new id each time it starts. */
export function brokerIdOf({ connection }: Line): string {
  return connection.info?.server_id.slice(0, 16).replace(/\W/g, "") ?? "unknown";
}
