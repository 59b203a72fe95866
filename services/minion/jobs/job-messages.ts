import type { LogLevel, MineEntry, MinionHost } from "../../../libs/execution/index.ts";
import { type Call, decodeValue, encode } from "../../../libs/protocol/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import type { CallResult } from "../runtime/index.ts";

/** What passes between the daemon and the process of an isolated job. Both are the same build of Brine. */

/** The host's methods that the daemon answers. */
export function hostMethods(host: MinionHost) {
  return {
    environments: () => host.files.environments(),
    list: (env: string, prefix: string) => host.files.list(env, prefix),
    locate: (env: string, path: string) => host.files.locate(env, path),
    mineGet: host.mine.get,
    mineStore: (entries: [string, MineEntry][], clear: boolean) => host.mine.store(new Map(entries), clear),
    mineRemove: host.mine.remove,
    reloadGrains: () => host.reloadGrains().then(() => host.grains()),
    pillar: (options?: { pillarenv?: string }) => host.pillar(options),
    pingMaster: () => host.pingMaster(),
    runningJobs: () => host.runningJobs(),
    signalJob: (jid: string, signal: NodeJS.Signals) => host.signalJob(jid, signal),
  };
}

export type HostMethods = ReturnType<typeof hostMethods>;

export interface JobStart {
  readonly type: "start";
  readonly id: string;
  readonly configDir: string;
  readonly opts: Dict;
  readonly grains: Dict;
  readonly jid: string;
  readonly calls: readonly Call[];
  readonly streams: boolean;
}

export type ToJob = JobStart | { type: "answer"; number: number; result?: unknown; error?: string };

export type FromJob =
  | { type: "ask"; number: number; method: keyof HostMethods; args: unknown[] }
  | { type: "spawned" | "exited"; pid: number }
  | { type: "output"; stream: "stdout" | "stderr"; chunk: Uint8Array }
  | { type: "log"; level: LogLevel; text: string }
  | { type: "done"; result: CallResult };

/** Node's channel clones plain data and maps, but would turn a whole float into a bare object. */
const VALUE = "\0value";

export function pack(data: unknown): unknown {
  if (typeof data !== "object" || data === null || data instanceof Uint8Array) return data;
  if (Array.isArray(data)) return data.map(pack);
  if (Object.getPrototypeOf(data) !== Object.prototype) return { [VALUE]: encode(data) };
  return Object.fromEntries(Object.entries(data).map(([key, item]) => [key, pack(item)]));
}

export function unpack(data: unknown): unknown {
  if (typeof data !== "object" || data === null || data instanceof Uint8Array) return data;
  if (Array.isArray(data)) return data.map(unpack);
  if (VALUE in data) return decodeValue(data[VALUE] as Uint8Array);
  return Object.fromEntries(Object.entries(data).map(([key, item]) => [key, unpack(item)]));
}
