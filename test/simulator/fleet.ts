import { createHash } from "node:crypto";
import { keepLinked } from "../../libs/bus/index.ts";
import { BrineClient } from "../../libs/client/index.ts";
import { pause } from "../../libs/platform/index.ts";
import { decodeEvent, encode, isOpen, RequestError, subjects } from "../../libs/protocol/index.ts";
import { INBOX_PREFIX } from "../../services/jobcache/bus.ts";
import { CursorMovedError } from "../../services/jobcache/database/cursor.ts";
import { followLog } from "../../services/jobcache/projection/follow-log.ts";
import { Progress } from "../../services/jobcache/projection/progress.ts";
import { LedgerFiles } from "../../services/master/ledger/files.ts";
import { MasterMetrics } from "../../services/master/metrics.ts";
import { serveTerms } from "../../services/master/serve-terms.ts";
import { operate } from "../../services/minion/daemon.ts";
import { Identity } from "../../services/minion/link/identity.ts";
import { Dice } from "../support/dice.ts";
import { SimDatabase } from "./database.ts";
import { engineIn } from "./orchestrations.ts";
import {
  authorityOn,
  BROKERS,
  clientOptions,
  JOBCACHE_CREDENTIAL,
  JOIN_FILE,
  keyOf,
  masterConfig,
  minionConfig,
} from "./papers.ts";
import { hasReactors, REACTOR, rendererIn } from "./reactions.ts";
import { equip } from "./workshop.ts";
import { Broker } from "./world/broker.ts";
import { Host } from "./world/host.ts";
import { transportOf } from "./world/link.ts";
import { Scheduler } from "./world/scheduler.ts";
import { BrokerStore } from "./world/store.ts";

/** A real seal's nonces would make two runs of a seed differ. */
const NO_SEAL = { close: (bytes) => bytes, open: (bytes) => bytes };

/** One seed's world: Brine's own masters, minions, projection and clients, each on a simulated host. */
export class Fleet {
  readonly seed: number;
  readonly scheduler = new Scheduler();
  readonly dice: Dice;
  readonly trace;
  /** Of all that was stored, and when: two runs of a seed must agree on it. */
  readonly digest = createHash("sha256");
  readonly violations: string[] = [];
  /** What commands did on the hosts. */
  readonly effects = [];
  /** Each closed outcome that the projection ever held. */
  readonly verdicts = [];
  readonly troubles = [];
  readonly orchestrations = [];
  readonly events = [];
  readonly brokerHost = new Host(this, "broker");
  readonly jobcacheHost = new Host(this, "jobcache");
  readonly masterHosts: Host[];
  readonly minions;
  readonly settings;
  store = new BrokerStore();
  database = new SimDatabase(this);
  broker: Broker;
  readonly #onLine;

  constructor(seed: number, onLine?: (line: string) => void) {
    this.seed = seed;
    this.dice = new Dice(seed, "world");
    this.#onLine = onLine;
    this.trace = (who, text) =>
      onLine?.(`${(this.scheduler.now / 1000).toFixed(3).padStart(8)} ${who}: ${text}`);
    const dice = new Dice(seed, "fleet");
    this.masterHosts = ["master1", "master2"]
      .slice(0, dice.between(1, 2))
      .map((name) => new Host(this, name));
    this.minions = Array.from({ length: dice.between(4, 10) }, (_, at) => {
      const id = `m${at + 1}`;
      return { id, key: keyOf(id), host: new Host(this, id) };
    });
    this.settings = dice.chance(0.3) ? { event_log_seconds: dice.pick([5, 30]) } : {};
    if (hasReactors(seed)) this.settings.reactor = REACTOR;
  }

  onStored({ sequence, subject, data, storedAt }): void {
    this.digest.update(`${sequence} ${subject} ${storedAt}`).update(data);
    if (!this.#onLine) return;
    const shown = (_, value) =>
      typeof value === "string" ? value.slice(0, 160) : value?.type === "Buffer" ? "…" : value;
    const { selection, ...event } = decodeEvent(subject, data).event;
    this.trace("log", `${sequence} ${subject.slice("brine.v1.log.".length)} ${JSON.stringify(event, shown)}`);
  }

  onProjected(jid: string, minion: string, run, before): void {
    if (!isOpen(run.outcome)) this.verdicts.push({ jid, minion, run, at: this.scheduler.now });
    const wasFinal = !isOpen(before.outcome) && before.outcome !== "lost";
    if (wasFinal && run.outcome !== before.outcome)
      this.violations.push(`${jid} on ${minion}: ${before.outcome} was corrected to ${run.outcome}`);
  }

  /** A service that ends by itself would stay down. */
  #keepAlive(process, running: Promise<unknown>): void {
    running.catch(
      (error) => process.isAlive && this.violations.push(`${process.name} crashed: ${error.stack}`),
    );
  }

