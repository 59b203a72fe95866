import { type ChildProcess, type IOType, spawn } from "node:child_process";
import { fstatSync } from "node:fs";
import { Socket } from "node:net";
import { PassThrough } from "node:stream";
import { Channel } from "./channel.ts";
import type { Handler } from "./methods.ts";

/** The channel has a descriptor of its own, so that whatever a child prints can't disturb it. */
const CHANNEL_FD = 3;

interface ChildOptions {
  readonly handlers?: readonly Handler[];
  /** What it prints is dropped, unless these say otherwise. */
  readonly stdout?: IOType | number;
  readonly stderr?: IOType | number;
  /** Makes it the leader of a session and a process group. */
  readonly detached?: boolean;
  /** Kills it. */
  readonly signal?: AbortSignal;
}

export interface ChildExit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
  /** Why it couldn't start, or what it sent that had it killed. */
  readonly fault: Error | undefined;
}

export interface Child {
  readonly process: ChildProcess;
  readonly channel: Channel;
  /** Resolves after all that it sent has been handled. Never rejects. */
  readonly exited: Promise<ChildExit>;
}

/** Starts a program that speaks the child protocol. One that breaks the protocol is killed. */
export function startChild(program: string, args: readonly string[], options: ChildOptions = {}): Child {
  const { handlers = [], stdout = "ignore", stderr = "ignore", detached, signal } = options;
  const child = spawn(program, args, {
    stdio: ["ignore", stdout, stderr, "pipe"],
    detached,
    signal,
    killSignal: "SIGKILL",
  });
  // With no descriptors left, Node makes no streams.
  const socket = child.stdio?.[CHANNEL_FD];
  const channel = new Channel(socket instanceof Socket ? socket : new PassThrough().destroy(), handlers);
  const fault = channel.closed.then((found) => {
    if (found) child.kill("SIGKILL");
    return found;
  });
  const exited = new Promise<ChildExit>((resolve) => {
    child.on("close", async (code, signal) => resolve({ code, signal, fault: await fault }));
    child.on("error", (error) => {
      if (child.pid === undefined) resolve({ code: null, signal: null, fault: error });
    });
  });
  return { process: child, channel, exited };
}

export function describeExit({ code, signal, fault }: ChildExit): string {
  return fault?.message ?? signal ?? `exit code ${code}`;
}

/** The child's end of the channel. Node keeps the descriptor from the commands that the child starts. */
export function connectToParent(handlers: readonly Handler[]): Channel {
  if (!fstatSync(CHANNEL_FD).isSocket()) throw new Error("This program is started by Brine, not by hand.");
  return new Channel(new Socket({ fd: CHANNEL_FD }), handlers);
}
