import { rmSync } from "node:fs";
import { readMove, writeMove } from "../../libs/authority/index.ts";
import { isNoResponder } from "../../libs/bus/index.ts";
import { type MasterConfig, masterPaths } from "../../libs/config/index.ts";
import { subjects } from "../../libs/protocol/index.ts";
import { ExitError, UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import { type Choices, planBrokers } from "./choices.ts";
import { asMaster, copyLog, liveAccounts } from "./live-log.ts";

/**
 * A broker that joins a cluster discards the log that it kept alone. So the log is saved, for the master to give to
 * the new cluster. Gives the accounts' JWTs.
 */
export async function saveLogForCluster(
  config: MasterConfig,
  earlier: Choices,
  choices: Choices,
): Promise<Record<string, string>> {
  if (earlier.cluster.length > 0) {
    throw new UsageError(
      `This fleet has ${earlier.cluster.length} brokers, and init can't change a cluster's size. ` +
        "Take a backup, and restore it with --cluster or --host.",
    );
  }
  const [known, planned] = [earlier, choices].map((each) =>
    planBrokers(each).flatMap(({ addresses }) => addresses),
  );
  if (!known?.some((address) => planned?.includes(address)))
    throw new UsageError(
      `Minions know the broker as ${known?.join(" or ")}. Name that in --cluster, or they won't find it.`,
    );
  const origin = config.origins.get("event_log_replicas");
  if (origin && !origin.endsWith("master.defaults") && config.settings.event_log_replicas === 1)
    throw new UsageError(
      `${origin} sets event_log_replicas to 1, so the cluster would keep one copy. Remove that key.`,
    );
  const isLed = await asMaster(config, (connection) =>
    connection.request(subjects.leader, "", { timeout: 5000 }).then(
      () => true,
      (error: unknown) => !isNoResponder(error),
    ),
  );
  if (isLed) {
    throw new ExitError(
      EXIT.failed,
      "A master is running, and what it decides from now on would be lost. Stop it, and leave the broker running: " +
        "systemctl stop brine-master brine-jobcache",
    );
  }
  const { incomingLog } = masterPaths(config);
  const accounts = await liveAccounts(config);
  rmSync(incomingLog, { recursive: true, force: true });
  await copyLog(config, incomingLog);
  await writeMove(config, readMove(config) ?? {});
  return accounts;
}
