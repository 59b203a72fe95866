import {
  type BusConnection,
  connectTo,
  connectToAny,
  describeFailure,
  readBusProfile,
  readCredential,
} from "../../libs/bus/index.ts";
import { type MasterConfig, masterPaths } from "../../libs/config/index.ts";
import { inboxOf, RequestError } from "../../libs/protocol/index.ts";

export const INBOX_PREFIX = inboxOf("service", "jobcache");

export interface BusAccess {
  readonly brokers: readonly string[];
  connect(broker: string): Promise<BusConnection>;
}

/** Throws a `SetupError` when the config folder lacks the bus's address or the jobcache's credential. */
export function busAccess(config: MasterConfig): BusAccess {
  const paths = masterPaths(config);
  const { brokers, ca } = readBusProfile(paths.bus);
  const credential = readCredential(
    paths.jobcacheCredential,
    "`brine-master init` writes it; on another host, copy it from the master's.",
  );
  const options = { ca, credential, name: "brine-jobcache", inboxPrefix: INBOX_PREFIX, timeoutMs: 10_000 };
  return { brokers, connect: (broker) => connectTo(broker, options) };
}

export function describeBusFailure({ brokers }: BusAccess, errors: readonly unknown[]): string {
  const causes = Array.from(new Set(errors.map(describeFailure))).join("; ");
  return `The bus at ${brokers.join(", ")} can't be reached: ${causes}.`;
}

/** One connection, for a command that doesn't outlive it. */
export async function withBus<T>(
  config: MasterConfig,
  work: (connection: BusConnection) => Promise<T>,
): Promise<T> {
  const access = busAccess(config);
  const attempt = await connectToAny(access.brokers, access.connect);
  if ("errors" in attempt) {
    const failure = describeBusFailure(access, attempt.errors);
    throw new RequestError("unavailable", `${failure} Check that nats-server is running there.`);
  }
  try {
    return await work(attempt.connection);
  } finally {
    await attempt.connection.close();
  }
}
