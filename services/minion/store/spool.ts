import { join } from "node:path";
import { describeFailure, receiptFor } from "../../../libs/bus/index.ts";
import { ExecutionError } from "../../../libs/execution/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import { type Disk, type Platform, pause, UNFINISHED_SUFFIX } from "../../../libs/platform/index.ts";
import { decodeEvent, type Receipt, subjectOf } from "../../../libs/protocol/index.ts";
import { Chore } from "../link/chore.ts";
import { SMALL_EVENT_BYTES } from "../link/pace.ts";
import type { Line, Uplink } from "../link/uplink.ts";
import { hasDigest, withDigest, withoutDigest } from "./checked-file.ts";
import { LargeReturns } from "./large-returns.ts";
import type { MinionSecrets } from "./secrets.ts";
import { SentEvents } from "./sent-events.ts";
import { WithheldReturns } from "./withheld-returns.ts";

export type SpooledFamily = "run" | "return";

/** When a file is synced: before it gets its name, just after, or not at all. */
export type Sync = "first" | "soon" | "never";

interface Handling {
  /** The size up to which a return needs no room from the master. */
  readonly unaskedBytes?: number;
  /** Called once not even a power loss can take the event: it is synced to disk, or in the log. */
  onSafe?(): void;
}

/** A backlog is sent well under `minion_event_rate`. */
const BACKLOG_BURST = 500;
const BACKLOG_PAUSE_MS = 10;
/** While this many events wait for the log, the minion starts nothing of its own accord that would add one. */
export const MAX_BACKLOG = 20_000;
const MAX_HELD_IN_MEMORY = 1000;
/** Each is in memory while it is sent, or waits for a master. Further ones wait on disk. */
const MAX_LARGE_AT_ONCE = 3;
const NAME = /^\d{20}\.(run|return)$/;

const jidIn = (name: string): string => name.slice(0, name.indexOf("."));
const familyIn = (name: string): SpooledFamily => (name.endsWith("run") ? "run" : "return");

/** Whether a return may have to wait, for room in the log or for the link. */
export function isLargeReturn(event: Uint8Array, unaskedBytes = SMALL_EVENT_BYTES): boolean {
  return event.length > Math.min(unaskedBytes, SMALL_EVENT_BYTES);
}

/** For a process other than the daemon, which sends the event when it next connects. */
export async function leaveInSpool(
  disk: Disk,
  folder: string,
  serial: string,
  event: Uint8Array,
): Promise<void> {
  const unsent = join(folder, "unsent");
  disk.makeFolder(unsent);
  disk.replace(join(unsent, `${serial}.run`), withDigest(event), { flush: true });
  await disk.sync(unsent);
}

/**
 * Events on their way to the log, a file each, named `JID.FAMILY`. They wait in `unsent`, where small ones pass
 * large ones, and then in `sent`.
 */
export class Spool {
  /** How many events the log doesn't have yet. */
  backlog: number;
  readonly #unsent: string;
  readonly #uplink: Uplink;
  readonly #log: Logger;
  readonly #platform: Platform;
  readonly #disk: Disk;
  readonly #sent: SentEvents;
  readonly #largeReturns: LargeReturns;
  readonly #withheld: WithheldReturns;
  readonly #chores: Chore[];
  /** What the disk refused. */
  readonly #inMemory = new Map<string, { event: Uint8Array; onSafe: Handling["onSafe"] }>();
  /** The unsent returns that are known to be large, with their `unaskedBytes`. */
  readonly #large = new Map<string, number>();
  readonly #sending = new Set<string>();
  readonly #onTorn: (jid: string) => void;

