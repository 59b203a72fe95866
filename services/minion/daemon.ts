import { setMaxListeners } from "node:events";
import { join } from "node:path";
import {
  describeFailure,
  keepLinked,
  NameLookupError,
  SetupError,
  type Transport,
} from "../../libs/bus/index.ts";
import { type MinionConfig, minionPaths } from "../../libs/config/index.ts";
import type { Logger } from "../../libs/logging/index.ts";
import { jittered, type Platform, pause, systemPlatform } from "../../libs/platform/index.ts";
import { type Departure, daemonConnectionName, issuerOf } from "../../libs/protocol/index.ts";
import { Automation } from "./automation/automation.ts";
import { keepMineUpdated } from "./automation/mine-updates.ts";
import { greetMaster, listenForCommands, sayLeaving, watchMaster } from "./connection-work.ts";
import { askDeparture } from "./host/departure.ts";
import { EventOutbox } from "./host/event-outbox.ts";
import { RemoteHost } from "./host/remote-host.ts";
import { DispatchedJobs } from "./jobs/dispatched-jobs.ts";
import { reportFate } from "./jobs/last-word.ts";
import type { Parts } from "./jobs/parts.ts";
import { Scheduler } from "./jobs/scheduler.ts";
import type { SharedRuns } from "./jobs/shared-runs.ts";
import { endJobsWithHost, takeOver } from "./jobs/succession.ts";
import { Workshop } from "./jobs/workshop.ts";
import { Identity } from "./link/identity.ts";
import { MasterClock } from "./link/master-clock.ts";
import { Uplink } from "./link/uplink.ts";
import { forbidSiteModules } from "./runtime/index.ts";
import { Journal } from "./store/journal.ts";
import { MinionSecrets } from "./store/secrets.ts";
import { Spool } from "./store/spool.ts";
import { claimStateFolder } from "./store/state-folder.ts";

const MAX_RECONNECT_PAUSE_MS = 3000;
const SCHEDULE_STARTS_WITHIN_MS = 2000;
const DRAIN_WITHIN_MS = 1100;

/** What the minions of one process have in common. */
interface Simulation {
  readonly sharedRuns?: SharedRuns;
  readonly transport?: Transport;
}

/**
 * Runs a minion until the signal fires. `onSettled` is called once it is ready for jobs, or has found that
 * it must wait for a broker, a master or the acceptance of its key.
 */
export async function runMinion(
  config: MinionConfig,
  log: Logger,
  stop: AbortSignal,
  onSettled?: () => void,
  { sharedRuns, transport }: Simulation = {},
): Promise<void> {
  forbidSiteModules();
  const identity = await Identity.load(config, undefined, transport);
  claimStateFolder(minionPaths(config).state);
  const equip: Equip = async ({ uplink, masterClock, secrets, signal }) => {
    const host = await RemoteHost.create(
      config,
      uplink,
      () => masterClock.now(),
      (message) => log.warn(message),
    );
    host.secrets = secrets;
    host.watchGrains(signal);
    return { host, workshop: new Workshop(host, { config, uplink, log, signal, sharedRuns }) };
  };
  const setting = {
    config,
    identity,
    log,
    platform: systemPlatform,
    equip,
    askDeparture,
    Automation,
  };
  await operate(setting, stop, onSettled);
}

/** Makes the parts that look at this host and run things on it. */
type Equip = (
  link: Pick<Parts, "uplink" | "masterClock" | "secrets" | "signal">,
) => Promise<Pick<Parts, "host" | "workshop">>;

interface Setting {
  readonly config: MinionConfig;
  readonly identity: Identity;
  readonly log: Logger;
  readonly platform: Platform;
  readonly equip: Equip;
  askDeparture(): Promise<Departure>;
  /** Without it, the minion does only what it is sent, and fills the mine. */
  readonly Automation?: typeof Automation;
}

/** All of the minion that doesn't depend on the machine under it. */
export async function operate(setting: Setting, stop: AbortSignal, onSettled?: () => void): Promise<void> {
  const [stopping, unlinking] = [new AbortController(), new AbortController()];
  setMaxListeners(0, stopping.signal);
  const parts = await assemble(setting, stopping.signal);
  const jobs = new DispatchedJobs(parts);
  await takeOver(parts, jobs);
  const scheduler = new Scheduler(parts, (name) => jobs.adoptedRunsOf(name));
  const automation = setting.Automation && new setting.Automation(parts, scheduler);
  let settle = (): void => undefined;
  const settled = new Promise<void>((resolve) => {
    settle = resolve;
  }).then(onSettled);
  void Promise.race([settled, pause(parts.clock, SCHEDULE_STARTS_WITHIN_MS, parts.signal)]).then(() =>
    automation?.begin(),
  );
  const linked = stayLinked(parts, setting.identity, {
    jobs,
    scheduler,
    settle,
    onJoined: () => automation?.joined(),
    signal: unlinking.signal,
  });
  try {
    await Promise.race([
      linked,
      new Promise((resolve) => (stop.aborted ? resolve(0) : stop.addEventListener("abort", resolve))),
    ]);
  } finally {
    stopping.abort();
    parts.workshop.terminateOwn("the minion was stopped");
    const departure = setting.askDeparture();
    void departure.then((why) => endJobsWithHost(parts, why));
    // The connection stays a moment longer, for those returns and for the reason.
    await Promise.race([
      Promise.all([jobs.drained(), scheduler.drained(), sayLeaving(parts, departure)]),
      pause(parts.clock, DRAIN_WITHIN_MS),
    ]);
    unlinking.abort();
    await parts.uplink.line?.connection.closed();
  }
}

