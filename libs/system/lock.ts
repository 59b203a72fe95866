import { spawn } from "node:child_process";
import { once } from "node:events";
import { open } from "node:fs/promises";
import { ExecutionError } from "../execution/index.ts";
import { which } from "./which.ts";

const LOCK_WAIT_SECONDS = 30;

const queues = new Map<string, Promise<unknown>>();

/**
 * Runs `work` while no other caller, in this process or another, holds the lock file at `path`.
 * The lock is the kernel's, so a killed holder leaves nothing stale behind.
 */
export async function withFileLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const run = () => holdLock(path, work);
  const turn = (queues.get(path) ?? Promise.resolve()).then(run, run);
  queues.set(path, turn);
  try {
    return await turn;
  } finally {
    if (queues.get(path) === turn) queues.delete(path);
  }
}

async function holdLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const flock = which("flock");
  if (!flock) throw new ExecutionError(`Locking ${path} needs the flock program. Install util-linux.`);
  const file = await open(path, "a", 0o600);
  try {
    // Node has no flock(2). The lock belongs to the open file, so it outlives the program that took it.
    const locker = spawn(flock, ["-x", "0"], {
      stdio: [file.fd, "ignore", "ignore"],
      timeout: LOCK_WAIT_SECONDS * 1000,
    });
    const [code] = await once(locker, "exit");
    if (code !== 0) {
      throw new ExecutionError(`Could not lock ${path} within ${LOCK_WAIT_SECONDS} s. Try again later.`);
    }
    return await work();
  } finally {
    await file.close();
  }
}
