import { existsSync } from "node:fs";
import { join } from "node:path";
import { connectToAny, describeFailure } from "../../libs/bus/index.ts";
import { type MinionConfig, minionPaths } from "../../libs/config/index.ts";
import { ExecutionError, type MinionHost } from "../../libs/execution/index.ts";
import type { PillarLog } from "../../libs/pillar/types.ts";
import { systemClock, systemDisk, systemPlatform } from "../../libs/platform/index.ts";
import { type Call, nextJid, RequestError } from "../../libs/protocol/index.ts";
import { fileRootsOf } from "../../libs/roots/index.ts";
import { EventOutbox } from "./host/event-outbox.ts";
import { RemoteHost } from "./host/remote-host.ts";
import { needsMasterSettings } from "./jobs/execute-calls.ts";
import { Identity } from "./link/identity.ts";
import { Uplink } from "./link/uplink.ts";
import { encodeCall } from "./record-call.ts";
import { type CallResult, createLocalHost, executeCall } from "./runtime/index.ts";
import { MinionSecrets } from "./store/secrets.ts";

/** These do their work with no broker too. */
const SENDS_EVENT = /^event\.(send|fire_master)$/;
const RECORD_WAIT_MS = 10_000;

export interface CallOptions {
  readonly config: MinionConfig;
  /** Uses this host's own `file_roots` and `pillar_roots`, and no server. */
  readonly local: boolean;
  /** With a master, it is recorded as a job when it ends. */
  readonly isRecorded: boolean;
  readonly call: Call;
  readonly log: PillarLog;
  readonly signal: AbortSignal;
}

/** Runs one function in this process, for `brine-call`. */
export async function callOnThisHost(options: CallOptions): Promise<CallResult> {
  const result = await execute(options);
  if (!result.reboot || options.signal.aborted) return result;
  return (await import("./jobs/reboot.ts")).rebootUnwatched(result, result.reboot);
}

async function execute(options: CallOptions): Promise<CallResult> {
  const { config, call, signal } = options;
  // To the microsecond, so that calls made at once get a jid each.
  const startedAt = performance.timeOrigin + performance.now();
  const job = { jid: nextJid("minion", startedAt), signal };
  if (options.local || config.settings.file_client === "local")
    return executeCall(await localHost(options), job, call);
  const identity = await Identity.load(config);
  const uplink = await connect(options, identity);
  const secrets = new MinionSecrets({ config, identity, uplink, platform: systemPlatform, signal });
  try {
    const host = await RemoteHost.create(config, uplink, Date.now);
    host.secrets = secrets;
    host.outbox = outboxOver(uplink, secrets, options);
    const learning =
      options.isRecorded || SENDS_EVENT.test(call.fun) ? secrets.prepare([call], "") : undefined;
    if (await needsMasterSettings([call])) await host.syncSettings();
    const result = await executeCall(host, job, call);
    const durationMs = performance.timeOrigin + performance.now() - startedAt;
    const killed = signal.aborted ? describeFailure(signal.reason) : undefined;
    await learning;
    if (options.isRecorded && !result.unknownFunction)
      await record(
        options,
        uplink,
        encodeCall({ jid: job.jid, call, startedAt, durationMs, killed, result }, secrets),
      );
    return result;
  } finally {
    await uplink.line?.connection.close();
  }
}

/** The call may have restarted the broker, so a lost connection is made again. */
async function record(options: CallOptions, first: Uplink, event: Uint8Array): Promise<void> {
  let uplink = first;
  try {
    if (!uplink.line)
      uplink = await connect(
        { ...options, signal: AbortSignal.timeout(RECORD_WAIT_MS) },
        await Identity.load(options.config),
      );
    await uplink.record("return", event, { timeoutMs: RECORD_WAIT_MS });
  } catch (error) {
    options.log.warn(`The call ran, but may be missing from the job history: ${describeFailure(error)}`);
  } finally {
    await uplink.line?.connection.close();
  }
}

/** What the log doesn't take is left to the daemon, and so is all that follows, to keep the order. */
function outboxOver(uplink: Uplink, secrets: MinionSecrets, { config }: CallOptions): EventOutbox {
  let isSpooling = false;
  return new EventOutbox(config.id, systemClock, secrets, async (serial, event) => {
    try {
      if (!isSpooling) return await uplink.record("run", event, { timeoutMs: 5000 });
    } catch (error) {
      isSpooling = true;
      process.stderr.write(
        `[WARN] Events wait in the spool until brine-minion connects: ${describeFailure(error)}\n`,
      );
    }
    const { leaveInSpool } = await import("./store/spool.ts");
    await leaveInSpool(systemDisk, join(minionPaths(config).state, "spool"), serial, event);
  });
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
async function connect({ config, call, signal }: CallOptions, identity: Identity): Promise<Uplink> {
  const onStanding = (advice: string): never => {
    throw new Error(advice);
  };
  const attempt = await connectToAny(identity.brokers, (broker) =>
    identity.connect(broker, "brine-call", { signal, onStanding }),
  );
  const uplink = new Uplink(config.id, identity.seal, systemClock);
  if ("errors" in attempt) {
    if (SENDS_EVENT.test(call.fun) && existsSync(minionPaths(config).credential)) return uplink;
    const problem = `Can't join the fleet through ${identity.brokers.join(", ")}: ${describeFailure(attempt.errors[0])}`;
    throw new RequestError("unavailable", `${problem}. To run with no master, add --local.`);
  }
  uplink.line = { ...attempt, session: 0, isFirst: true };
  return uplink;
}
