import { Authority } from "../../libs/authority/index.ts";
import {
  type BusConnection,
  type Credential,
  connectTo,
  connectToAny,
  describeFailure,
  readBusProfile,
} from "../../libs/bus/index.ts";
import { saveLog } from "../../libs/bus/snapshot.ts";
import { type MasterConfig, masterPaths } from "../../libs/config/index.ts";
import { pause, systemClock } from "../../libs/platform/index.ts";
import { inboxOf } from "../../libs/protocol/index.ts";
import { ExitError } from "../errors.ts";
import { EXIT } from "../exit.ts";

const INBOX = inboxOf("service", "backup");
/** A backup often follows a restart. */
const BROKER_STARTS_WITHIN_MS = 5000;

/** Connects to a broker with the master's own rights, so that it works whether or not a master runs. */
export async function asMaster<T>(
  config: MasterConfig,
  work: (connection: BusConnection) => Promise<T>,
  credentialOf = (authority: Authority): Promise<Credential> => authority.masterCredential(),
): Promise<T> {
  const paths = masterPaths(config);
  const { brokers, ca } = readBusProfile(paths.bus);
  const credential = await credentialOf(Authority.read(paths.authority));
  const options = { ca, credential, name: "brine-backup", inboxPrefix: INBOX, timeoutMs: 10_000 };
  const connect = () => connectToAny(brokers, (broker) => connectTo(broker, options));
  const giveUpAt = systemClock.monotonic() + BROKER_STARTS_WITHIN_MS;
  let attempt = await connect();
  while ("errors" in attempt && systemClock.monotonic() < giveUpAt)
    attempt = await pause(systemClock, 250).then(connect);
  if ("errors" in attempt) {
    const problem = `No broker can be reached at ${brokers.join(", ")}: ${describeFailure(attempt.errors[0])}`;
    throw new ExitError(
      EXIT.unreachable,
      `${problem}. The log is copied from a running broker, so start it.`,
    );
  }
  return work(attempt.connection).finally(() => attempt.connection.close());
}

export function copyLog(config: MasterConfig, folder: string): Promise<number> {
  return asMaster(config, (connection) => saveLog(connection, INBOX, folder));
}

/** The accounts' JWTs with their revocations, so that a new broker refuses those before any master has told it. */
export function liveAccounts(config: MasterConfig): Promise<Record<string, string>> {
  const { system, core, edge } = Authority.read(masterPaths(config).authority);
  const lookUp = async (connection: BusConnection): Promise<Record<string, string>> => {
    const accounts: Record<string, string> = {};
    for (const { publicKey } of [system, core, edge]) {
      const reply = await connection.request(`$SYS.REQ.ACCOUNT.${publicKey}.CLAIMS.LOOKUP`, "", {
        timeout: 10_000,
      });
      accounts[publicKey] = reply.string();
    }
    return accounts;
  };
  return asMaster(config, lookUp, (authority) => authority.systemCredential());
}
