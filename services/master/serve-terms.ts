import { setMaxListeners } from "node:events";
import {
  type BusConnection,
  type ConnectOptions,
  describeFailure,
  keepLinked,
  SetupError,
  type Transport,
} from "../../libs/bus/index.ts";
import { discoverBrokers } from "./brokers.ts";
import { winLead } from "./election.ts";
import { lead } from "./lead.ts";
import { Ledger } from "./ledger/ledger.ts";
import { markLosses } from "./ledger/losses.ts";
import type { MasterMetrics } from "./metrics.ts";
import { RefusalBudget } from "./refusal-budget.ts";
import { stopRestoredJobs } from "./restore/stop-jobs.ts";
import { LogRoom, quotaProblem, RAISE_QUOTA } from "./room/log-room.ts";
import { FleetSecrets } from "./secrets/fleet-secrets.ts";
import { pillarSourceOf } from "./serving/secrets.ts";
import { Stalls } from "./stalls.ts";
import { DecodedFacts } from "./state/decoded-facts.ts";
import { FollowedLog, MASTER_INBOX } from "./state/followed-log.ts";
import type { Master, Term } from "./term.ts";
import { ensureStream } from "./upkeep/stream.ts";
import { writeBack } from "./write-back.ts";

/** Leads or stands by over one connection after another, until the signal fires. */
export async function serveTerms(
  master: Master,
  metrics: MasterMetrics,
  { transport, ...bus }: Term["bus"] & { transport: Transport },
  signal: AbortSignal,
): Promise<void> {
  const { authority, log } = master;
  const { brokers, ca } = bus;
  const identity = { ca, name: "brine-master", inboxPrefix: MASTER_INBOX, timeoutMs: 10_000 };
  const core: ConnectOptions = { ...identity, credential: await authority.masterCredential() };
  const system: ConnectOptions = { ...identity, credential: await authority.systemCredential() };
  const stalls = new Stalls(master.clock, signal);
  const decoded = new DecodedFacts();
  let lastBroker: string | undefined;
  await keepLinked({
    platform: master,
    brokers,
    signal,
    connect: (broker) => transport(broker, core),
    async session(connection, broker) {
      const hasNewBroker = lastBroker !== undefined && lastBroker !== connection.info?.server_id;
      lastBroker = connection.info?.server_id;
      return runTerm(
        { ...master, bus, stalls, hasNewBroker },
        metrics,
        decoded,
        connection,
        await transport(broker, system),
      );
    },
    onFailure(errors, failedRounds) {
      if (errors.every((error) => error instanceof SetupError)) throw errors[0];
      if (failedRounds % 60 === 1)
        log.warn(
          `No broker can be reached at ${brokers.join(", ")}: ${describeFailure(errors[0])}. Trying on.`,
        );
      return undefined;
    },
    onLoss(error) {
      if (error instanceof SetupError) throw error;
      log.warn(`Starting over from the log: ${error ? describeFailure(error) : "the connection was lost"}`);
    },
  });
}

async function readQuota({ config, log }: Master, system: BusConnection): Promise<number> {
  const own = (await discoverBrokers({ system }, 250)).find(({ id }) => id === system.info?.server_id);
  const quotaBytes = own?.quotaBytes ?? Number.POSITIVE_INFINITY;
  const problem = quotaProblem(config.lastGood, quotaBytes);
  if (problem) log.warn(`The broker ${problem}. ${RAISE_QUOTA}`);
  return quotaBytes;
}

/** Rejects with what ended it. No state that was folded over these connections outlives them. */
async function runTerm(
  master: Master & Pick<Term, "bus" | "stalls" | "hasNewBroker">,
  metrics: MasterMetrics,
  decoded: DecodedFacts,
  connection: BusConnection,
  system: BusConnection,
): Promise<void> {
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  void system.closed().then(() => connection.close());
  try {
    const [quotaBytes] = await Promise.all([readQuota(master, system), ensureStream(connection, master)]);
    const ledger = await Ledger.open(connection, master);
    const followed = await FollowedLog.load(connection, ledger, decoded);
    void followed.reader.ended.then((cause) => ending.abort(cause));
    await markLosses(connection, ledger, followed.checkpointSequence, master.log);
    ledger.sweepUntil(ending.signal);
    const leadership = await winLead(connection, followed, ledger, master, ending.signal);
    const term: Term = {
      ...master,
      ...leadership,
      connection,
      system,
      room: new LogRoom(master.config, quotaBytes),
      refusals: new RefusalBudget(),
      followed,
      state: followed.state,
      secrets: new FleetSecrets(
        master,
        pillarSourceOf(() => term),
      ),
      signal: ending.signal,
    };
    await writeBack(term, ledger);
    await stopRestoredJobs(term);
    await lead(term, metrics);
    metrics.term = term;
    master.log.info(
      `Leading ${term.state.accepted.size} minions, with ${term.state.jobs.open.size} jobs open.`,
    );
    throw await followed.reader.ended;
  } finally {
    metrics.term = undefined;
    ending.abort();
    await system.close();
  }
}
