import type { StreamInfo } from "../../../libs/bus/index.ts";
import type { MasterConfig } from "../../../libs/config/index.ts";
import type { LiveConfig } from "../live-config.ts";
import { brokerDiskRoom } from "./broker-disk.ts";

/** Beyond this share of the log's limit no job is published, which leaves room for returns. */
export const HIGH_WATER = 0.8;
/** A broker at its quota refuses the master's own writes too, without which the log can't be trimmed. */
const USABLE_SHARE_OF_QUOTA = 0.9;

export const RAISE_QUOTA =
  "Run brine-master init again, which writes max_file_store into the broker's configuration, and restart the broker.";

interface LogLimit {
  readonly bytes: number;
  /** What sets it. */
  readonly setBy: string;
  /** How to raise it. */
  readonly remedy: string;
}

/** The most that the log may hold. The master enforces it: the stream itself has no limit. */
export class LogRoom {
  readonly #config: Pick<LiveConfig, "lastGood">;
  #quotaBytes: number;
  #diskBytes = Number.POSITIVE_INFINITY;

  /** A broker's quota is fixed until it restarts, which ends the term. */
  constructor(config: Pick<LiveConfig, "lastGood">, quotaBytes: number) {
    this.#config = config;
    this.#quotaBytes = quotaBytes;
  }

  /** With the disk as it was last measured. */
  get limit(): LogLimit {
    const { event_log_max_bytes } = this.#config.lastGood.settings;
    return [
      { bytes: event_log_max_bytes, setBy: "event_log_max_bytes", remedy: "Raise event_log_max_bytes." },
      { bytes: this.#diskBytes, setBy: "the broker's disk", remedy: "Free disk space on the broker." },
      { bytes: USABLE_SHARE_OF_QUOTA * this.#quotaBytes, setBy: "the broker's quota", remedy: RAISE_QUOTA },
    ].reduce((lowest, limit) => (limit.bytes < lowest.bytes ? limit : lowest));
  }

  /** Takes the limit anew, and gives the share of it that the log holds. That may be over 1. */
  measure({ state, config }: StreamInfo): number {
    this.#diskBytes = state.bytes + brokerDiskRoom(this.#config.lastGood);
    // A broker that is short of quota may refuse to lift the limit that an older master set.
    if (config.max_bytes > 0) this.#quotaBytes = Math.min(this.#quotaBytes, config.max_bytes);
    return state.bytes / Math.max(1, this.limit.bytes);
  }
}

/** Says so if a broker's quota is below what the log may need. */
export function quotaProblem(config: MasterConfig, quotaBytes: number): string | undefined {
  const { event_log_max_bytes: wanted } = config.settings;
  if (USABLE_SHARE_OF_QUOTA * quotaBytes >= wanted) return undefined;
  return `may store only ${mebibytes(quotaBytes)}, and the log may need ${mebibytes(wanted / USABLE_SHARE_OF_QUOTA)}`;
}

export function mebibytes(bytes: number): string {
  return `${Math.round(bytes / 1024 ** 2)} MiB`;
}
