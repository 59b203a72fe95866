import type { MinionHost, RunMode, RunningJob } from "../../../libs/execution/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import { systemClock } from "../../../libs/platform/index.ts";
import type { Call, RunResult } from "../../../libs/protocol/index.ts";
import type { JobDirectory, RemoteHost } from "../host/remote-host.ts";
import type { ActiveJob } from "./active-job.ts";
import { executeCalls, modeOf, needsMasterSettings } from "./execute-calls.ts";
import { Slots } from "./slots.ts";

const DEFAULT_MAX_JOBS = 128;
const STOP_GRACE_MS = 500;

/** Where jobs run, whether the master sent them or the schedule did. */
export class Workshop implements JobDirectory {
  /** For jobs that aren't quick. */
  readonly slots: Slots;
  /** Finds a job that the minion has been sent, and has yet to start. */
  findWaiting: ((jid: string) => ActiveJob | undefined) | undefined;
  readonly #host: RemoteHost;
  readonly #log: Logger;
  readonly #running = new Map<string, { job: ActiveJob; mode: RunMode }>();

  constructor(host: RemoteHost, processCountMax: number, log: Logger) {
    this.#host = host;
    this.#log = log;
    this.slots = new Slots(processCountMax > 0 ? processCountMax : DEFAULT_MAX_JOBS, systemClock);
    host.jobs = this;
  }

  modeOf(calls: readonly Call[]): Promise<RunMode> {
    return modeOf(calls, this.#host.opts);
  }

  /** Never rejects. */
  async run(job: ActiveJob, mode: RunMode): Promise<RunResult> {
    this.#running.set(job.jid, { job, mode });
    job.log = (level, message) => this.#log[level]({ jid: job.jid }, message);
    const result = await job.supervise(() => this.#execute(job, mode));
    this.#running.delete(job.jid);
    return result;
  }

  async #execute(job: ActiveJob, mode: RunMode) {
    const host = this.#host;
    const { calls } = job.order;
    await host.noticeEditedGrains()?.catch((error: Error) => this.#log.warn(error.message));
    const prepared = (await needsMasterSettings(calls, host.opts)) ? host.syncSettings() : undefined;
    if (mode === "isolated") {
      // Its failure is reported by the job, once the module that awaits it has loaded.
      prepared?.catch(() => undefined);
      return (await import("./isolated.ts")).runIsolated(this.#hostFor(job), job, prepared);
    }
    await prepared;
    return executeCalls(mode === "quick" ? host : this.#hostFor(job), job, calls);
  }

  /** A job doesn't see itself among the running ones. */
  #hostFor(job: ActiveJob): MinionHost {
    return {
      ...this.#host,
      runningJobs: async () => this.list().filter(({ jid }) => jid !== job.jid),
      signalJob: async (jid, signal) => this.signal(jid, signal, job.order.user),
    };
  }

  list(): RunningJob[] {
    return Array.from(this.#running.values()).flatMap(({ job, mode }) =>
      mode === "quick" ? [] : [job.describe()],
    );
  }

  signal(jid: string, signal: NodeJS.Signals, user = "an operator"): number | undefined {
    const endsIt = signal === "SIGKILL" || signal === "SIGTERM";
    const job = this.#running.get(jid)?.job ?? (endsIt ? this.findWaiting?.(jid) : undefined);
    const pid = job?.describe().pid;
    if (endsIt)
      job?.end(signal, `${user} sent it ${signal} (saltutil.${signal === "SIGKILL" ? "kill" : "term"}_job)`);
    else job?.send(signal);
    return pid;
  }

  terminateAll(cause: string): void {
    for (const { job } of this.#running.values()) job.terminate(cause, STOP_GRACE_MS);
  }
}
