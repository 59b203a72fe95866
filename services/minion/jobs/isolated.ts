import { constants } from "node:os";
import {
  ChannelClosedError,
  type ChildExit,
  onNotification,
  startChild,
  UnsendableError,
} from "../../../libs/child/index.ts";
import { programArgv } from "../../../libs/config/index.ts";
import type { MinionHost } from "../../../libs/execution/index.ts";
import { JobAbort } from "../../../libs/host/system/index.ts";
import type { CallResult } from "../runtime/index.ts";
import type { ActiveJob } from "./active-job.ts";
import { commandExited, commandOutput, commandSpawned, logLine, runJob, serveHost } from "./job-messages.ts";
import { describeUnsendable } from "./results.ts";

/** Runs a job in a process and group of its own. `prepared` resolves once the host's settings are current. */
export async function runIsolated(
  host: MinionHost,
  job: ActiveJob,
  prepared: Promise<void> | undefined,
): Promise<CallResult> {
  const child = startChild(process.execPath, programArgv("job-process"), {
    detached: true,
    // Standard error takes both streams, so that what a site module prints lands in the minion's log.
    stdout: 2,
    stderr: 2,
    handlers: [
      ...serveHost(host),
      onNotification(commandSpawned, job.onSpawn),
      onNotification(commandExited, job.onExit),
      onNotification(commandOutput, ({ stream, chunk }) => job.onOutput?.(stream, Buffer.from(chunk))),
      onNotification(logLine, ({ level, text }) => job.log?.(level, text)),
    ],
  });
  const { pid } = child.process;
  if (pid !== undefined) job.onSpawn(pid);
  const died = child.exited.then((exit) => {
    if (pid !== undefined) job.onExit(pid);
    // If it died of its own accord, its commands would otherwise run on unwatched.
    if (exit.code !== 0) job.send("SIGKILL");
    return resultOfExit(exit);
  });

  async function run(): Promise<CallResult> {
    await prepared;
    const { id, configDir, opts } = host;
    const start = {
      host: { id, configDir, opts, grains: host.grains() },
      jid: job.jid,
      calls: [...job.order.calls],
      streams: job.onOutput !== undefined,
    };
    job.ownPid = pid;
    return child.channel.call(runJob, start, job.signal).catch((error: unknown) => {
      if (error instanceof ChannelClosedError) return died;
      throw error instanceof UnsendableError ? new Error(describeUnsendable(error.message)) : error;
    });
  }

  const result = Promise.race([run(), died]);
  await Promise.allSettled([result]);
  child.channel.close();
  // A kill reads the same whether or not the process ended within its grace.
  return job.signal.reason instanceof JobAbort ? endedBy(job.signal.reason.signalName) : result;
}

function endedBy(signal: NodeJS.Signals): CallResult {
  return { value: "", retcode: -constants.signals[signal], success: false };
}

function resultOfExit({ code, signal, fault }: ChildExit): CallResult {
  if (signal && !fault) return endedBy(signal);
  const problem = fault
    ? `failed: ${fault.message}`
    : `exited with code ${code} before it returned. See the minion's log.`;
  return { value: `ERROR: The job's process ${problem}`, retcode: code || 1, success: false };
}
