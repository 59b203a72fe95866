import { describeFailure, keepLinked } from "../../libs/bus/index.ts";
import type { MasterConfig } from "../../libs/config/index.ts";
import type { Logger } from "../../libs/logging/index.ts";
import { systemPlatform } from "../../libs/platform/index.ts";
import { answerRequests } from "./answering.ts";
import { busAccess, describeBusFailure } from "./bus.ts";
import { withinTime } from "./database/database.ts";
import { serversIn } from "./database/postgres-url.ts";
import { startMetrics } from "./metrics.ts";
import { Projector } from "./projector.ts";

/** A handshake with a frozen broker can't be interrupted, and isn't worth waiting for. */
const UNLINK_MS = 500;

/** Runs until the signal fires. It outlasts the broker and the database, in any order. */
export async function runJobcache(config: MasterConfig, log: Logger, signal: AbortSignal): Promise<void> {
  const access = busAccess(config);
  const { postgres } = config.settings;
  if (postgres !== undefined && serversIn(postgres).trustsAnyCertificate)
    log.warn(
      "The database's certificate is not verified. To verify it, put sslmode=verify-full in the postgres URL.",
    );
  const projector = new Projector(config, log);
  const ending = new AbortController();
  const { metrics_host: host, jobcache_metrics_port: port } = config.settings;
  if (port !== undefined) await startMetrics({ host, port }, projector, ending.signal);
  const linked = keepLinked({
    ...access,
    platform: systemPlatform,
    signal: ending.signal,
    session(connection, broker) {
      log.info({ broker }, "Connected to the bus.");
      projector.connection = connection;
      return answerRequests(connection, projector, log);
    },
    onFailure(errors, failedRounds) {
      if (failedRounds === 1) log.warn(`${describeBusFailure(access, errors)} Trying again.`);
      return undefined;
    },
    onLoss: (error) =>
      log.warn(`Lost the bus: ${describeFailure(error ?? "the broker closed the connection")}.`),
  });
  try {
    await projector.run(signal);
  } finally {
    ending.abort();
    await withinTime(linked, UNLINK_MS).catch(() => undefined);
  }
}
