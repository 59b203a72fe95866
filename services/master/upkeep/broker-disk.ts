import { existsSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { type MasterConfig, masterPaths } from "../../../libs/config/index.ts";

const RESERVE_BYTES = 64 * 1024 ** 2;
const RESERVE_SHARE = 0.05;

/**
 * A broker whose write fails stores nothing more until it is restarted, and nats-server 2.9 hangs in silence.
 * So where the one broker is on this host, the last of its disk is kept for returns. Says so once it is reached.
 */
export function brokerDiskProblem(config: MasterConfig): string | undefined {
  const folder = join(masterPaths(config).brokerStore, "jetstream");
  if (config.settings.event_log_replicas > 1 || !existsSync(folder)) return undefined;
  const { bavail, blocks, bsize } = statfsSync(folder);
  const isFull = bavail * bsize < Math.min(RESERVE_BYTES, RESERVE_SHARE * blocks * bsize);
  return isFull
    ? `The broker's disk is full: ${folder} has ${Math.floor((bavail * bsize) / 1024)} KiB free`
    : undefined;
}
