import { join } from "node:path";
import { describeFailure } from "../../../libs/bus/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import { type Disk, jittered, pause, type Timer } from "../../../libs/platform/index.ts";
import { MAX_RECEIPTS, type Receipt } from "../../../libs/protocol/index.ts";
import { areStored, type Inquirer } from "../link/ask-about-log.ts";
import { brokerIdOf, type Line } from "../link/uplink.ts";

/** A broker syncs its disk lazily, so an event that it has acknowledged is kept this much longer. */
const KEEP_SENT_MS = 300_000;
const SHORTEST_SWEEP_PAUSE_MS = 60_000;

interface Sent {
  readonly path: string;
  readonly name: string;
  readonly broker: string;
  /** Earlier versions kept none. */
  readonly receipt: Receipt | undefined;
}

/** The events that a broker has taken and may yet lose, a file each, named `JID.FAMILY.BROKER-SEQUENCE-DIGEST`. */
export class SentEvents {
  readonly #folder: string;
  readonly #inquirer: Inquirer;
  readonly #disk: Disk;
  readonly #log: Logger;
  /** Every event here is known to be with this broker. */
  #checkedBroker: string | undefined;
  #sweepTimer: Timer | undefined;

  constructor(folder: string, inquirer: Inquirer, log: Logger) {
    this.#folder = folder;
    this.#inquirer = inquirer;
    this.#disk = inquirer.platform.disk;
    this.#log = log;
    this.#disk.makeFolder(folder);
  }

  /** Moves an event's file here. */
  take(path: string, name: string, line: Line, { sequence, digest }: Receipt): void {
    const broker = brokerIdOf(line);
    if (broker !== this.#checkedBroker) this.#checkedBroker = undefined;
    this.#disk.touch(path);
    this.#disk.rename(path, join(this.#folder, `${name}.${broker}-${sequence}-${digest}`));
    this.#sweepLater(KEEP_SENT_MS);
  }

  pathOf(name: string): string | undefined {
    return this.#list().find((sent) => sent.name === name)?.path;
  }

  #list(): Sent[] {
    return this.#disk.list(this.#folder).map((file) => {
      const dot = file.lastIndexOf(".");
      const [broker = "", sequence, digest] = file.slice(dot + 1).split("-");
      const receipt =
        digest && /^\d{1,15}$/.test(sequence ?? "") ? { sequence: Number(sequence), digest } : undefined;
      return { path: join(this.#folder, file), name: file.slice(0, dot), broker, receipt };
    });
  }

  /** Gives back the files of what an earlier broker took, unless the master finds it in the log. */
  async recall(line: Line, giveBack: (path: string, name: string) => void): Promise<void> {
    const broker = brokerIdOf(line);
    const { uplink, platform } = this.#inquirer;
    // The master asks for an open job's return itself, so this can wait until a large fleet is back.
    if (this.#checkedBroker !== broker && !line.isFirst && uplink.spreadMs > 0) {
      await pause(platform.clock, jittered(platform.random, uplink.spreadMs));
      if (line.connection.isClosed()) return;
    }
    while (this.#checkedBroker !== broker) {
      const all = this.#list();
      const doubtful = all.filter((sent) => sent.broker !== broker);
      if (all.length > 0) this.#sweepLater();
      if (doubtful.length === 0) this.#checkedBroker = broker;
      for (let at = 0; at < doubtful.length; at += MAX_RECEIPTS) {
        const batch = doubtful.slice(at, at + MAX_RECEIPTS);
        const receipts = batch.flatMap(({ receipt }) => receipt ?? []);
        const found = await areStored(this.#inquirer, line, receipts);
        // The answer may be about a later broker, whose connection does this work anew.
        if (line.connection.isClosed()) return;
        for (const { path, name, receipt } of batch) {
          // The master may have asked for it meanwhile.
          if (this.#disk.changedAt(path) === undefined) continue;
          if (receipt && found?.[receipts.indexOf(receipt)]) this.take(path, name, line, receipt);
          else giveBack(path, name);
        }
      }
    }
  }

  #sweepLater(dueInMs = 0): void {
    this.#sweepTimer ??= this.#inquirer.platform.clock
      .after(Math.max(dueInMs, SHORTEST_SWEEP_PAUSE_MS), () => {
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
    const { uplink, platform } = this.#inquirer;
    const { line } = uplink;
    let dueInMs = Number.POSITIVE_INFINITY;
    for (const { path, broker } of this.#list()) {
      const leftMs = KEEP_SENT_MS - Math.abs(platform.clock.wall() - (this.#disk.changedAt(path) ?? 0));
      if (line && broker === brokerIdOf(line) && leftMs <= 0) this.#disk.remove(path);
      else dueInMs = Math.min(dueInMs, leftMs);
    }
    if (dueInMs < Number.POSITIVE_INFINITY) this.#sweepLater(dueInMs);
  }
}
