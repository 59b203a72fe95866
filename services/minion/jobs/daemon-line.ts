import { EventEmitter, once } from "node:events";
import { type Caller, type Channel, ChannelClosedError } from "../../../libs/child/index.ts";
import { ExecutionError } from "../../../libs/execution/index.ts";
import { pause, systemClock } from "../../../libs/platform/index.ts";

const WAIT_FOR_DAEMON_MS = 600_000;

/** A job process's way to whichever daemon is running. */
export class DaemonLine {
  /** `undefined` between two daemons. */
  channel: Channel | undefined;
  /** Whether a further daemon may come. */
  expectsMore = false;
  readonly #arrivals = new EventEmitter();
  readonly #ending: AbortSignal;
  /** Resolves when the present wait for a daemon is over, with one or without. */
  #absence: Promise<unknown> | undefined;

  constructor(ending: AbortSignal) {
    this.#ending = ending;
  }

  attach(channel: Channel): void {
    this.channel?.close();
    this.channel = channel;
    this.#absence = undefined;
    void channel.closed.then(() => {
      if (this.channel === channel) this.channel = undefined;
    });
    this.#arrivals.emit("daemon");
  }

  /** What one daemon leaves unanswered, the next is asked. Every call may be made twice. */
  readonly call: Caller = async (method, params) => {
    for (;;) {
      if (!this.channel && this.expectsMore) {
        this.#absence ??= Promise.race([
          once(this.#arrivals, "daemon"),
          pause(systemClock, WAIT_FOR_DAEMON_MS, this.#ending),
        ]);
        await this.#absence;
      }
      const { channel } = this;
      if (!channel)
        throw new ExecutionError("The minion stopped while the job was running, and is not back.");
      try {
        return await channel.call(method, params);
      } catch (error) {
        if (!(error instanceof ChannelClosedError)) throw error;
        await channel.closed;
      }
    }
  };
}
