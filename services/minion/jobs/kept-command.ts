import type { ChildProcess } from "node:child_process";
import { closeSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import type { CommandResult, CommandSpec } from "../../../libs/execution/index.ts";
import { Capture, drainPipe } from "../../../libs/host/system/capture.ts";
import {
  DEFAULT_MAX_OUTPUT_BYTES,
  outputEnd,
  pidOf,
  runCommand,
  STRAGGLER_WAIT_MS,
  signalCommand,
  spawnDetached,
} from "../../../libs/host/system/index.ts";
import { planLaunch } from "../../../libs/host/system/launch.ts";
import { type Pipe, takePipes } from "../../../libs/host/system/pipes.ts";
import { pause, systemClock } from "../../../libs/platform/index.ts";
import type { JobFolder, Keeper } from "../store/job-folder.ts";
import type { ActiveJob } from "./active-job.ts";
import { cutMarkOf, keeperScript, readStatus, SCRIPT_VARIABLE, type Stream } from "./keeper-script.ts";
import { entrustToKeeper, makeFolder } from "./keeping.ts";

const LINE_FD = 3;
const LOOK_EVERY_MS = 50;
const CUT_NOTICE = `\n[Output truncated at the limit of ${DEFAULT_MAX_OUTPUT_BYTES} bytes, or by a full disk.]\n`;

/** Runs a plain command under a keeper, as `runCommand` would without one. */
export async function runKept(
  command: CommandSpec,
  job: ActiveJob,
  path: string,
  configDir: string,
): Promise<CommandResult> {
  const { file, args, options } = await planLaunch(command);
  const streams: Stream[] = command.mergeStderr ? ["stdout"] : ["stdout", "stderr"];
  const folder = makeFolder(job, path);
  const pipes = folder && (await takePipes(streams.length));
  if (!folder || !pipes) return runCommand(command, job);

  const captures = streams.map((stream) => copyingCapture(stream, folder, job));
  const ends = (end: "read" | "write"): number[] => pipes.map((pipe) => pipe.open(end));
  const [writing, reading] = [ends("write"), ends("read")];
  const emptied: Pipe[] = [];
  const outputs = captures.flatMap((capture, at) => {
    const pipe = pipes[at];
    if (!pipe) return [];
    // While the keeper may still read a pipe, no other command may have it.
    const held = {
      open: pipe.open.bind(pipe),
      discard: () => pipe.discard(),
      recycle: () => emptied.push(pipe),
    };
    return drainPipe(held, capture);
  });
  const env = { ...options.env, [SCRIPT_VARIABLE]: keeperScript([file, ...args], folder, streams) };
  let keeper: ChildProcess;
  try {
    const argv = ["-c", `eval "$${SCRIPT_VARIABLE}"`, "brine-keeper", configDir];
    keeper = spawnDetached({ file: "/bin/sh", args: argv, options: { cwd: options.cwd, env } }, [
      ...(["ignore", "ignore", "ignore", "pipe"] as const),
      writing[0],
      writing.at(-1),
      ...reading,
    ]);
    entrustToKeeper(job, folder, "shell", await pidOf(keeper));
  } catch (error) {
    for (const output of outputs) output.destroy();
    throw error;
  } finally {
    for (const fd of [...writing, ...reading]) closeSync(fd);
  }

  const line = keeper.stdio[LINE_FD] as Socket;
  // A keeper that is gone is noticed by its exit.
  line.on("error", () => undefined);
  if (job.signal.aborted) line.end();
  else line.write("\n");
  const { pid, retcode } = await hearOut(keeper, line, job);
  await outputEnd(outputs);
  line.write("\n", () => line.destroy());
  for (const pipe of emptied) pipe.recycle();
  job.onExit(pid);
  const [stdout = "", stderr = ""] = captures.map((capture) => capture.finish(String));
  return { pid, retcode, stdout, stderr, timedOut: false };
}

function copyingCapture(stream: Stream, folder: JobFolder, job: ActiveJob): Capture {
  let room = DEFAULT_MAX_OUTPUT_BYTES;
  return new Capture(DEFAULT_MAX_OUTPUT_BYTES, (chunk) => {
    job.onOutput?.(stream, chunk);
    if (room <= 0) return;
    room = folder.append(stream, chunk) ? room - chunk.length : 0;
    if (room <= 0) folder.append(cutMarkOf(stream), new Uint8Array());
  });
}

/** Resolves once the command has ended. If its keeper is killed, so is the command, which would run on unwatched. */
function hearOut(
  keeper: ChildProcess,
  line: Socket,
  job: ActiveJob,
): Promise<{ pid: number; retcode: number }> {
  return new Promise((resolve) => {
    let said = "";
    let pid = 0;
    const onDeath = (): void => {
      if (pid) signalCommand(pid, "SIGKILL");
      resolve({ pid, retcode: -constants.signals.SIGKILL });
    };
    keeper.once("exit", onDeath);
    line.on("data", (chunk: Buffer) => {
      said += chunk.toString("latin1");
      const status = readStatus(said);
      if (status.pid && !pid) job.onSpawn(status.pid);
      pid = status.pid ?? 0;
      // Its exit may be noticed before its words are.
      if (status.retcode === undefined && (keeper.exitCode ?? keeper.signalCode) !== null) onDeath();
      if (status.retcode === undefined) return;
      keeper.off("exit", onDeath);
      resolve({ pid, retcode: status.retcode });
    });
  });
}

function statusIn(folder: JobFolder): ReturnType<typeof readStatus> {
  return readStatus(folder.read("status")?.toString("latin1") ?? "");
}

export function hasKeptCommandEnded(folder: JobFolder): boolean {
  return statusIn(folder).retcode !== undefined;
}

/** Waits for a command that an earlier daemon started. Gives `undefined` if its keeper is gone without a word. */
export async function awaitKept(
  job: ActiveJob,
  folder: JobFolder,
  keeper: Keeper,
): Promise<CommandResult | undefined> {
  let watched: number | undefined;
  while (folder.isAlive(keeper)) {
    const { pid, retcode } = statusIn(folder);
    if (retcode !== undefined) break;
    if (pid && !watched) job.onSpawn(pid);
    watched = pid;
    await pause(systemClock, LOOK_EVERY_MS);
  }
  // The keeper stays until it has saved all output, which children of the command may hold open.
  for (let waited = 0; waited < STRAGGLER_WAIT_MS && folder.isAlive(keeper); waited += LOOK_EVERY_MS)
    await pause(systemClock, LOOK_EVERY_MS);
  if (watched) job.onExit(watched);
  const { pid = 0, retcode } = statusIn(folder);
  if (retcode === undefined) return undefined;
  const saved = (stream: Stream): string =>
    `${folder.read(stream) ?? ""}${folder.read(cutMarkOf(stream)) ? CUT_NOTICE : ""}`;
  return { pid, retcode, stdout: saved("stdout"), stderr: saved("stderr"), timedOut: false };
}
