import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readMove } from "../../../libs/authority/index.ts";
import { type BusConnection, LogError, lookForLog, SetupError } from "../../../libs/bus/index.ts";
import { loadLog, snapshotPaths } from "../../../libs/bus/snapshot.ts";
import { masterPaths } from "../../../libs/config/index.ts";
import { pause } from "../../../libs/platform/index.ts";
import type { Master } from "../term.ts";

const TRY_AGAIN_MS = 2000;

/** Gives the brokers the log that a restore, or a growth to a cluster, has left in this master's folder. */
export async function loadIncomingLog(
  connection: BusConnection,
  { config, log }: Pick<Master, "config" | "log">,
): Promise<void> {
  const folder = masterPaths(config.lastGood).incomingLog;
  const { description } = snapshotPaths(folder);
  if (!existsSync(description)) return;
  const begun = join(folder, "begun");
  if (!(await lookForLog(connection))) {
    writeFileSync(begun, "", { mode: 0o600, flush: true });
    const events = await loadLog(connection, folder, config.lastGood.settings.event_log_replicas).catch(
      (error: unknown) => pause(connection.clock, TRY_AGAIN_MS).then(() => Promise.reject(error)),
    );
    log.info(`The brokers have loaded the saved log, with ${events} events.`);
  } else if (!existsSync(begun)) {
    throw new SetupError(
      `A saved log waits in ${folder}, but a broker has a log already. To load the saved one, stop every broker, ` +
        "and move its folder in var/lib/brine away. To keep the brokers' log, remove the saved one.",
    );
  }
  rmSync(description, { force: true });
  rmSync(folder, { recursive: true, force: true });
}

/** An empty log, made by a master on another host, would take the saved one's place. */
export async function refuseIfLogIsAwaited(
  connection: BusConnection,
  { config }: Pick<Master, "config">,
): Promise<void> {
  if (!readMove(config.lastGood)) return;
  await pause(connection.clock, TRY_AGAIN_MS);
  throw new LogError(
    "the brokers have yet to get it from the master on whose host it was restored or saved; start that master " +
      `(to begin with no keys instead, remove ${masterPaths(config.lastGood).moved})`,
  );
}