  start(): void {
    this.startBroker();
    for (const host of this.masterHosts) this.startMaster(host);
    this.startJobcache();
    for (const minion of this.minions) this.startMinion(minion);
  }

  startBroker(): void {
    this.broker = new Broker(this.brokerHost, this.store);
  }

  startMaster(host: Host): void {
    const process = host.spawn();
    const { platform, log } = process;
    const lastGood = masterConfig(this.settings);
    const config = { lastGood, current: () => lastGood, refresh() {} };
    const ledgerFiles = new LedgerFiles("/master/ledger", platform, log);
    const authority = authorityOn(platform.clock);
    const master = {
      ...platform,
      log,
      config,
      ledgerFiles,
      authority,
      pillarPool: { hasSources: () => false },
      ownSeal: NO_SEAL,
      runOrchestration: engineIn(this, process),
      openRenderer: rendererIn(process),
    };
    const bus = { brokers: BROKERS, transport: transportOf(process) };
    this.#keepAlive(process, serveTerms(master, new MasterMetrics(), bus, new AbortController().signal));
  }

  /** The process gets `stop()`, which ends it as SIGTERM would. */
  startMinion(minion, host = minion.host): void {
    const process = host.spawn();
    const { platform, log } = process;
    const config = minionConfig(minion.id);
    const identity = new Identity(
      { config, join: JOIN_FILE, key: minion.key },
      platform,
      transportOf(process),
    );
    const stopping = new AbortController();
    const setting = {
      config,
      identity,
      log,
      platform,
      equip: async (link) =>
        Object.assign(process, { equipment: equip(this, process, { ...minion }, link) }).equipment,
      askDeparture: async () => "stop",
    };
    const running = operate(setting, stopping.signal);
    this.#keepAlive(process, running);
    process.stop = async () => {
      if (process.isResponsive) stopping.abort();
      await Promise.race([running, this.scheduler.sleep(1500)]);
      process.die();
    };
  }

  startJobcache(): void {
    const process = this.jobcacheHost.spawn();
    const { platform, log } = process;
    const progress = new Progress();
    const store = SimDatabase.storeOf(this, process);
    const options = { credential: JOBCACHE_CREDENTIAL, name: "brine-jobcache", inboxPrefix: INBOX_PREFIX };
    const session = async (connection) => {
      connection.subscribe(subjects.projection, {
        callback: (_, message) =>
          message.respond(encode({ ...progress.cursor, databaseUp: true, setAside: 0 })),
      });
      while (!connection.isClosed()) {
        await followLog({ store, connection }, progress, log, new AbortController().signal).catch((error) => {
          if (!(error instanceof RequestError || error instanceof CursorMovedError))
            this.#keepAlive(process, Promise.reject(error));
        });
        await pause(platform.clock, 100);
      }
    };
    const connect = (broker) => transportOf(process)(broker, options);
    this.#keepAlive(
      process,
      keepLinked({ platform, brokers: BROKERS, connect, session, signal: new AbortController().signal }),
    );
  }

  /** As a command would: with a process and a connection of its own. */
  async asOperator(name: string, work) {
    const process = new Host(this, `${name}@${this.scheduler.now}`).spawn();
    const client = new BrineClient(clientOptions(name), {
      ...process.platform,
      transport: transportOf(process),
    });
    try {
      return await work(client, process);
    } finally {
      await client.close();
      process.die();
    }
  }

  /** An admin who tries again until the answer is what they want. Gives `undefined` when their time is up. */
  async insist(work, patienceMs = 300_000) {
    for (const giveUpAt = this.scheduler.now + patienceMs; this.scheduler.now < giveUpAt; ) {
      try {
        const result = await this.asOperator("admin", work);
        if (result) return result;
      } catch (error) {
        if (!(error instanceof RequestError)) throw error;
      }
      await this.scheduler.sleep(700);
    }
    return undefined;
  }
}
