import { pause } from "../../../libs/platform/index.ts";
import { encode, type RunEvent } from "../../../libs/protocol/index.ts";
import type { Line } from "../link/uplink.ts";
import type { ActiveJob } from "./active-job.ts";
import type { Parts } from "./parts.ts";

const ANNOUNCE_REBOOT_WITHIN_MS = 60_000;

/** Tells the log that this process holds one dispatched job. */
export class JobVoice {
  isRunning = false;
  hasSaidRunning = false;
  readonly #parts: Parts;
  readonly #job: ActiveJob;

  constructor(parts: Parts, job: ActiveJob) {
    this.#parts = parts;
    this.#job = job;
    job.announceReboot = () => this.#announceReboot();
  }

  /** Gives the failure, if it was not acknowledged. */
  sayStarted(line: Line, timeoutMs: number): Promise<Error | undefined> {
    const { uplink, instance, clock } = this.#parts;
    const { jid, pid, backBy } = this.#job;
    const rebootSeconds =
      backBy === undefined ? undefined : Math.max(Math.ceil((backBy - clock.monotonic()) / 1000), 0);
    const started: RunEvent = { type: "started", jid, instance, session: line.session, pid, rebootSeconds };
    return uplink.recordOn(line, "run", encode(started), timeoutMs).then(
      () => undefined,
      (error: Error) => error,
    );
  }

  /** Tells the log that the job is running, if it is, until that is acknowledged or the connection ends. */
  async sayRunning(line: Line | undefined): Promise<void> {
    while (line && this.isRunning && !line.connection.isClosed()) {
      this.hasSaidRunning = true;
      if (!(await this.sayStarted(line, 3000))) return;
      await pause(this.#parts.clock, 1000);
    }
  }

  async #announceReboot(): Promise<boolean> {
    const { uplink, clock } = this.#parts;
    const { signal } = this.#job;
    const giveUpAt = clock.monotonic() + ANNOUNCE_REBOOT_WITHIN_MS;
    while (!signal.aborted && clock.monotonic() < giveUpAt) {
      if (uplink.line && !(await this.sayStarted(uplink.line, 3000))) return true;
      await pause(clock, 250, signal);
    }
    return false;
  }
}
