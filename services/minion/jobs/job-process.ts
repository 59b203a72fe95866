import { setImmediate } from "node:timers/promises";
import { Channel, connectToParent, onCall } from "../../../libs/child/index.ts";
import { JobAbort } from "../../../libs/host/system/index.ts";
import type { CallResult, Job } from "../runtime/index.ts";
import { JobFolder } from "../store/job-folder.ts";
import { DaemonLine } from "./daemon-line.ts";
import { executeCalls } from "./execute-calls.ts";
import {
  commandExited,
  commandOutput,
  commandSpawned,
  hostStandIn,
  type JobStart,
  logLine,
  resumeJob,
  runJob,
} from "./job-messages.ts";
import { listenIn } from "./job-socket.ts";
import { describeUnsendable } from "./results.ts";

/** The process of an isolated job. It holds no connection: all that it needs comes through a daemon. */
export function runJobProcess(): Promise<void> {
  return new JobProcess().serve();
}

class JobProcess {
  readonly #ending = new AbortController();
  readonly #daemon = new DaemonLine(this.#ending.signal);
  readonly #commands = new Set<number>();
  #folder: JobFolder | undefined;
  #running: Promise<CallResult> | undefined;

  /** A job whose daemon has gone runs to its end. A daemon that has the result removes the folder before it goes. */
  async serve(): Promise<void> {
    const parent = connectToParent([
      onCall(runJob, (start, cancelled) => {
        this.#heed(cancelled);
        this.#running = this.#run(start);
        return this.#running;
      }),
    ]);
    this.#daemon.attach(parent);
    await parent.closed;
    const [running, folder] = [this.#running, this.#folder];
    if (!running) return;
    if (folder?.exists)
      listenIn(folder, (socket) => this.#greet(new Channel(socket, [this.#resumer(running)])));
    const result = await running.catch(() => undefined);
    while (this.#daemon.channel) await this.#daemon.channel.closed;
    if (!result || !folder?.exists || folder.writeResult(result)) return;
    const value = `ERROR: ${describeUnsendable("it could not be saved while no minion was running.")}`;
    folder.writeResult({ value, retcode: result.retcode || 1, success: false });
  }

  #resumer(running: Promise<CallResult>) {
    return onCall(resumeJob, (_request, cancelled) => {
      this.#heed(cancelled);
      return running;
    });
  }

  #greet(channel: Channel): void {
    this.#daemon.attach(channel);
    for (const pid of this.#commands) void channel.notify(commandSpawned, pid);
  }

  #heed(cancelled: AbortSignal): void {
    // The daemon signals the commands itself, and this reason leaves them to it.
    const end = (): void => this.#ending.abort(new JobAbort("SIGTERM", String(cancelled.reason)));
    cancelled.addEventListener("abort", end);
  }

  async #run(start: JobStart): Promise<CallResult> {
    const daemon = this.#daemon;
    const folder = start.folder === undefined ? undefined : new JobFolder(start.folder);
    this.#folder = folder;
    daemon.expectsMore = folder !== undefined;
    // A job that was killed while this process started must not begin.
    await setImmediate();
    this.#ending.signal.throwIfAborted();
    const job: Job = {
      jid: start.jid,
      signal: this.#ending.signal,
      log: (level, text) => void daemon.channel?.notify(logLine, { level, text }),
      onSpawn: (pid) => {
        this.#commands.add(pid);
        void daemon.channel?.notify(commandSpawned, pid);
      },
      onExit: (pid) => {
        this.#commands.delete(pid);
        void daemon.channel?.notify(commandExited, pid);
      },
      onOutput: start.streams
        ? (stream, chunk) => void daemon.channel?.notify(commandOutput, { stream, chunk })
        : undefined,
      keepStateResult: (key, result) => folder?.addFinishedState(key, result),
    };
    return executeCalls(hostStandIn(start.host, daemon.call), job, start.calls);
  }
}
