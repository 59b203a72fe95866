import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const PACKAGE_ROOT = join(import.meta.dirname, "..", "..");

export function binOf(command, root = PACKAGE_ROOT) {
  return join(root, "bin", `${command}.cjs`);
}

/** Starts a real command. `stdout` and `stderr` grow as it runs; `done` gives them with its exit code. */
export function startCommand(command, argv, { env = {}, input = "", root = PACKAGE_ROOT, ...options } = {}) {
  const child = spawn(process.execPath, [binOf(command, root), ...argv], {
    // The extra certificates slow every start, and no test needs them.
    env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...env },
    ...options,
  });
  const running = { child, stdout: "", stderr: "", done: undefined };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      running[name] += text;
    });
  }
  child.stdin.on("error", () => undefined).end(input);
  running.done = new Promise((resolve) => {
    child.on("close", (code, signal) =>
      resolve({ code, signal, stdout: running.stdout, stderr: running.stderr }),
    );
  });
  return running;
}

export function runCommand(command, argv, options) {
  return startCommand(command, argv, options).done;
}

/** Polls until the condition gives something truthy, and gives that. A throw counts as not yet. */
export async function until(condition, what = String(condition), timeoutMs = 60_000) {
  const giveUpAt = Date.now() + timeoutMs;
  for (let pauseMs = 10; ; pauseMs = Math.min(pauseMs * 1.3, 200)) {
    let cause: unknown;
    try {
      const result = await condition();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > giveUpAt) throw new Error(`Timed out waiting for ${what}`, { cause });
    await sleep(pauseMs);
  }
}

export function isAlive(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
