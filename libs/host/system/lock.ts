import { spawn } from "node:child_process";
import { once } from "node:events";
import { type FileHandle, open } from "node:fs/promises";
import { ExecutionError } from "../../execution/index.ts";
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
  const file = await takeFileLock(path, LOCK_WAIT_SECONDS);
  if (!file) {
    throw new ExecutionError(`Could not lock ${path} within ${LOCK_WAIT_SECONDS} s. Try again later.`);
  }
  try {
    return await work();
  } finally {
    await file.close();
  }
}

/** Gives the file whose closing frees the lock, or `undefined` if another holder outlasts the wait. */
export async function takeFileLock(path: string, waitSeconds: number): Promise<FileHandle | undefined> {
  const flock = which("flock");
  if (!flock) throw new ExecutionError(`Locking ${path} needs the flock program. Install util-linux.`);
  const file = await open(path, "a", 0o600);
  let code: unknown;
  try {
    // Node has no flock(2). The lock belongs to the open file, so it outlives the program that took it.
    const locker = spawn(flock, waitSeconds > 0 ? ["-x", "0"] : ["-x", "-n", "0"], {
      stdio: [file.fd, "ignore", "ignore"],
      timeout: waitSeconds * 1000,
    });
    [code] = await once(locker, "exit");
  } finally {
    if (code !== 0) await file.close();
  }
  return code === 0 ? file : undefined;
}
