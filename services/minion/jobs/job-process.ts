import { setImmediate } from "node:timers/promises";
import {
  type Caller,
  type Channel,
  ChannelClosedError,
  connectToParent,
  onCall,
} from "../../../libs/child/index.ts";
import { ExecutionError } from "../../../libs/execution/index.ts";
import { JobAbort } from "../../../libs/host/system/index.ts";
import type { CallResult, Job } from "../runtime/index.ts";
import { executeCalls } from "./execute-calls.ts";
import {
  commandExited,
  commandOutput,
  commandSpawned,
  hostStandIn,
  type JobStart,
  logLine,
  runJob,
} from "./job-messages.ts";

/** The process of an isolated job. It holds no connection: all that it needs comes through the daemon. */
export async function runJobProcess(): Promise<void> {
  let running: Promise<CallResult> | undefined;
  const daemon: Channel = connectToParent([
    onCall(runJob, (start, cancelled) => {
      running = run(daemon, start, cancelled);
      return running;
    }),
  ]);
  await daemon.closed;
  // A job whose daemon has died runs to its end.
  await Promise.allSettled([running]);
}

async function run(daemon: Channel, start: JobStart, cancelled: AbortSignal): Promise<CallResult> {
  // A job that was killed while this process started must not begin.
  await setImmediate();
  cancelled.throwIfAborted();
  const ending = new AbortController();
  // The daemon signals the commands itself, and this reason leaves them to it.
  cancelled.addEventListener("abort", () => ending.abort(new JobAbort("SIGTERM", String(cancelled.reason))));
  const job: Job = {
    jid: start.jid,
    signal: ending.signal,
    log: (level, text) => void daemon.notify(logLine, { level, text }),
    onSpawn: (pid) => void daemon.notify(commandSpawned, pid),
    onExit: (pid) => void daemon.notify(commandExited, pid),
    onOutput: start.streams
      ? (stream, chunk) => void daemon.notify(commandOutput, { stream, chunk })
      : undefined,
  };
  const call: Caller = (method, params) =>
    daemon.call(method, params).catch((error: unknown) => {
      if (!(error instanceof ChannelClosedError)) throw error;
      throw new ExecutionError("The minion stopped while the job was running.");
    });
  return executeCalls(hostStandIn(start.host, call), job, start.calls);
}
