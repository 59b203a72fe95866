import { constants } from "node:os";
import type { RunningJob } from "../../../libs/execution/index.ts";
import { JobAbort, signalCommand } from "../../../libs/host/system/index.ts";
import type { Clock, Timer } from "../../../libs/platform/index.ts";
import type { Call, RunResult, TargetRequest } from "../../../libs/protocol/index.ts";
import type { CallResult, Job } from "../runtime/index.ts";
import type { JobFolder } from "../store/job-folder.ts";
import { withEnding } from "./results.ts";

export interface JobOrder {
  readonly jid: string;
  readonly calls: readonly Call[];
  readonly user: string;
  readonly target: TargetRequest;
  readonly jobTimeoutSeconds?: number | undefined;
  /** The entry of the minion's schedule that it is a run of. */
  readonly schedule?: string | undefined;
}

const TERM_GRACE_MS = 2000;
/** How long a function gets to notice that it was killed, before the job is closed without it. */
const KILL_GRACE_MS = 3000;

/** One job in progress: its process groups, its time limit, and what ended it. */
export class ActiveJob implements Job {
  readonly jid: string;
  readonly order: JobOrder;
  onOutput: Job["onOutput"];
  log: Job["log"];
  /** The process that runs an isolated job, once it listens to `signal`. */
  ownPid: number | undefined;
  run: Job["run"];
  /** Set once a later daemon could adopt the job from there. */
  folder: JobFolder | undefined;
  /** Set once the job only waits for a reboot: when the host is due back, on the monotonic clock. */
  backBy: number | undefined;
  /** Tells the log of `backBy`, and gives whether it has it. Nobody waits for a job that lacks this. */
  announceReboot: (() => Promise<boolean>) | undefined;
  readonly #releases: (() => void)[] = [];
  #beganAt = 0;
  #controller: AbortController | undefined;
  readonly #groups = new Set<number>();
  readonly #signalled = new Set<number>();
  readonly #timers: Timer[] = [];
  readonly #clock: Clock;
  #cause: string | undefined;
  #abandon: (() => void) | undefined;

  constructor(order: JobOrder, clock: Clock) {
    this.#clock = clock;
    this.jid = order.jid;
    this.order = order;
  }

  /** Made on demand, since most quick jobs never look at it. */
  get #abort(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** Why it was told to end, if it was. */
  get cause(): string | undefined {
    return this.#cause;
  }

  /** The leader of its first live process group. */
  get pid(): number | undefined {
    return this.#groups.values().next().value;
  }

  get elapsedMs(): number {
    return this.#clock.monotonic() - this.#beganAt;
  }

  /** Until `--job-timeout`. */
  get remainingMs(): number {
    return (this.order.jobTimeoutSeconds || Number.POSITIVE_INFINITY) * 1000 - this.elapsedMs;
  }

  onRelease(action: () => void): void {
    this.#releases.push(action);
  }

  /** Lets go of what would bring the result to a later daemon. Call it once the spool has the result. */
  release(): void {
    this.folder = undefined;
    for (const action of this.#releases.splice(0)) action();
  }

  readonly onSpawn = (pid: number): void => {
    this.#groups.add(pid);
    if (this.#cause !== undefined) this.#signalGroup(pid, "SIGKILL");
  };

  readonly onExit = (pid: number): void => {
    this.#groups.delete(pid);
  };

  describe(): RunningJob {
    const { jid, calls, user, target } = this.order;
    const { args = [], kwargs = new Map() } = calls[0] ?? {};
    const fun = calls.map((call) => call.fun).join(",");
    return {
      jid,
      pid: this.pid ?? process.pid,
      fun,
      args,
      kwargs,
      target: target.expr,
      targetType: target.type,
      user,
    };
  }

  send(signal: NodeJS.Signals): void {
    for (const pid of this.#groups) this.#signalGroup(pid, signal);
  }

  #signalGroup(pid: number, signal: NodeJS.Signals): void {
    signalCommand(pid, signal);
    if (this.#cause !== undefined) this.#signalled.add(pid);
  }

  /**
   * Ends the job: nothing more is started, and every process group gets the signal. The first time, the job's
   * own process is spared for a moment, so that its code can act on `signal`.
   */
  end(signal: "SIGTERM" | "SIGKILL", cause: string): void {
    const spared = this.#cause === undefined ? this.ownPid : undefined;
    if (this.#cause === undefined) this.folder?.writeCause(cause);
    this.#cause ??= cause;
    // This comes first, or a state run could take its command's death for a failure, and go on.
    this.#abort.abort(new JobAbort(signal, cause));
    for (const pid of this.#groups) if (pid !== spared) this.#signalGroup(pid, signal);
    if (spared !== undefined) {
      this.#signalled.add(spared);
      this.#after(TERM_GRACE_MS, () => this.send("SIGKILL"));
    }
    if (signal === "SIGKILL") this.#after(KILL_GRACE_MS, () => this.#abandon?.());
  }

  /** Asks first, and insists after a moment. */
  terminate(cause: string, graceMs = TERM_GRACE_MS): void {
    this.end("SIGTERM", cause);
    this.#after(graceMs, () => this.end("SIGKILL", cause));
  }

  #after(ms: number, action: () => void): void {
    this.#timers.push(this.#clock.after(ms, action));
  }

  /**
   * Runs the work under the time limit, and gives the result as the log holds it. `elapsedMs` have passed under
   * earlier daemons.
   */
  async supervise(work: () => Promise<CallResult>, elapsedMs = 0): Promise<RunResult> {
    this.#beganAt = this.#clock.monotonic() - elapsedMs;
    const limit = this.order.jobTimeoutSeconds;
    if (limit) {
      const cause = `it reached its time limit (--job-timeout ${limit})`;
      this.#after(limit * 1000 - elapsedMs, () => this.terminate(cause));
    }
    const result = await new Promise<CallResult>((resolve) => {
      this.#abandon = () => resolve({ value: null, retcode: -constants.signals.SIGKILL, success: false });
      work().then(resolve, (error: Error) =>
        resolve({ value: `ERROR: ${error.message}`, retcode: 1, success: false }),
      );
    });
    for (const timer of this.#timers) timer.cancel();
    // Children may have outlived a leader that obeyed SIGTERM.
    for (const pid of this.#signalled) signalCommand(pid, "SIGKILL");
    const { value, retcode, success, outputter } = result;
    const durationMs = Math.round(this.elapsedMs);
    const killed = this.#cause ?? (retcode < 0 ? `it was ended by ${signalName(-retcode)}` : undefined);
    if (killed === undefined) return { value, retcode, success, outputter, durationMs };
    return {
      value: withEnding(result, "killed", `The job was killed: ${killed}.`),
      ...(outputter === "highstate" && { outputter }),
      retcode: retcode || 1,
      success: false,
      killed,
      durationMs,
    };
  }
}

function signalName(number: number): string {
  const [name] = Object.entries(constants.signals).find(([, each]) => each === number) ?? [];
  return name ? `signal ${number} (${name})` : `signal ${number}`;
}
