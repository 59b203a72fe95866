import { Dice } from "../../support/dice.ts";
import { SimDisk } from "./disk.ts";

/** Where simulated time begins, on a wall clock that is right. */
export const EPOCH_MS = Date.UTC(2030, 0, 1);

/** A machine: its disk, its wall clock and its link to the broker. */
export class Host {
  readonly world;
  readonly name: string;
  disk = new SimDisk();
  wallOffsetMs = 0;
  isCutOff = false;
  extraDelayMs = 0;
  uplinkBytesPerMs = Number.POSITIVE_INFINITY;
  /** When its uplink has sent all that it was given. */
  uplinkFreeAt = 0;
  /** How many of the log's next acknowledgements never reach it. */
  acksToLose = 0;
  process: SimProcess | undefined;
  #starts = 0;

  constructor(world, name: string) {
    this.world = world;
    this.name = name;
  }

  wall(): number {
    return EPOCH_MS + this.world.scheduler.now + this.wallOffsetMs;
  }

  spawn(): SimProcess {
    this.process = new SimProcess(this, `${this.name}#${++this.#starts}`);
    return this.process;
  }

  losePower(): void {
    this.process?.die({ closesSockets: false });
    this.disk.dropUnsynced(this.world.dice);
  }
}

/** One run of a program. Once it is dead nothing reaches it, and nothing that it still does has any effect. */
export class SimProcess {
  readonly host: Host;
  readonly name: string;
  readonly platform;
  readonly log;
  readonly links = new Set<{ reset(): void }>();
  isAlive = true;
  /** It dies just before this many more changes to its disk, in the middle of whatever it is doing. */
  writesToLive = Number.POSITIVE_INFINITY;
  #held: { timers: (() => void)[]; input: (() => void)[] } | undefined;
  #stalls = 0;

  constructor(host: Host, name: string) {
    this.host = host;
    this.name = name;
    const { scheduler, seed, trace } = host.world;
    const dice = new Dice(seed, name);
    const startedAt = scheduler.now;
    const clock = {
      monotonic: () => scheduler.now - startedAt,
      wall: () => Math.floor(host.wall()),
      sinceBoot: () => scheduler.now,
      after: (ms, action) => this.#setTimer(ms, action),
    };
    const random = { fraction: () => dice.fraction(), id: () => dice.between(2 ** 31, 2 ** 32).toString(36) };
    this.platform = { clock, random, disk: host.disk.seenBy(this, () => dice.between(1, 8)) };
    const say = (level) => (first, second) => {
      if (!this.isAlive) return;
      // An error that is logged with its stack is one that the code didn't expect.
      if (first?.err) host.world.violations.push(`${name} met an unexpected error: ${first.err.stack}`);
      trace(name, `${level}: ${first?.jid ?? ""} ${second ?? first}`);
    };
    this.log = Object.fromEntries(["debug", "info", "warn", "error"].map((level) => [level, say(level)]));
  }

  get isResponsive(): boolean {
    return this.isAlive && !this.#held;
  }

  #setTimer(ms: number, action: () => void) {
    const { scheduler } = this.host.world;
    let isCancelled = false;
    // As in Node, no timer is shorter than a millisecond.
    const event = scheduler.at(scheduler.now + Math.max(ms, 1), () =>
      this.#perform("timers", () => isCancelled || action()),
    );
    return {
      cancel() {
        isCancelled = true;
        event.action = undefined;
      },
      unref() {
        return this;
      },
    };
  }

  /** Input from a socket or the disk. */
  receiveAt(time: number, action: () => void): void {
    this.host.world.scheduler.at(time, () => this.#perform("input", action));
  }

  #perform(kind: "timers" | "input", action: () => void): void {
    if (!this.isAlive) return;
    if (this.#held) this.#held[kind].push(action);
    else action();
  }

  /** As in Node, the timers that came due meanwhile run before the input that waited. */
  async stall(ms: number): Promise<void> {
    const { scheduler } = this.host.world;
    this.#held ??= { timers: [], input: [] };
    this.#stalls++;
    await scheduler.sleep(ms);
    if (--this.#stalls > 0) return;
    const { timers, input } = this.#held;
    this.#held = undefined;
    for (const action of timers) scheduler.at(scheduler.now, () => this.#perform("timers", action));
    for (const action of input) this.receiveAt(scheduler.now, action);
  }

  die({ closesSockets } = { closesSockets: true }): void {
    this.isAlive = false;
    if (closesSockets) for (const link of this.links) link.hangUp(this);
  }
}
