import { connectToAny, describeFailure } from "../../libs/bus/index.ts";
import type { MinionConfig } from "../../libs/config/index.ts";
import { ExecutionError, type MinionHost } from "../../libs/execution/index.ts";
import type { PillarLog } from "../../libs/pillar/types.ts";
import { systemClock } from "../../libs/platform/index.ts";
import { type Call, nextJid, RequestError } from "../../libs/protocol/index.ts";
import { fileRootsOf } from "../../libs/roots/index.ts";
import { RemoteHost } from "./host/remote-host.ts";
import { needsMasterSettings } from "./jobs/execute-calls.ts";
import { Identity } from "./link/identity.ts";
import { Uplink } from "./link/uplink.ts";
import { type CallResult, createLocalHost, executeCall } from "./runtime/index.ts";

export interface CallOptions {
  readonly config: MinionConfig;
  /** Uses this host's own `file_roots` and `pillar_roots`, and no server. */
  readonly local: boolean;
  readonly call: Call;
  readonly log: PillarLog;
  readonly signal: AbortSignal;
}

/** Runs one function in this process, for `brine-call`. It is not a job: nothing is published or recorded. */
export async function callOnThisHost(options: CallOptions): Promise<CallResult> {
  const result = await execute(options);
  if (!result.reboot || options.signal.aborted) return result;
  return (await import("./jobs/reboot.ts")).rebootUnwatched(result, result.reboot);
}

async function execute(options: CallOptions): Promise<CallResult> {
  const { config, call, signal } = options;
  const job = { jid: nextJid("minion", Date.now()), signal };
  if (options.local || config.settings.file_client === "local")
    return executeCall(await localHost(options), job, call);
  const uplink = await connect(config, signal);
  try {
    const host = await RemoteHost.create(config, uplink, Date.now);
    if (await needsMasterSettings([call])) await host.syncSettings();
    return await executeCall(host, job, call);
  } finally {
    await uplink.line?.connection.close();
  }
}

function localHost({ config, log }: CallOptions): Promise<MinionHost> {
  const { id, opts, configDir } = config;
  return createLocalHost({
    ...{ id, opts, configDir },
    files: fileRootsOf(opts),
    async pillar({ grains, pillarenv, mine }) {
      const { compilePillarHere } = await import("../../libs/pillar/index.ts");
      try {
        return await compilePillarHere({ id, grains, pillarenv, mine, config: opts, log });
      } catch (cause) {
        throw new ExecutionError(`${id}: its pillar failed to render: ${describeFailure(cause)}`, { cause });
      }
    },
  });
}

/** A connection of its own, which presence doesn't count, so it works whether or not the daemon is running. */
async function connect(config: MinionConfig, signal: AbortSignal): Promise<Uplink> {
  const identity = await Identity.load(config);
  const onStanding = (advice: string): never => {
    throw new Error(advice);
  };
  const attempt = await connectToAny(identity.brokers, (broker) =>
    identity.connect(broker, "brine-call", { signal, onStanding }),
  );
  if ("errors" in attempt) {
    const problem = `Can't join the fleet through ${identity.brokers.join(", ")}: ${describeFailure(attempt.errors[0])}`;
    throw new RequestError("unavailable", `${problem}. To run with no master, add --local.`);
  }
  const uplink = new Uplink(config.id, identity.seal, systemClock);
  uplink.line = { ...attempt, session: 0, isFirst: true };
  return uplink;
}
