import { constants } from "node:os";
import {
  Channel,
  ChannelClosedError,
  type ChildExit,
  type Handler,
  onNotification,
  startChild,
  UnsendableError,
} from "../../../libs/child/index.ts";
import { programArgv } from "../../../libs/config/index.ts";
import { JobAbort } from "../../../libs/host/system/index.ts";
import { pause, systemClock } from "../../../libs/platform/index.ts";
import type { CallResult } from "../runtime/index.ts";
import type { JobFolder, Keeper } from "../store/job-folder.ts";
import type { ActiveJob } from "./active-job.ts";
import {
  commandExited,
  commandOutput,
  commandSpawned,
  type DaemonHost,
  logLine,
  resumeJob,
  runJob,
  serveHost,
} from "./job-messages.ts";
import { connectIn } from "./job-socket.ts";
import { type Daemon, entrustToKeeper, leaveToNextDaemon, makeFolder } from "./keeping.ts";
import { describeUnsendable, withEnding } from "./results.ts";

const LOOK_EVERY_MS = 50;
/** For this long after an adoption, a job's calls wait for the daemon's first connection. */
const CONNECT_WITHIN_MS = 60_000;

interface Start {
  /** Resolves once the host's settings are current. */
  readonly prepared: Promise<void> | undefined;
  /** Of the job's folder, if it is to outlive the daemon. */
  readonly path: string | undefined;
  readonly daemon: Daemon;
}

/** Runs a job in a process and group of its own. */
export async function runIsolated(
  host: DaemonHost,
  job: ActiveJob,
  { prepared, path, daemon }: Start,
): Promise<CallResult> {
  const folder = makeFolder(job, path);
  // The config folder is there for `ps`, which then shows whose job it is.
  const child = startChild(process.execPath, [...programArgv("job-process"), host.configDir], {
    detached: true,
    // Standard error takes both streams, so that what a site module prints lands in the minion's log.
    stdout: 2,
    stderr: 2,
    handlers: handlersFor(host, job, daemon),
  });
  // The process holds its result until then.
  job.onRelease(() => child.channel.close());
  const { pid } = child.process;
  if (pid !== undefined) job.onSpawn(pid);
  const died = child.exited.then((exit) => {
    if (pid !== undefined) job.onExit(pid);
    // If it died of its own accord, its commands would otherwise run on unwatched.
    if (exit.code !== 0) job.send("SIGKILL");
    return exit;
  });
  const afterDeath = async (): Promise<CallResult> =>
    withFinishedStates(resultOfExit(await died), job, folder);

  async function run(): Promise<CallResult | undefined> {
    await prepared;
    const { id, configDir, opts } = host;
    const start = {
      host: { id, configDir, opts, grains: host.grains(), site: host.siteSummary?.() },
      jid: job.jid,
      calls: [...job.order.calls],
      streams: job.onOutput !== undefined,
      folder: folder?.path,
    };
    job.ownPid = pid;
    if (folder && pid !== undefined && !job.signal.aborted) entrustToKeeper(job, folder, "process", pid);
    return child.channel.call(runJob, start, job.signal).catch(unlessClosed);
  }

  const answer = Promise.race([run(), died.then(() => undefined)]);
  await Promise.allSettled([answer]);
  return resultOfKill(job, folder) ?? (await answer) ?? afterDeath();
}

/** Follows a process that an earlier daemon started. Gives `undefined` if it is gone, and has left nothing. */
export async function rejoinIsolated(
  host: DaemonHost,
  job: ActiveJob,
  { folder, keeper, daemon }: { folder: JobFolder; keeper: Keeper; daemon: Daemon },
): Promise<CallResult | undefined> {
  if (folder.isAlive(keeper)) {
    job.onSpawn(keeper.pid);
    job.ownPid = keeper.pid;
    job.onRelease(() => job.onExit(keeper.pid));
  }
  const handlers = handlersFor(host, job, daemon, firstConnection(daemon));
  let answer: CallResult | undefined;
  while (!answer && folder.isAlive(keeper)) {
    const socket = await connectIn(folder);
    if (socket) answer = await resume(new Channel(socket, handlers), job);
    if (!answer) await pause(systemClock, LOOK_EVERY_MS);
  }
  if (!answer) job.onExit(keeper.pid);
  answer ??= folder.readResult();
  if (!answer) job.send("SIGKILL");
  if (!answer && folder.readFinishedStates().size > 0)
    job.end("SIGKILL", folder.readCause() ?? "its host went down, or its process died");
  return resultOfKill(job, folder) ?? answer;
}

