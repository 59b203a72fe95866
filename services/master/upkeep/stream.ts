import {
  type BusConnection,
  callApi,
  LogError,
  lookForLog,
  SetupError,
  type StreamInfo,
  streamInfoSchema,
} from "../../../libs/bus/index.ts";
import { pause } from "../../../libs/platform/index.ts";
import { STREAM, subjects } from "../../../libs/protocol/index.ts";
import { loadIncomingLog, refuseIfLogIsAwaited } from "../restore/incoming-log.ts";
import { storedLogFolder, wasCutInUpdate } from "../room/broker-disk.ts";
import { RAISE_QUOTA } from "../room/log-room.ts";
import type { Master } from "../term.ts";

/** A broker won't reopen a stream whose limit is over its quota, and drops the oldest events, keys first, to fit one. */
const NO_LIMIT = -1;
/** nats-server 2.15 takes "no limit" to mean 1,000, and each reader of the log needs one. */
const MAX_CONSUMERS = 100_000;
const CANNOT_CHANGE = 10052;
const SECOND_LOOK_MS = 2000;

type Keeper = Pick<Master, "authority" | "config" | "log">;

/** Creates the log, or brings its settings in line with the configuration. */
export async function ensureStream(connection: BusConnection, master: Keeper): Promise<void> {
  await loadIncomingLog(connection, master);
  const { config } = (await findStream(connection, master)) ?? (await createStream(connection, master));
  const changes = Object.entries(wantedSettings(master)).filter(([name, value]) => config[name] !== value);
  if (changes.length === 0) return;
  const refusalOf = (some: typeof changes): Promise<LogError | undefined> =>
    configure(connection, "UPDATE", { ...config, ...Object.fromEntries(some) }).then(
      (updated) => void Object.assign(config, updated.config),
      (error: unknown) => (error instanceof LogError && error.isDefinite ? error : Promise.reject(error)),
    );
  if (!(await refusalOf(changes))) return;
  // A setting that the broker refuses must hold no other back.
  for (const [name, value] of changes) {
    const refusal = await refusalOf([[name, value]]);
    // The brokers that can't change this setting have no default limit either.
    if (!refusal || (name === "max_consumers" && refusal.errorCode === CANNOT_CHANGE)) continue;
    master.log.warn(`The log keeps its ${name} of ${config[name]}. ${refusal.message}`);
  }
}

function wantedSettings({ config }: Keeper): Record<string, number> {
  const { event_log_replicas } = config.lastGood.settings;
  return { max_bytes: NO_LIMIT, max_consumers: MAX_CONSUMERS, num_replicas: event_log_replicas };
}

/** `undefined` when the master can see no log, or one that only a crash during an update keeps shut. */
async function findStream(connection: BusConnection, master: Keeper): Promise<StreamInfo | undefined> {
  const found = await lookForLog(connection);
  const folder = found ? undefined : storedLogFolder(master.config.lastGood, master.authority);
  if (folder === undefined || wasCutInUpdate(folder)) return found;
  // Another master may have made it just now.
  await pause(connection.clock, SECOND_LOOK_MS);
  const late = await lookForLog(connection);
  if (late) return late;
  throw new SetupError(
    `The broker has not opened the event log in ${folder}, which holds the fleet's keys, so no new one is made. ` +
      `The broker's own log says why. If it lacks storage resources: ${RAISE_QUOTA} ` +
      "If the files are damaged, restore them from a backup. To start with no keys, move that folder away.",
  );
}

/** A broker that failed to open a stored log takes its events into the new one, and with no limit it drops none. */
async function createStream(connection: BusConnection, master: Keeper): Promise<StreamInfo> {
  await refuseIfLogIsAwaited(connection, master);
  const created = await configure(connection, "CREATE", {
    name: STREAM,
    subjects: [subjects.log],
    storage: "file",
    retention: "limits",
    discard: "new",
    deny_delete: true,
    allow_rollup_hdrs: false,
    ...wantedSettings(master),
  });
  if (created.state.messages === 0) return created;
  master.log.warn(
    `The broker had not opened its event log. It was reopened, with ${created.state.messages} events.`,
  );
  // Only an update replaces the stored settings, which would keep the log shut at the broker's next start too.
  return configure(connection, "UPDATE", created.config);
}

function configure(connection: BusConnection, how: "CREATE" | "UPDATE", config: object): Promise<StreamInfo> {
  return callApi(connection, `STREAM.${how}.${STREAM}`, config, streamInfoSchema);
}
