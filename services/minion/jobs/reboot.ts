import { describeFailure } from "../../../libs/bus/index.ts";
import type { RebootRequest } from "../../../libs/execution/index.ts";
import { runCommand, toolFailure } from "../../../libs/host/system/index.ts";
import { systemClock as clock, pause } from "../../../libs/platform/index.ts";
import { askDeparture } from "../host/departure.ts";
import type { CallResult } from "../runtime/index.ts";
import type { ActiveJob } from "./active-job.ts";
import { type Daemon, entrust, leaveToNextDaemon, makeFolder } from "./keeping.ts";
import { withEnding } from "./results.ts";

/** The reboot that a job asks for as its last act. Its result waits on disk for the daemon of the next boot. */

const SHUTDOWN_ANSWERS_WITHIN_SECONDS = 60;
const START_UP_WITHIN_SECONDS = 120;

/** Resolves only if the host doesn't go down. */
export async function rebootAfter(
  job: ActiveJob,
  result: CallResult,
  path: string | undefined,
  { signal: stopping }: Daemon,
): Promise<CallResult> {
  const { reboot } = result;
  if (!reboot || job.signal.aborted) return result;
  if (path === undefined) return rebootUnwatched(result, reboot);
  const allowedMs = (reboot.delayMinutes * 60 + reboot.timeoutSeconds) * 1000;
  const backBy = clock.sinceBoot() + allowedMs;
  job.backBy = clock.monotonic() + Math.min(allowedMs, job.remainingMs);
  // Unless the master expects the silence, it takes the job for lost, and lets the next host of a batch go down.
  const isExpected = (await job.announceReboot?.()) ?? true;
  if (job.signal.aborted) return result;
  if (stopping.aborted && job.folder) return leaveToNextDaemon();
  if (!isExpected) return notRebooted(result, "the minion could not tell the master. Try again.");
  const folder = makeFolder(job, path);
  if (!folder || !entrust(job, folder, { type: "reboot", result, backBy }))
    return notRebooted(result, "the minion can't write to its state folder. Free disk space on it.");
  await folder.syncRecord();
  const problem = await beginReboot(reboot);
  return problem === undefined ? awaitShutdown(job, result, backBy) : notRebooted(result, problem);
}

/** For a call that no later process can return from. */
export async function rebootUnwatched(result: CallResult, request: RebootRequest): Promise<CallResult> {
  const problem = await beginReboot(request);
  return problem === undefined ? result : notRebooted(result, problem);
}

/** Gives the problem, if the host refused. */
async function beginReboot({ delayMinutes }: RebootRequest): Promise<string | undefined> {
  const problem = await shutdown("-r", delayMinutes > 0 ? `+${delayMinutes}` : "now");
  // The reboot may cut off the very command that asked for it.
  return problem !== undefined && (await askDeparture()) === "reboot" ? undefined : problem;
}

async function shutdown(...args: string[]): Promise<string | undefined> {
  const command = { argv: ["shutdown", ...args], timeoutSeconds: SHUTDOWN_ANSWERS_WITHIN_SECONDS };
  try {
    const ended = await runCommand(command, { signal: new AbortController().signal });
    // After a signal nothing is known, and the wait will tell.
    return ended.retcode > 0 ? toolFailure("shutdown", ended).message : undefined;
  } catch (error) {
    return describeFailure(error);
  }
}

/** Resolves only if the job is killed, or the host is still up at `backBy`, which counts from its boot. */
export async function awaitShutdown(job: ActiveJob, result: CallResult, backBy: number): Promise<CallResult> {
  const leftMs = backBy - clock.sinceBoot();
  job.backBy = clock.monotonic() + Math.min(leftMs, job.remainingMs);
  await pause(clock, leftMs, job.signal);
  const { delayMinutes = 0, timeoutSeconds } = result.reboot ?? {};
  if (delayMinutes > 0) await shutdown("-c");
  if (job.signal.aborted) return result;
  return notRebooted(
    result,
    `it was still up after ${timeoutSeconds} s. It may yet go down; see its journal.`,
  );
}

/** The minion may start before the host's other services, and the next host of a batch must wait for those too. */
export async function awaitStartUp(job: ActiveJob, result: CallResult): Promise<CallResult> {
  const argv = ["systemctl", "is-system-running", "--wait"];
  // Without systemd there is nothing to ask.
  await runCommand({ argv, timeoutSeconds: START_UP_WITHIN_SECONDS }, job).catch(() => undefined);
  return result;
}

function notRebooted(result: CallResult, problem: string): CallResult {
  const value = withEnding(result, "reboot", `The host has not rebooted: ${problem}`);
  return { value, retcode: result.retcode || 1, success: false, outputter: result.outputter };
}