async function assemble(
  { config, identity, log, platform, equip }: Setting,
  signal: AbortSignal,
): Promise<Parts> {
  const folder = minionPaths(config).state;
  const uplink = new Uplink(config.id, identity.seal, platform.clock);
  const masterClock = new MasterClock(uplink, platform.clock);
  const secrets = new MinionSecrets({
    config,
    identity,
    uplink,
    platform,
    log,
    signal,
  });
  const equipment = await equip({ uplink, masterClock, secrets, signal });
  const journal = new Journal(join(folder, "journal"), platform.disk);
  const spool: Spool = new Spool(join(folder, "spool"), uplink, log, platform, secrets, (jid) => {
    if (issuerOf(jid) === "master") void reportFate(spool, jid, journal.fateOf(jid));
  });
  const instance = platform.random.id();
  const outbox = new EventOutbox(config.id, platform.clock, secrets, (...spooled) =>
    spool.putInTurn(...spooled),
  );
  equipment.host.outbox = outbox;
  return {
    ...platform,
    ...equipment,
    config,
    instance,
    uplink,
    masterClock,
    journal,
    spool,
    outbox,
    secrets,
    log,
    signal,
  };
}

interface Duties {
  readonly jobs: DispatchedJobs;
  readonly scheduler: Scheduler;
  readonly signal: AbortSignal;
  settle(): void;
  onJoined(): void;
}

function stayLinked(
  parts: Parts,
  identity: Identity,
  { jobs, scheduler, settle, onJoined, signal }: Duties,
): Promise<void> {
  const { config, log, uplink, instance } = parts;
  const { retry_dns, retry_dns_count, master_alive_interval } = config.settings;
  // An attempt that timed out may still reach the broker, so each has a number of its own.
  let attempts = 0;
  let hasConnected = false;
  let failedLookups = 0;
  let lastWarning = "";
  let hasJoined = false;
  const waitFor = (text: string): void => {
    if (text !== lastWarning) log.warn(text);
    lastWarning = text;
    settle();
  };

  async function joinOnce(): Promise<void> {
    if (hasJoined) return;
    hasJoined = true;
    onJoined();
    if (config.settings.mine_enabled) await keepMineUpdated(parts, scheduler);
  }

  return keepLinked({
    platform: parts,
    get brokers() {
      return identity.brokers;
    },
    signal,
    maxPauseMs: MAX_RECONNECT_PAUSE_MS,
    connect: (broker) =>
      identity.connect(broker, daemonConnectionName(instance, ++attempts), {
        signal,
        onStanding: (advice) => waitFor(`${advice} (fingerprint ${identity.fingerprint})`),
      }),
    async session(connection, broker) {
      const line = { connection, broker, session: attempts, isFirst: !hasConnected };
      [failedLookups, lastWarning, hasConnected] = [0, "", true];
      uplink.line = line;
      log.info(`Connected to ${broker} as ${config.id}.`);
      listenForCommands(parts, line, identity, jobs);
      jobs.resume(line);
      void parts.spool.flush();
      if (master_alive_interval > 0) void watchMaster(parts, line, master_alive_interval * 1000);
      if (await greetMaster(parts, line, settle)) void joinOnce().then(settle);
    },
    onFailure(errors) {
      if (errors.every((error) => error instanceof SetupError)) throw errors[0];
      const cause = describeFailure(errors[0]);
      if (!errors.every((error) => error instanceof NameLookupError)) {
        waitFor(`Can't join the fleet through ${identity.brokers.join(", ")}: ${cause}. Trying on.`);
        return undefined;
      }
      if (retry_dns === 0 || ++failedLookups > (retry_dns_count ?? Number.POSITIVE_INFINITY)) {
        throw new SetupError(
          `${cause} Giving up, as retry_dns and retry_dns_count say. Correct the "master" key, or DNS.`,
        );
      }
      waitFor(`${cause} Trying again every ${retry_dns} s.`);
      return retry_dns * 900 + jittered(parts.random, retry_dns * 100);
    },
    onLoss: (error) => log.warn(`The connection was lost${error ? `: ${describeFailure(error)}` : ""}.`),
  });
}
