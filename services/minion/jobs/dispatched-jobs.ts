import type { Dispatch, Inquiry } from "../../../libs/protocol/index.ts";
import type { Line } from "../link/uplink.ts";
import type { AdoptedJob } from "./adopted-job.ts";
import { HeldJob } from "./held-job.ts";
import { Kills } from "./kills.ts";
import { repeatLastWord } from "./last-word.ts";
import type { Parts } from "./parts.ts";

const MAX_REMEMBERED_DISPATCHES = 256;

/** Takes the master's dispatches, and holds each job until its last event is on its way. */
export class DispatchedJobs {
  readonly #parts: Parts;
  readonly #held = new Map<string, HeldJob | AdoptedJob>();
  readonly #kills = new Kills();
  readonly #work = new Set<Promise<void>>();
  /** The last dispatches that were run. A master sends one twice on a connect, and quick jobs aren't journalled. */
  readonly #lastRun = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.workshop.findWaiting = (jid) => this.#held.get(jid)?.job;
  }

  receive(order: Dispatch | Inquiry, line: Line): void {
    if (!this.#parts.signal.aborted) this.#track(order.jid, this.#take(order, line));
  }

  /** Holds a job that an earlier daemon began. This comes before any connection. */
  adopt(adopted: AdoptedJob): void {
    const { jid } = adopted.job;
    this.#held.set(jid, adopted);
    this.#track(
      jid,
      adopted.finish().finally(() => this.#held.delete(jid)),
    );
  }

  /** How many adopted jobs are runs of this entry of the schedule. */
  adoptedRunsOf(name: string): number {
    return Array.from(this.#held.values()).filter(({ job }) => job.order.schedule === name).length;
  }

  #track(jid: string, handling: Promise<void>): void {
    const work = handling
      .catch((error: unknown) => this.#parts.log.error({ err: error, jid }, "A job could not be handled."))
      .finally(() => this.#work.delete(work));
    this.#work.add(work);
  }

  /** A job that is sent again is answered with what has become of it. */
  async #take(order: Dispatch | Inquiry, line: Line): Promise<void> {
    const { jid } = order;
    const known = this.#held.get(jid);
    if (known) {
      if (order.type === "dispatch" && known instanceof HeldJob) known.receiveAgain(order, line);
      return known.voice.sayRunning(line);
    }
    const fate = this.#parts.journal.fateOf(jid);
    const isRecipient = order.type === "dispatch" || order.isRecipient;
    if (fate) return repeatLastWord(this.#parts, jid, fate, isRecipient ? line : undefined);
    const key = `${jid} ${order.startBy}`;
    if (order.type === "dispatch" && this.#lastRun.has(key)) return;
    const held = new HeldJob(this.#parts, order, line);
    this.#held.set(jid, held);
    this.#kills.enforce(held.job);
    try {
      if (order.type === "inquiry") await held.answer(order);
      else if ((await held.handle(this.#held.size)) && !held.isUnacknowledged) this.#remember(key);
    } finally {
      this.#held.delete(jid);
    }
  }

  #remember(key: string): void {
    const [oldest = key] = this.#lastRun.add(key);
    if (this.#lastRun.size > MAX_REMEMBERED_DISPATCHES) this.#lastRun.delete(oldest);
  }

  kill(jid: string, user: string): void {
    this.#kills.note(jid, user);
    this.#kills.enforce(this.#held.get(jid)?.job);
  }

  /** On a new connection: a job that the master took for lost is running after all. */
  resume(line: Line): void {
    for (const held of this.#held.values()) void held.voice.sayRunning(line);
  }

  /** Resolves once no job is held. */
  async drained(): Promise<void> {
    await Promise.all(this.#work);
  }
}