  /** `onTorn` hears of a job whose event was found damaged when it was to be sent. */
  constructor(
    folder: string,
    uplink: Uplink,
    log: Logger,
    platform: Platform,
    secrets: MinionSecrets,
    onTorn: (jid: string) => void,
  ) {
    const { disk } = platform;
    this.#onTorn = onTorn;
    this.#platform = platform;
    this.#disk = disk;
    this.#unsent = join(folder, "unsent");
    this.#uplink = uplink;
    this.#log = log;
    this.#sent = new SentEvents(join(folder, "sent"), { uplink, platform }, log);
    this.#largeReturns = new LargeReturns(join(folder, "parts"), { uplink, platform });
    this.#withheld = new WithheldReturns(join(folder, "withheld"), platform, secrets);
    this.#chores = [
      this.#chore((line) => this.#recall(line)),
      this.#chore((line) => this.#sendBacklog(line, "small")),
      this.#chore((line) => this.#sendBacklog(line, "large")),
    ];
    disk.makeFolder(this.#unsent);
    for (const name of disk.list(this.#unsent))
      if (name.endsWith(UNFINISHED_SUFFIX)) disk.remove(join(this.#unsent, name));
    this.backlog = this.#unsentNames().length;
  }

  #chore(attempt: (line: Line) => Promise<boolean>): Chore {
    return new Chore(this.#platform, (line) =>
      attempt(line).catch((error: unknown) => {
        if (!line.connection.isClosed())
          this.#log.error(`The spool can't be read: ${describeFailure(error)}`);
        return false;
      }),
    );
  }

  holdsReturnOf(jid: string): boolean {
    return this.#read(`${jid}.return`) instanceof Uint8Array;
  }

  /** Gives whether the job's return is still kept. */
  sendReturnAgain(jid: string): boolean {
    const name = `${jid}.return`;
    if (this.#inMemory.has(name) || this.holdsReturnOf(jid)) return true;
    const path = this.#sent.pathOf(name);
    if (path === undefined) return false;
    this.#takeBack(path, name);
    void this.flush();
    return true;
  }

  /** The event survives this process from the moment this returns. Resolves after one attempt to send it. */
  async put(
    jid: string,
    family: SpooledFamily,
    event: Uint8Array,
    { unaskedBytes = SMALL_EVENT_BYTES, onSafe }: Handling = {},
  ): Promise<void> {
    const name = `${jid}.${family}`;
    const synced = this.#write(name, event, onSafe);
    if (!synced) return;
    this.backlog++;
    const isLarge = family === "return" && isLargeReturn(event, unaskedBytes);
    const mustWait =
      isLarge &&
      Array.from(this.#sending).filter((each) => this.#large.has(each)).length >= MAX_LARGE_AT_ONCE;
    if (isLarge) this.#large.set(name, unaskedBytes);
    const { line } = this.#uplink;
    // The log and the disk race, so the operator doesn't wait for a sync.
    if (!line || mustWait || !(await this.#send(line, name, event, synced))) void this.flush();
    await synced;
  }

  /** For a tagged event, which goes to the log after those that already wait. Resolves once it is on disk. */
  async putInTurn(serial: string, event: Uint8Array, sync: Sync = "soon"): Promise<void> {
    const synced = this.backlog < MAX_BACKLOG && this.#write(`${serial}.run`, event, undefined, sync);
    if (!synced) {
      throw new ExecutionError(
        `The spool has no room: ${this.backlog} events are waiting for the log. Check the minion's connection and disk.`,
      );
    }
    this.backlog++;
    void this.flush();
    await synced;
  }

  /** Gives a promise of the file's sync, or `undefined` if the event can be kept nowhere. */
  #write(
    name: string,
    event: Uint8Array,
    onSafe: Handling["onSafe"],
    sync: Sync = "soon",
  ): Promise<void> | undefined {
    const path = join(this.#unsent, name);
    try {
      this.#disk.replace(path, withDigest(event), { flush: sync === "first" });
    } catch (error) {
      const hasRoom = this.#inMemory.size < MAX_HELD_IN_MEMORY;
      const fate = hasRoom ? "is held in memory only" : "is dropped";
      this.#log.error(
        `The spool can't be written (${describeFailure(error)}); job ${jidIn(name)}'s result ${fate}.`,
      );
      if (!hasRoom) return undefined;
      this.#inMemory.set(name, { event, onSafe });
      return Promise.resolve();
    }
    if (sync === "never") return Promise.resolve();
    return Promise.allSettled([this.#disk.sync(path), this.#disk.sync(this.#unsent)]).then(onSafe);
  }

  /** A file that is not as it was written is removed. */
  #read(name: string): Uint8Array | "torn" | undefined {
    const path = join(this.#unsent, name);
    const file = this.#disk.read(path);
    if (!file) return undefined;
    const isEvent = (): boolean =>
      decodeEvent(subjectOf(familyIn(name), this.#uplink.id), file).event.type !== "unreadable";
    // Earlier versions wrote no digest.
    const event = hasDigest(file) ? withoutDigest(file) : isEvent() && file;
    if (event) return event;
    this.#log.error(`${path} is damaged, as by a power loss, so that result is lost.`);
    this.#disk.remove(path);
    this.#forget(name);
    return "torn";
  }

  #forget(name: string): void {
    this.backlog = Math.max(0, this.backlog - 1);
    this.#large.delete(name);
  }

  async #send(line: Line, name: string, event: Uint8Array, synced?: Promise<void>): Promise<boolean> {
    this.#sending.add(name);
    try {
      const receipt = await this.#deliver(line, name, event, synced);
      await synced;
      this.#retire(name, line, receipt);
      return true;
    } catch (error) {
      this.#log.debug(`The log didn't take ${name}: ${describeFailure(error)}`);
      return false;
    } finally {
      this.#sending.delete(name);
      // A later connection has passed over this event.
      if (line.connection.isClosed()) void this.flush();
    }
  }

  async #deliver(line: Line, name: string, event: Uint8Array, synced?: Promise<void>): Promise<Receipt> {
    const unaskedBytes = this.#large.get(name);
    if (unaskedBytes === undefined)
      return receiptFor(await this.#uplink.recordOn(line, familyIn(name), event), event);
    const result = await this.#largeReturns.deliver(line, { jid: jidIn(name), event, unaskedBytes });
    if (!("refusal" in result)) return result;
    await synced;
    const { standIn, notice } = await this.#withheld.standInFor(event, result.refusal);
    this.#log.warn({ jid: jidIn(name) }, notice);
    const { onSafe } = this.#inMemory.get(name) ?? {};
    this.#inMemory.delete(name);
    this.#large.delete(name);
    // The journal has closed the job by now, so no power loss may tear this file.
    await this.#write(name, standIn, onSafe, "first");
    return this.#deliver(line, name, standIn);
  }

  #retire(name: string, line: Line, receipt: Receipt): void {
    const path = join(this.#unsent, name);
    const held = this.#inMemory.get(name);
    this.#forget(name);
    this.#inMemory.delete(name);
    held?.onSafe?.();
    try {
      if (held) this.#disk.remove(path);
      else this.#sent.take(path, name, line, receipt);
    } catch {
      // Left where it is, it would be sent without end.
      this.#disk.remove(path);
    }
  }

  #unsentNames(): string[] {
    const onDisk = this.#disk.list(this.#unsent).filter((name) => NAME.test(name));
    return [...new Set([...onDisk, ...this.#inMemory.keys()])].sort();
  }

  /** Sends what the log lacks, oldest first, until nothing is left or the connection ends. Never rejects. */
  async flush(): Promise<void> {
    const { line } = this.#uplink;
    if (line) await Promise.all(this.#chores.map((chore) => chore.start(line)));
  }

  async #sendBacklog(line: Line, lane: "small" | "large"): Promise<boolean> {
    if (lane === "large" && this.#large.size === 0) return true;
    const isDue = (name: string): boolean =>
      !this.#sending.has(name) && this.#large.has(name) === (lane === "large");
    let count = 0;
    for (const name of this.#unsentNames()) {
      const event = isDue(name) && (this.#inMemory.get(name)?.event ?? this.#read(name));
      if (!event) continue;
      if (event === "torn") this.#onTorn(jidIn(name));
      else if (lane === "small" && isLargeReturn(event)) {
        this.#large.set(name, SMALL_EVENT_BYTES);
        void this.flush();
      } else if (!(await this.#send(line, name, event))) return false;
      if (++count > BACKLOG_BURST) await pause(this.#platform.clock, BACKLOG_PAUSE_MS);
    }
    return true;
  }

  #takeBack(path: string, name: string): void {
    this.#disk.rename(path, join(this.#unsent, name));
    this.backlog++;
  }

  async #recall(line: Line): Promise<boolean> {
    let recalled = 0;
    await this.#sent.recall(line, (path, name) => {
      this.#takeBack(path, name);
      recalled++;
    });
    if (recalled > 0) void this.flush();
    return true;
  }
}
