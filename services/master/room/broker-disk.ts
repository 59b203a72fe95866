import { existsSync, readdirSync, statfsSync, statSync } from "node:fs";
import { join } from "node:path";
import { perTurn } from "../../../libs/async/index.ts";
import type { Authority } from "../../../libs/authority/index.ts";
import { type MasterConfig, masterPaths } from "../../../libs/config/index.ts";
import { STREAM } from "../../../libs/protocol/index.ts";

const RESERVE_BYTES = 64 * 1024 ** 2;
const RESERVE_SHARE = 0.05;

const stores = new WeakMap<MasterConfig, string>();

/** Each publication asks, and working out the master's paths costs more than looking at the disk. */
function storeOf(config: MasterConfig): string {
  const store = stores.get(config) ?? join(masterPaths(config).brokerStore, "jetstream");
  stores.set(config, store);
  return store;
}

/**
 * A broker whose write fails stores nothing more until it is restarted, and nats-server 2.9 hangs in silence.
 * So where the one broker is on this host, the last of its disk is kept in reserve.
 */
const measure = perTurn((config: MasterConfig): { freeBytes: number; reserveBytes: number } | undefined => {
  if (config.settings.event_log_replicas > 1 || !existsSync(storeOf(config))) return undefined;
  const { bavail, blocks, bsize } = statfsSync(storeOf(config));
  return { freeBytes: bavail * bsize, reserveBytes: Math.min(RESERVE_BYTES, RESERVE_SHARE * blocks * bsize) };
});

/** How many more bytes the broker's disk can take; infinite where the master can't see it. */
export function brokerDiskRoom(config: MasterConfig): number {
  const disk = measure(config);
  return disk ? Math.max(0, disk.freeBytes - disk.reserveBytes) : Number.POSITIVE_INFINITY;
}

/** Says so once the reserve is reached. */
export function brokerDiskProblem(config: MasterConfig): string | undefined {
  const disk = measure(config);
  if (!disk || disk.freeBytes >= disk.reserveBytes) return undefined;
  return `The broker's disk is full: ${storeOf(config)} has ${Math.floor(disk.freeBytes / 1024)} KiB free`;
}

/** The folder in which a broker on this host has stored events, if the master can see one. */
export function storedLogFolder(config: MasterConfig, { core }: Authority): string | undefined {
  const folder = join(storeOf(config), core.publicKey, "streams", STREAM);
  const blocks = join(folder, "msgs");
  const holdsEvents = (file: string): boolean =>
    file.endsWith(".blk") && statSync(join(blocks, file)).size > 0;
  return existsSync(blocks) && readdirSync(blocks).some(holdsEvents) ? folder : undefined;
}

/** A broker writes a stream's settings and then their checksum. Killed in between, it doesn't open the stream again. */
export function wasCutInUpdate(folder: string): boolean {
  const [settings, checksum] = ["meta.inf", "meta.sum"].map((file) =>
    statSync(join(folder, file), { throwIfNoEntry: false }),
  );
  return (
    settings !== undefined &&
    checksum !== undefined &&
    (checksum.size === 0 || checksum.mtimeMs < settings.mtimeMs)
  );
}
