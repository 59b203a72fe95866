import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { minionPaths } from "../../../libs/config/index.ts";
import type { RunMode, RunningJob } from "../../../libs/execution/index.ts";
import { systemClock } from "../../../libs/platform/index.ts";
import type { Call, RunResult } from "../../../libs/protocol/index.ts";
import type { JobDirectory, RemoteHost } from "../host/remote-host.ts";
import type { CallResult } from "../runtime/index.ts";
import type { ActiveJob } from "./active-job.ts";
import { executeCalls, modeOf, needsMasterSettings } from "./execute-calls.ts";
import type { DaemonHost } from "./job-messages.ts";
import type { Daemon } from "./keeping.ts";
import { placeOf } from "./placement.ts";
import { Slots } from "./slots.ts";

const DEFAULT_MAX_JOBS = 128;
const STOP_GRACE_MS = 500;

/** Where jobs run, whether the master sent them or the schedule did. */
export class Workshop implements JobDirectory {
  /** For jobs that aren't quick. */
  readonly slots: Slots;
  /** Finds a job that the minion has been sent, and has yet to start. */
  findWaiting: ((jid: string) => ActiveJob | undefined) | undefined;
  /** Counts the jobs that apply states, for the beacons that rest meanwhile. */
  readonly stateRuns = { begun: 0, ended: 0 };
  readonly #host: RemoteHost;
  readonly #daemon: Daemon;
  /** Holds a folder for each job that can outlive this daemon. */
  readonly #folder: string;
  readonly #running = new Map<string, { job: ActiveJob; mode: RunMode }>();

  constructor(host: RemoteHost, daemon: Daemon) {
    this.#host = host;
    this.#daemon = daemon;
    this.#folder = join(minionPaths(daemon.config).state, "running");
    const processCountMax = daemon.config.settings.process_count_max;
    this.slots = new Slots(processCountMax > 0 ? processCountMax : DEFAULT_MAX_JOBS, systemClock);
    host.jobs = this;
  }

  async modeOf(calls: readonly Call[]): Promise<RunMode> {
    const mode = await modeOf(calls, this.#host);
    // The site's grains are read first, which may outlast the time that a quick job has.
    return mode === "quick" && this.#host.site.isBehind ? "supervised" : mode;
  }

  /** Only a journalled job can outlive the daemon. The caller releases the job. Never rejects. */
  run(job: ActiveJob, mode: RunMode, isJournalled = mode !== "quick"): Promise<RunResult> {
    const path = isJournalled ? join(this.#folder, job.jid) : undefined;
    return this.supervise(job, mode, async () => {
      const result = await this.#execute(job, mode, path);
      return result.reboot
        ? (await import("./reboot.ts")).rebootAfter(job, result, path, this.#daemon)
        : result;
    });
  }

  async supervise(
    job: ActiveJob,
    mode: RunMode,
    work: () => Promise<CallResult>,
    elapsedMs?: number,
  ): Promise<RunResult> {
    this.#running.set(job.jid, { job, mode });
    job.log = (level, message) =>
      this.#daemon.log[level](
        { jid: job.jid },
        String(this.#host.secrets?.masker.mask(message).value ?? message),
      );
    const isStateRun = job.order.calls.some(({ fun }) => fun.startsWith("state."));
    if (isStateRun) this.stateRuns.begun++;
    const result = await job.supervise(work, elapsedMs);
    if (isStateRun) this.stateRuns.ended++;
    this.#running.delete(job.jid);
    return result;
  }

  async #execute(job: ActiveJob, mode: RunMode, path: string | undefined): Promise<CallResult> {
    const host = this.#host;
    const { calls } = job.order;
    await host.noticeEditedGrains()?.catch((error: Error) => this.#daemon.log.warn(error.message));
    const prepared = (await needsMasterSettings(calls)) ? host.syncSettings() : undefined;
    const place = placeOf(calls, mode, path !== undefined);
    const { sharedRuns } = this.#daemon;
    if (sharedRuns?.takes(calls, host)) return sharedRuns.run(this.hostFor(job), job, prepared);
    if (place === "process") {
      // Its failure is reported by the job, once the module that awaits it has loaded.
      prepared?.catch(() => undefined);
      const { runIsolated } = await import("./isolated.ts");
      // With no summary, the job searches the roots itself.
      const siteSummary = host.site.isCurrent ? host.siteSummary : undefined;
      return runIsolated({ ...this.hostFor(job), siteSummary }, job, {
        prepared,
        path,
        daemon: this.#daemon,
      });
    }
    if (place === "shell" && path !== undefined) {
      const { runKept } = await import("./kept-command.ts");
      job.run = (command) => runKept(command, job, path, host.configDir);
    }
    await prepared;
    return executeCalls(mode === "quick" ? host : this.hostFor(job), job, calls);
  }

  /** The paths of the jobs' folders. At the start, they are what the last daemon has left. */
  jobFolders(): string[] {
    return existsSync(this.#folder) ? readdirSync(this.#folder).map((jid) => join(this.#folder, jid)) : [];
  }

  /** A job doesn't see itself among the running ones. */
  hostFor(job: ActiveJob): DaemonHost {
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

  /** Ends the jobs that can't outlive this daemon. */
  terminateOwn(cause: string): void {
    for (const { job } of this.#running.values()) if (!job.folder) job.terminate(cause, STOP_GRACE_MS);
  }

  /** Ends the others, for a host that is going down, unless that is what they wait for. */
  terminateKept(cause: string): void {
    for (const { job } of this.#running.values())
      if (job.folder && job.backBy === undefined) job.terminate(cause, STOP_GRACE_MS);
  }
}
