import { spawn } from "node:child_process";
import { once } from "node:events";
import { type FileHandle, open } from "node:fs/promises";
import { Turns } from "../../async/index.ts";
import { ExecutionError } from "../../execution/index.ts";
import { which } from "./which.ts";

const LOCK_WAIT_SECONDS = 30;

const turns = new Turns();

/**
 * Runs `work` while no other caller, in this process or another, holds the lock file at `path`.
 * The lock is the kernel's, so a killed holder leaves nothing stale behind.
 */
export function withFileLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  return turns.take(path, () => holdLock(path, work));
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
