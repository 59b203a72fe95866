import { ExecutionError, type MinionHost } from "../../../libs/execution/index.ts";
import type { Job } from "../runtime/index.ts";
import { executeCalls } from "./execute-calls.ts";
import { type FromJob, type HostMethods, type JobStart, pack, type ToJob, unpack } from "./job-messages.ts";

const DAEMON_GONE = "The minion stopped while the job was running.";

/** The process of an isolated job. It holds no connection: all that it needs comes through the daemon. */
export async function runJobProcess(): Promise<void> {
  const asked = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  let count = 0;
  const send = (message: FromJob): Promise<void> =>
    new Promise((resolve) =>
      process.connected ? process.send?.(pack(message), undefined, {}, () => resolve()) : resolve(),
    );

  const ask = <Name extends keyof HostMethods>(method: Name, ...args: Parameters<HostMethods[Name]>) =>
    new Promise((resolve, reject) => {
      if (!process.connected) throw new ExecutionError(DAEMON_GONE);
      asked.set(++count, { resolve, reject });
      send({ type: "ask", number: count, method, args }).catch(reject);
    }) as ReturnType<HostMethods[Name]>;

  const start = await new Promise<JobStart | undefined>((resolve) => {
    process.on("disconnect", () => {
      for (const { reject } of asked.values()) reject(new ExecutionError(DAEMON_GONE));
      resolve(undefined);
    });
    process.on("message", (data) => {
      const message = unpack(data) as ToJob;
      if (message.type === "start") return resolve(message);
      const waiter = asked.get(message.number);
      asked.delete(message.number);
      if (message.error === undefined) waiter?.resolve(message.result);
      else waiter?.reject(new ExecutionError(message.error));
    });
  });
  if (!start) return;

  let { grains } = start;
  const host: MinionHost = {
    id: start.id,
    opts: start.opts,
    configDir: start.configDir,
    files: {
      environments: () => ask("environments"),
      list: (env, prefix) => ask("list", env, prefix),
      locate: (env, path) => ask("locate", env, path),
    },
    mine: {
      get: (target, name) => ask("mineGet", target, name),
      store: (entries, clear) => ask("mineStore", Array.from(entries), clear),
      remove: (name) => ask("mineRemove", name),
    },
    grains: () => grains,
    async reloadGrains() {
      grains = await ask("reloadGrains");
    },
    pillar: (options) => ask("pillar", options),
    pingMaster: () => ask("pingMaster"),
    runningJobs: () => ask("runningJobs"),
    signalJob: (jid, signal) => ask("signalJob", jid, signal),
  };
  const job: Job = {
    jid: start.jid,
    // The daemon ends this job by signalling its process groups.
    signal: new AbortController().signal,
    log: (level, text) => void send({ type: "log", level, text }),
    onSpawn: (pid) => void send({ type: "spawned", pid }),
    onExit: (pid) => void send({ type: "exited", pid }),
    onOutput: start.streams ? (stream, chunk) => void send({ type: "output", stream, chunk }) : undefined,
  };
  await send({ type: "done", result: await executeCalls(host, job, start.calls) });
}
