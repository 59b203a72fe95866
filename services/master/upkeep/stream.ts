import {
  type BusConnection,
  callApi,
  LogError,
  NO_SUCH_STREAM,
  readStreamInfo,
  type StreamInfo,
  streamInfoSchema,
} from "../../../libs/bus/index.ts";
import type { MasterConfig } from "../../../libs/config/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import { STREAM, subjects } from "../../../libs/protocol/index.ts";

/** Beyond this share of the log's limit no job is published, which leaves room for returns. */
export const HIGH_WATER = 0.8;

const TOO_LITTLE_STORAGE = new Set([10047, 10023, 10005]);
const SMALLEST_LIMIT_BYTES = 1024 ** 2;

export function fullness({ state, config }: StreamInfo): number {
  return config.max_bytes > 0 ? state.bytes / config.max_bytes : 0;
}

/** Creates the log, or brings its limits in line with the configuration, as far as the broker has room. */
export async function ensureStream(
  connection: BusConnection,
  { settings }: MasterConfig,
  log: Logger,
): Promise<void> {
  const existing = await readStreamInfo(connection).catch((error: unknown) => {
    if (error instanceof LogError && error.errorCode === NO_SUCH_STREAM) return undefined;
    throw error;
  });
  // A limit below what is stored would make the broker drop the oldest events, keys among them.
  const wantedBytes = Math.max(settings.event_log_max_bytes, Math.ceil((existing?.state.bytes ?? 0) * 1.05));
  const replicas = settings.event_log_replicas;
  if (existing?.config.max_bytes === wantedBytes && existing.config.num_replicas === replicas) return;
  const base = existing?.config ?? {
    name: STREAM,
    subjects: [subjects.log],
    storage: "file",
    retention: "limits",
    discard: "new",
    deny_delete: true,
    allow_rollup_hdrs: false,
  };
  for (let bytes = wantedBytes; ; bytes = Math.floor(bytes / 2)) {
    try {
      const config = { ...base, max_bytes: bytes, num_replicas: replicas };
      await callApi(
        connection,
        `STREAM.${existing ? "UPDATE" : "CREATE"}.${STREAM}`,
        config,
        streamInfoSchema,
      );
      if (bytes < wantedBytes)
        log.warn(`The broker has room for a log of only ${bytes} bytes, less than event_log_max_bytes.`);
      return;
    } catch (error) {
      if (!(error instanceof LogError)) throw error;
      if (existing) return log.warn(`The log keeps its present size limit and replicas. ${error.message}`);
      // In a cluster that is still forming, the same codes mean too few peers.
      const tooLarge = TOO_LITTLE_STORAGE.has(error.errorCode ?? 0) && /storage/i.test(error.message);
      if (!tooLarge || bytes < SMALLEST_LIMIT_BYTES) throw error;
    }
  }
}
