/**
 * Real pipes for a command's standard streams.
 *
 * What Node calls a pipe is a socket, which Linux can't open again, so `> /dev/stderr` and `cat /dev/stdin`
 * fail in scripts. Node has no pipe(2) either. A shell therefore makes a few pipes, and this process opens
 * them through /proc. A pipe that has been read to its end serves again, so most commands cost one spawn.
 */
import { spawn } from "node:child_process";
import { closeSync, constants, fchownSync, fstatSync, openSync } from "node:fs";

const MAX_IDLE_PIPES = 16;
const MADE_DESCRIPTORS = [4, 5, 6, 7];
const MAKER_SCRIPT = `exec 3<&0; ${MADE_DESCRIPTORS.reduce(
  (inner, fd) => `: | { exec ${fd}<&0; ${inner}; }`,
  'read -r pid rest </proc/self/stat; echo "$pid"; read -r rest <&3',
)}`;

export class Pipe {
  /** A reading end that is never read. It keeps the pipe alive between commands. */
  readonly #anchor: number;

  constructor(anchor: number) {
    this.#anchor = anchor;
  }

  open(end: "read" | "write"): number {
    return openSync(
      `/proc/self/fd/${this.#anchor}`,
      end === "read" ? constants.O_RDONLY : constants.O_WRONLY,
    );
  }

  /** Lets another user open it again. */
  shareWith(uid: number): void {
    fchownSync(this.#anchor, uid, -1);
  }

  /** For a pipe that is empty and has no writer. */
  recycle(): void {
    // Another user who was given the pipe, by us or by the command, could listen in on the next one.
    const { uid, mode } = fstatSync(this.#anchor);
    const shared = uid !== process.geteuid?.() || (mode & 0o077) !== 0;
    if (shared || idle.length >= MAX_IDLE_PIPES) this.discard();
    else idle.push(this);
  }

  discard(): void {
    closeSync(this.#anchor);
  }
}

const idle: Pipe[] = [];
let making: Promise<boolean> | undefined;

/** Gives `undefined` where pipes can't be had, as without /proc; the caller then makes do with sockets. */
export async function takePipes(count: number): Promise<Pipe[] | undefined> {
  while (idle.length < count) {
    making ??= makePipes().finally(() => {
      making = undefined;
    });
    if (!(await making)) return undefined;
  }
  return idle.splice(-count);
}

function makePipes(): Promise<boolean> {
  if (process.platform !== "linux") return Promise.resolve(false);
  return new Promise((resolve) => {
    const maker = spawn("/bin/sh", ["-c", MAKER_SCRIPT], { stdio: ["pipe", "pipe", "ignore"], env: {} });
    maker.once("error", () => resolve(false)).once("close", () => resolve(false));
    maker.stdout?.once("data", (line: Buffer) => {
      try {
        for (const fd of MADE_DESCRIPTORS)
          idle.push(new Pipe(openSync(`/proc/${Number(line)}/fd/${fd}`, "r")));
        resolve(true);
      } catch {
        resolve(false);
      }
      maker.stdin.destroy();
    });
  });
}
