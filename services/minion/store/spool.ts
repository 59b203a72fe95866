import { join } from "node:path";
import { describeFailure } from "../../../libs/bus/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import {
  type Disk,
  jittered,
  type Platform,
  pause,
  type Timer,
  UNFINISHED_SUFFIX,
} from "../../../libs/platform/index.ts";
import type { Line, Uplink } from "../link/uplink.ts";

export type SpooledFamily = "run" | "return";

/** A broker syncs its disk lazily, so an event that it has acknowledged is kept this much longer. */
const KEEP_SENT_MS = 300_000;
const SWEEP_EVERY_MS = 60_000;
/** A backlog is sent well under `minion_event_rate`. */
const BACKLOG_BURST = 500;
const BACKLOG_PAUSE_MS = 10;
const MAX_HELD_IN_MEMORY = 1000;
const NAME = /^\d{20}\.(run|return)$/;

/**
 * Events on their way to the log, a file each, named `JID.FAMILY`. They wait in `unsent`, and then in `sent`
 * with the id of the broker that took them; a minion that finds another broker sends them again.
 */
export class Spool {
  /** How many events the log doesn't have yet. */
  backlog: number;
  readonly #unsent: string;
  readonly #sent: string;
  readonly #uplink: Uplink;
  readonly #log: Logger;
  readonly #platform: Platform;
  readonly #disk: Disk;
  /** What the disk refused. */
  readonly #inMemory = new Map<string, Uint8Array>();
  readonly #sending = new Set<string>();
  #flushing: Line | undefined;
  #checkedBroker: string | undefined;
  #sweepTimer: Timer | undefined;

  constructor(folder: string, uplink: Uplink, log: Logger, platform: Platform) {
    const { disk } = platform;
    this.#platform = platform;
    this.#disk = disk;
    this.#unsent = join(folder, "unsent");
    this.#sent = join(folder, "sent");
    this.#uplink = uplink;
    this.#log = log;
    for (const path of [this.#unsent, this.#sent]) disk.makeFolder(path);
    for (const name of disk.list(this.#unsent))
      if (name.endsWith(UNFINISHED_SUFFIX)) disk.remove(join(this.#unsent, name));
    this.backlog = this.#unsentNames().length;
  }

  holdsReturnOf(jid: string): boolean {
    return this.#disk.changedAt(join(this.#unsent, `${jid}.return`)) !== undefined;
  }

  /** The event survives this process from the moment this returns. Resolves after one attempt to send it. */
  put(jid: string, family: SpooledFamily, event: Uint8Array): Promise<void> {
    const name = `${jid}.${family}`;
    try {
      this.#disk.replace(join(this.#unsent, name), event);
    } catch (error) {
      this.#log.error(
        `The spool can't be written (${describeFailure(error)}); job ${jid}'s result is held in memory only.`,
      );
      if (this.#inMemory.size >= MAX_HELD_IN_MEMORY) return Promise.resolve();
      this.#inMemory.set(name, event);
    }
    this.backlog++;
    return this.#sendAtOnce(name, event);
  }

  async #sendAtOnce(name: string, event: Uint8Array): Promise<void> {
    const { line } = this.#uplink;
    // The log and the disk race, so the operator doesn't wait for a sync.
    const [sent] = await Promise.all([line && this.#send(line, name, event), this.#sync(name)]);
    if (!sent) void this.flush();
  }

  async #sync(name: string): Promise<void> {
    await Promise.allSettled([this.#disk.sync(join(this.#unsent, name)), this.#disk.sync(this.#unsent)]);
  }

  async #send(line: Line, name: string, event: Uint8Array): Promise<boolean> {
    this.#sending.add(name);
    try {
      await this.#uplink.recordOn(line, name.endsWith("run") ? "run" : "return", event, 5000);
    } catch (error) {
      this.#log.debug(`The log didn't take ${name}: ${describeFailure(error)}`);
      return false;
    } finally {
      this.#sending.delete(name);
    }
    this.backlog = Math.max(0, this.backlog - 1);
    if (!this.#inMemory.delete(name)) this.#moveToSent(name, brokerIdOf(line));
    return true;
  }

  #moveToSent(name: string, broker: string): void {
    const path = join(this.#unsent, name);
    try {
      this.#disk.touch(path);
      this.#disk.rename(path, join(this.#sent, `${name}.${broker}`));
    } catch {
      this.#disk.remove(path);
    }
    this.#sweepLater();
  }

  #unsentNames(): string[] {
    return [
      ...this.#disk.list(this.#unsent).filter((name) => NAME.test(name)),
      ...this.#inMemory.keys(),
    ].sort();
  }

  /** Sends the backlog, oldest first, until it is empty or the connection ends. Never rejects. */
  async flush(): Promise<void> {
    const { line } = this.#uplink;
    if (!line || this.#flushing === line) return;
    this.#flushing = line;
    for (let failures = 0; !line.connection.isClosed(); failures++) {
      try {
        this.#recallFromOtherBrokers(brokerIdOf(line));
        if (await this.#sendBacklog(line)) break;
      } catch (error) {
        this.#log.error(`The spool can't be read: ${describeFailure(error)}`);
      }
      await pause(
        this.#platform.clock,
        jittered(this.#platform.random, Math.min(500 * 2 ** failures, 10_000)),
      );
    }
    if (this.#flushing === line) this.#flushing = undefined;
  }

  async #sendBacklog(line: Line): Promise<boolean> {
    for (let count = 0; ; ) {
      const names = this.#unsentNames().filter((name) => !this.#sending.has(name));
      if (names.length === 0) return true;
      for (const name of names) {
        const event = this.#inMemory.get(name) ?? this.#disk.read(join(this.#unsent, name));
        if (event && !(await this.#send(line, name, event))) return false;
        if (++count > BACKLOG_BURST) await pause(this.#platform.clock, BACKLOG_PAUSE_MS);
      }
    }
  }

  #recallFromOtherBrokers(broker: string): void {
    if (this.#checkedBroker === broker) return;
    for (const file of this.#disk.list(this.#sent)) {
      if (file.endsWith(`.${broker}`)) this.#sweepLater();
      else
        this.#disk.rename(join(this.#sent, file), join(this.#unsent, file.slice(0, file.lastIndexOf("."))));
    }
    this.backlog = this.#unsentNames().length;
    this.#checkedBroker = broker;
  }

  #sweepLater(): void {
    this.#sweepTimer ??= this.#platform.clock
      .after(SWEEP_EVERY_MS, () => {
        this.#sweepTimer = undefined;
        try {
          this.#sweep();
        } catch (error) {
          this.#log.warn(`The spool can't be tidied: ${describeFailure(error)}`);
        }
      })
      .unref();
  }

  /** While the broker is away nothing is dropped, since it may come back without these. */
  #sweep(): void {
    const { line } = this.#uplink;
    for (const file of this.#disk.list(this.#sent)) {
      const path = join(this.#sent, file);
      const isSafe =
        line &&
        file.endsWith(`.${brokerIdOf(line)}`) &&
        Math.abs(this.#platform.clock.wall() - (this.#disk.changedAt(path) ?? 0)) > KEEP_SENT_MS;
      if (isSafe) this.#disk.remove(path);
      else this.#sweepLater();
    }
  }
}

/** A broker takes a new id each time it starts. */
function brokerIdOf({ connection }: Line): string {
  return connection.info?.server_id.slice(0, 16).replace(/\W/g, "") ?? "unknown";
}
