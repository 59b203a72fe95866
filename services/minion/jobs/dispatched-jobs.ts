import type { Dispatch } from "../../../libs/protocol/index.ts";
import type { Line } from "../link/uplink.ts";
import { HeldJob } from "./held-job.ts";
import { Kills } from "./kills.ts";
import type { Parts } from "./parts.ts";

/** Takes the master's dispatches, and holds each job until its last event is on its way. */
export class DispatchedJobs {
  readonly #parts: Parts;
  readonly #held = new Map<string, HeldJob>();
  readonly #kills = new Kills();
  readonly #work = new Set<Promise<void>>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.workshop.findWaiting = (jid) => this.#held.get(jid)?.job;
  }

  receive(dispatch: Dispatch, line: Line): void {
    const { journal, log, signal } = this.#parts;
    const { jid } = dispatch;
    const known = this.#held.get(jid);
    known?.receiveAgain(dispatch, line);
    if (known || journal.has(jid) || signal.aborted) return;
    const held = new HeldJob(this.#parts, dispatch, line);
    this.#held.set(jid, held);
    this.#kills.enforce(held.job);
    const work = held
      .handle(this.#held.size)
      .catch((error: unknown) => log.error({ err: error, jid }, "A job could not be handled."))
      .finally(() => {
        this.#held.delete(jid);
        this.#work.delete(work);
      });
    this.#work.add(work);
  }

  kill(jid: string, user: string): void {
    this.#kills.note(jid, user);
    this.#kills.enforce(this.#held.get(jid)?.job);
  }

  /** On a new connection: a job that the master took for lost is running after all. */
  resume(line: Line): void {
    for (const held of this.#held.values()) void held.sayRunning(line);
  }

  /** Resolves once no job is held. */
  async drained(): Promise<void> {
    await Promise.all(this.#work);
  }
}
