import { spawn } from "node:child_process";
import { constants } from "node:os";
import { programArgv } from "../../../libs/config/index.ts";
import type { MinionHost } from "../../../libs/execution/index.ts";
import type { CallResult } from "../runtime/index.ts";
import type { ActiveJob } from "./active-job.ts";
import { type FromJob, hostMethods, pack, type ToJob, unpack } from "./job-messages.ts";

/** Runs a job in a process and group of its own. `prepared` resolves once the host's settings are current. */
export function runIsolated(host: MinionHost, job: ActiveJob, prepared: Promise<void>): Promise<CallResult> {
  const child = spawn(process.execPath, programArgv("job-process"), {
    detached: true,
    // Standard error takes both streams, so that what a site module prints lands in the minion's log.
    stdio: ["ignore", 2, 2, "ipc"],
    serialization: "advanced",
  });
  if (child.pid !== undefined) job.onSpawn(child.pid);
  const methods = hostMethods(host);
  const send = (message: ToJob): void => {
    if (child.connected) child.send(pack(message) as object, () => undefined);
  };

  async function answer({ number, method, args }: FromJob & { type: "ask" }): Promise<void> {
    try {
      send({
        type: "answer",
        number,
        result: await (methods[method] as (...given: unknown[]) => unknown)(...args),
      });
    } catch (error) {
      send({ type: "answer", number, error: (error as Error).message });
    }
  }

  return new Promise((resolve, reject) => {
    child.on("message", (data) => {
      const message = unpack(data) as FromJob;
      if (message.type === "ask") void answer(message);
      else if (message.type === "spawned") job.onSpawn(message.pid);
      else if (message.type === "exited") job.onExit(message.pid);
      else if (message.type === "output") job.onOutput?.(message.stream, Buffer.from(message.chunk));
      else if (message.type === "log") job.log?.(message.level, message.text);
      else if (message.type === "done") resolve(message.result);
    });
    child.on("error", reject);
    child.on("close", (code, signal) => {
      // If it died of its own accord, its commands would otherwise run on unwatched.
      if (child.pid !== undefined) job.onExit(child.pid);
      if (code !== 0) job.send("SIGKILL");
      const value = signal
        ? ""
        : `ERROR: The job's process exited with code ${code} before it returned. See the minion's log.`;
      resolve({ value, retcode: signal ? -constants.signals[signal] : code || 1, success: false });
    });
    prepared
      .then(() => {
        const { id, configDir, opts } = host;
        const streams = job.onOutput !== undefined;
        send({
          type: "start",
          id,
          configDir,
          opts,
          grains: host.grains(),
          jid: job.jid,
          calls: job.order.calls,
          streams,
        });
      })
      .catch((error: unknown) => {
        reject(error);
        child.kill("SIGKILL");
      });
  });
}
