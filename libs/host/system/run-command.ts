import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once, setMaxListeners } from "node:events";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { type CommandResult, ExecutionError } from "../../execution/index.ts";
import { Capture, drainPipe } from "./capture.ts";
import { requireCodec } from "./codec.ts";
import { errorCode, JobAbort } from "./errors.ts";
import { type Command, type Launch, planLaunch } from "./launch.ts";
import { takePipes } from "./pipes.ts";
import { signalCommand } from "./processes.ts";
import { toText } from "./text-bytes.ts";
import { which } from "./which.ts";

export const DEFAULT_MAX_OUTPUT_BYTES = 32 << 20;

/** How long output is awaited after the command itself has ended, from children that it left behind. */
export const STRAGGLER_WAIT_MS = 2000;
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface Supervision {
  /** Once it fires, no command starts; a running one is killed, unless the reason is a `SIGTERM` `JobAbort`. */
  readonly signal: AbortSignal;
  /** For each stream. */
  readonly maxOutputBytes?: number;
  /** `pid` leads the command's process group and session; `signalCommand` reaches all of it. */
  onSpawn?(pid: number): void;
  onExit?(pid: number): void;
  /** Gets the output of `streamed` commands, up to the limit. */
  onOutput?(stream: "stdout" | "stderr", chunk: Buffer): void;
}

interface Started {
  readonly child: ChildProcess;
  readonly input?: Socket;
  readonly outputs: Socket[];
}

/** Runs a command in a process group of its own. Rejects only when it can't be started. */
export async function runCommand(command: Command, supervision: Supervision): Promise<CommandResult> {
  const { signal, maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES } = supervision;
  const decode = command.keepStrayBytes ? toText : decoderFor(command.outputEncoding);
  const capture = (stream: "stdout" | "stderr") =>
    new Capture(maxOutputBytes, (chunk) => command.streamed && supervision.onOutput?.(stream, chunk));
  const [stdout, stderr] = [capture("stdout"), capture("stderr")];
  const { child, input, outputs } = await start(
    command,
    command.mergeStderr ? [stdout] : [stdout, stderr],
    signal,
  );
  const pid = await pidOf(child);

  let timedOut = false;
  const onTimeout = () => {
    timedOut = true;
    signalCommand(pid, "SIGKILL");
  };
  const onAbort = () => {
    const polite = signal.reason instanceof JobAbort && signal.reason.signalName === "SIGTERM";
    if (!polite) signalCommand(pid, "SIGKILL");
  };
  const { timeoutSeconds } = command;
  const timer = timeoutSeconds
    ? setTimeout(onTimeout, Math.min(timeoutSeconds * 1000, MAX_TIMER_MS))
    : undefined;
  // A job may run many commands at once, which Node would take for a leak.
  setMaxListeners(0, signal);
  signal.addEventListener("abort", onAbort);
  try {
    supervision.onSpawn?.(pid);
    if (signal.aborted) signalCommand(pid, "SIGKILL");
    const [code, signalName] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
    await outputEnd(outputs);
    const retcode = code ?? -constants.signals[signalName];
    return { pid, retcode, stdout: stdout.finish(decode), stderr: stderr.finish(decode), timedOut };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", onAbort);
    input?.destroy();
    supervision.onExit?.(pid);
  }
}

/** Starts a command that outlives its job, with its output discarded. Gives its pid. */
export async function startInBackground(command: Command, signal: AbortSignal): Promise<number> {
  const { child } = await start(command, [], signal);
  child.unref();
  return pidOf(child);
}