function resume(channel: Channel, job: ActiveJob): Promise<CallResult | undefined> {
  job.onRelease(() => channel.close());
  // A kill may have come before the process could be reached, and a call that is cancelled already isn't sent.
  const cancelling = new AbortController();
  const cancel = (): void => cancelling.abort(job.signal.reason);
  const answer = channel.call(resumeJob, {}, cancelling.signal).catch(unlessClosed);
  if (job.signal.aborted) cancel();
  else job.signal.addEventListener("abort", cancel);
  return answer;
}

async function firstConnection({ uplink, signal }: Daemon): Promise<void> {
  const giveUpAt = systemClock.monotonic() + CONNECT_WITHIN_MS;
  while (!uplink.line && !signal.aborted && systemClock.monotonic() < giveUpAt)
    await pause(systemClock, LOOK_EVERY_MS);
}

function handlersFor(host: DaemonHost, job: ActiveJob, daemon: Daemon, ready?: Promise<void>): Handler[] {
  const patient = (handler: Handler): Handler =>
    "answer" in handler
      ? {
          name: handler.name,
          async answer(params, signal) {
            await ready;
            try {
              return await handler.answer(params, signal);
            } catch (error) {
              // The stop may be what failed it, and the job asks the next daemon again.
              if (daemon.signal.aborted && job.folder && !job.signal.aborted) return leaveToNextDaemon();
              throw error;
            }
          },
        }
      : handler;
  return [
    ...serveHost(host).map(patient),
    onNotification(commandSpawned, job.onSpawn),
    onNotification(commandExited, job.onExit),
    onNotification(commandOutput, ({ stream, chunk }) => job.onOutput?.(stream, Buffer.from(chunk))),
    onNotification(logLine, ({ level, text }) => job.log?.(level, text)),
  ];
}

function unlessClosed(error: unknown): undefined {
  if (error instanceof ChannelClosedError) return undefined;
  throw error instanceof UnsendableError ? new Error(describeUnsendable(error.message)) : error;
}

/** A kill reads the same whether or not the process ended within its grace. */
function resultOfKill(job: ActiveJob, folder: JobFolder | undefined): CallResult | undefined {
  const { reason } = job.signal;
  return reason instanceof JobAbort ? withFinishedStates(endedBy(reason.signalName), job, folder) : undefined;
}

function withFinishedStates(ending: CallResult, job: ActiveJob, folder: JobFolder | undefined): CallResult {
  const states = folder?.readFinishedStates();
  if (!states?.size) return ending;
  const { calls } = job.order;
  const stateCall = calls.length > 1 ? calls.find(({ fun }) => fun.startsWith("state.")) : undefined;
  const result = stateCall
    ? { ...ending, value: new Map([[stateCall.fun, states]]) }
    : { ...ending, value: states, outputter: "highstate" };
  return ending.value ? { ...result, value: withEnding(result, "died", String(ending.value)) } : result;
}

export function endedBy(signal: NodeJS.Signals): CallResult {
  return { value: "", retcode: -constants.signals[signal], success: false };
}

function resultOfExit({ code, signal, fault }: ChildExit): CallResult {
  if (signal && !fault) return endedBy(signal);
  const problem = fault
    ? `failed: ${fault.message}`
    : `exited with code ${code} before it returned. See the minion's log.`;
  return { value: `ERROR: The job's process ${problem}`, retcode: code || 1, success: false };
}
