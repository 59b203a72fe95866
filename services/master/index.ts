import { setMaxListeners } from "node:events";
import { Authority } from "../../libs/authority/index.ts";
import {
  type ConnectOptions,
  connectTo,
  describeFailure,
  keepLinked,
  type NatsConnection,
  readBusProfile,
  SetupError,
} from "../../libs/bus/index.ts";
import { type MasterConfig, masterPaths, programArgv } from "../../libs/config/index.ts";
import type { Logger } from "../../libs/logging/index.ts";
import { serveMetrics } from "../../libs/metrics/index.ts";
import { PillarPool } from "../../libs/pillar/pool/index.ts";
import { winLead } from "./election.ts";
import { lead } from "./lead.ts";
import { LiveConfig } from "./live-config.ts";
import { MasterMetrics } from "./metrics.ts";
import { FollowedLog, MASTER_INBOX } from "./state/followed-log.ts";
import type { Master, Term } from "./term.ts";
import { ensureStream } from "./upkeep/stream.ts";

/** Runs a master, leading or standing by, until the signal fires. */
export async function runMaster(config: MasterConfig, log: Logger, signal: AbortSignal): Promise<void> {
  const paths = masterPaths(config);
  const { brokers, ca } = readBusProfile(paths.bus);
  const authority = Authority.read(paths.authority);
  const pillarPool = new PillarPool({ workerArgv: programArgv("pillar-worker"), log });
  const master: Master = { config: new LiveConfig(config, log), authority, pillarPool, log };
  const metrics = new MasterMetrics();
  const { metrics_host: host, master_metrics_port: port } = config.settings;
  const stopMetrics =
    port === undefined ? undefined : await serveMetrics({ host, port }, () => metrics.collect());
  const identity = { ca, name: "brine-master", inboxPrefix: MASTER_INBOX, timeoutMs: 10_000 };
  const core: ConnectOptions = { ...identity, credential: await authority.masterCredential() };
  const system: ConnectOptions = { ...identity, credential: await authority.systemCredential() };
  try {
    await keepLinked({
      brokers,
      signal,
      connect: (broker) => connectTo(broker, core),
      session: async (connection, broker) =>
        runTerm(master, metrics, connection, await connectTo(broker, system)),
      onFailure(errors, failedRounds) {
        if (errors.every((error) => error instanceof SetupError)) throw errors[0];
        if (failedRounds % 60 === 1)
          log.warn(
            `No broker can be reached at ${brokers.join(", ")}: ${describeFailure(errors[0])}. Trying on.`,
          );
        return undefined;
      },
      onLoss: (error) =>
        log.warn(`Starting over from the log: ${error ? describeFailure(error) : "the connection was lost"}`),
    });
  } finally {
    stopMetrics?.();
    await pillarPool.close();
  }
}

/** Rejects with what ended it. Nothing learnt over these connections outlives them. */
async function runTerm(
  master: Master,
  metrics: MasterMetrics,
  connection: NatsConnection,
  system: NatsConnection,
): Promise<void> {
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  void system.closed().then(() => connection.close());
  try {
    await ensureStream(connection, master.config.lastGood, master.log);
    const followed = await FollowedLog.load(connection);
    void followed.reader.ended.then((cause) => ending.abort(cause));
    const leadership = await winLead(connection, followed, master.log, ending.signal);
    const term: Term = {
      ...master,
      ...leadership,
      connection,
      system,
      followed,
      state: followed.state,
      signal: ending.signal,
    };
    await lead(term, metrics);
    metrics.term = term;
    master.log.info(
      `Leading ${term.state.accepted.size} minions, with ${term.state.jobs.open.size} jobs open.`,
    );
    throw await followed.reader.ended;
  } finally {
    metrics.term = undefined;
    ending.abort();
    await system.close();
  }
}