/** With one capture, both output streams go to it; with none, they are discarded. */
async function start(command: Command, captures: Capture[], signal: AbortSignal): Promise<Started> {
  signal.throwIfAborted();
  const launch = await planLaunch(command);
  const { stdin } = command;
  const needed = captures.length + (stdin === undefined ? 0 : 1);
  const pipes = needed > 0 ? await takePipes(needed) : [];
  if (signal.aborted) for (const pipe of pipes ?? []) pipe.recycle();
  signal.throwIfAborted();
  if (!pipes) return startOnSockets(launch, stdin, captures);

  if (launch.foreignUid !== undefined) for (const pipe of pipes) pipe.shareWith(launch.foreignUid);
  const childEnds: number[] = [];
  const outputs: Socket[] = [];
  let input: Socket | undefined;
  let childInput: number | undefined;
  try {
    for (const [at, pipe] of pipes.entries()) {
      const capture = captures[at];
      if (capture) {
        childEnds.push(pipe.open("write"));
        outputs.push(drainPipe(pipe, capture));
      } else {
        childInput = pipe.open("read");
        input = feed(new Socket({ fd: pipe.open("write"), readable: false }), stdin);
        pipe.discard();
      }
    }
    const [out = "ignore", err = out] = childEnds;
    return { child: spawnDetached(launch, [childInput ?? "ignore", out, err]), input, outputs };
  } finally {
    for (const fd of [...childEnds, childInput]) if (fd !== undefined) closeSync(fd);
  }
}

function startOnSockets(launch: Launch, stdin: Command["stdin"], [out, err = out]: Capture[]): Started {
  const output = out ? "pipe" : "ignore";
  const child = spawnDetached(launch, [stdin === undefined ? "ignore" : "pipe", output, output]);
  child.stdout?.on("data", (chunk) => out?.add(chunk));
  child.stderr?.on("data", (chunk) => err?.add(chunk));
  const input = child.stdin instanceof Socket ? feed(child.stdin, stdin) : undefined;
  return { child, input, outputs: [child.stdout, child.stderr].filter((stream) => stream instanceof Socket) };
}

function feed(input: Socket, data: Command["stdin"]): Socket {
  // A command is free not to read its input.
  input.on("error", () => input.destroy());
  input.write(data ?? "", () => input.destroy());
  return input;
}

export function spawnDetached({ file, args, options }: Launch, stdio: StdioOptions): ChildProcess {
  try {
    return spawn(file, args, { ...options, stdio, detached: true });
  } catch (error) {
    throw startFailure(file, error);
  }
}

export async function pidOf(child: ChildProcess): Promise<number> {
  if (child.pid !== undefined) return child.pid;
  const [error] = await once(child, "error");
  throw startFailure(child.spawnfile, error);
}

const START_FAILURES: Record<string, string> = {
  E2BIG: "the command or its environment is too long; use a script or stdin",
  ENOENT: "it, or the interpreter on its first line, does not exist",
  EACCES: "permission denied",
  EAGAIN: "the host has too many processes",
  EMFILE: "the minion has too many open files",
};

function startFailure(file: string, cause: unknown): ExecutionError {
  const code = errorCode(cause) ?? "unknown error";
  return new ExecutionError(`Unable to run command '${file}': ${START_FAILURES[code] ?? code}.`, { cause });
}

/** A background child would block or die with no reader for its output, so it gets one that outlives this process. */
function handOver(output: Socket): void {
  const reader = spawn(which("cat") ?? "cat", {
    stdio: [output, "ignore", "ignore"],
    detached: true,
    cwd: "/",
    env: {},
  });
  reader.once("error", () => output.resume().unref()).unref();
  if (reader.pid !== undefined) output.destroy();
}

export function outputEnd(outputs: Socket[]): Promise<void> {
  return new Promise((resolve) => {
    const isOver = () => outputs.every((output) => output.readableEnded || output.destroyed);
    if (isOver()) return resolve();
    const finish = () => {
      clearTimeout(timer);
      for (const output of outputs) if (!output.readableEnded && !output.destroyed) handOver(output);
      resolve();
    };
    // After a stall, timers fire before pending output is read; the immediate lets it in first.
    const timer = setTimeout(() => setImmediate(finish), STRAGGLER_WAIT_MS);
    for (const output of outputs) output.once("close", () => isOver() && finish());
  });
}

function decoderFor(encoding: string | undefined): (bytes: Buffer) => string {
  if (encoding === undefined) return (bytes) => bytes.toString();
  try {
    const codec = requireCodec(encoding);
    return (bytes) => codec.decode(bytes, "replace");
  } catch (unknown) {
    return webDecoderFor(encoding, unknown);
  }
}

/** Scripts may rely on a few names that only the web's list has, such as iso-2022-jp. */
function webDecoderFor(encoding: string, unknown: unknown): (bytes: Buffer) => string {
  try {
    const decoder = new TextDecoder(encoding);
    return (bytes) => decoder.decode(bytes);
  } catch {
    throw unknown;
  }
}
