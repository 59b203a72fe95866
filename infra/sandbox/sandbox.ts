import { existsSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { inLanes, SerialQueue } from "../../libs/async/index.ts";
import { BrineClient } from "../../libs/client/index.ts";
import { apiUrl, loadMasterConfig, programArgv } from "../../libs/config/index.ts";
import { askJobcacheStatus, listMinions } from "../../libs/protocol/index.ts";
import { runsApi, sandboxApi } from "./api.ts";
import { ensureBroker } from "./broker-program.ts";
import { admitAll, enrolAll } from "./enrolment.ts";
import { MINIONS_PER_SIMULATOR, newMembers, readFleet, writeMemberFiles } from "./fleet.ts";
import { Layout, numbered, type Plan, SandboxError } from "./layout.ts";
import { prepare, privatePostgres, type UpOptions } from "./prepare.ts";
import { killBackends, killDescendants, SandboxProcess, waitUntil } from "./processes.ts";
import { addressOf, SIMULATOR_FLAGS, simulatedIn, simulatedNewcomers } from "./simulated.ts";

interface SandboxStatus {
  /** A URL for `psql`, or null when the database is embedded. */
  readonly postgres: string | null;
  /** Its URL, or null when the master's config has no `rest_cherrypy`. */
  readonly api: string | null;
  readonly brokers: string[];
  /** Each process's pid, or null while it is stopped. */
  readonly processes: Record<string, number | null>;
}

const MINIONS_STARTED_AT_ONCE = 4;
const SIMULATORS_STARTED_AT_ONCE = 2;
/** After one process starts, how long the others get to find it again. They may be frozen, or shut out. */
const REGROUP_WITHIN_MS = 8000;
const LISTING_WITHIN_MS = 5000;
/** The list of a large fleet is costly, and asking for it without a pause would hold up what is waited for. */
const LISTING_PAUSE_MS_PER_MINION = 0.2;

/** A whole fleet on loopback, in one folder. */
export class Sandbox {
  readonly #layout: Layout;
  readonly #say: (line: string) => void;
  #client: BrineClient | undefined;

  constructor(dir: string, say: (line: string) => void) {
    this.#layout = new Layout(dir);
    this.#say = say;
  }

  #process(name: string): SandboxProcess {
    return new SandboxProcess(this.#layout, name);
  }

  get #asker(): BrineClient {
    this.#client ??= new BrineClient({
      configDir: this.#layout.dir,
      credentialFile: this.#layout.path("operator.creds"),
    });
    return this.#client;
  }

  /** In the order in which they start. */
  #names(plan: Plan): Record<"servers" | "masters" | "jobcaches" | "apis" | "minions", string[]> {
    const series = (name: string, count: number): string[] =>
      Array.from({ length: count }, (_, index) => numbered(name, index));
    return {
      servers: [
        ...series("broker", plan.brokers.length),
        ...(plan.database === "postgres" ? ["database"] : []),
      ],
      masters: series("master", plan.standby ? 2 : 1),
      jobcaches: series("jobcache", plan.standby && plan.database !== "embedded" ? 2 : 1),
      apis: runsApi(this.#layout) ? ["api"] : [],
      minions: [
        ...readFleet(this.#layout).map(({ id }) => `minion-${id}`),
        ...series("simulator", Math.ceil(plan.simulated / MINIONS_PER_SIMULATOR)),
      ],
    };
  }

  /** Those with a pid file, which may include minions that have left the fleet file. */
  #launched(): string[] {
    return readdirSync(this.#layout.path("run")).flatMap((file) =>
      file.endsWith(".born") ? [file.slice(0, -".born".length)] : [],
    );
  }

  /** Resolves, to the number of minions, once each that has an accepted key is targetable. */
  async up(options: UpOptions): Promise<number> {
    const layout = this.#layout;
    const fleet = readFleet(layout);
    const earlier = layout.readPlan();
    ensureBroker(this.#say);
    const { plan, authority, join } = await prepare(layout, options);
    for (const member of fleet) writeMemberFiles(layout, member);
    const isResized = (name: string): boolean =>
      simulatedIn(name, earlier?.simulated ?? 0).length !== simulatedIn(name, plan.simulated).length;
    await this.#stopAll((name) => isSimulator(name) && isResized(name));
    const { servers, masters, jobcaches, apis, minions } = this.#names(plan);
    await Promise.all(servers.map((name) => this.#start(plan, name)));
    for (const name of masters) await this.#start(plan, name);
    const startMinions = async (): Promise<void> => {
      await enrolAll(newMembers(layout, fleet, join), join, this.#asker);
      const real = minions.filter((name) => !isSimulator(name));
      await inLanes(MINIONS_STARTED_AT_ONCE, real.values(), (name) => this.#start(plan, name));
      // One simulator's keys at a time, so that the first can start while the other's are made.
      const admissions = new SerialQueue();
      await inLanes(SIMULATORS_STARTED_AT_ONCE, minions.filter(isSimulator).values(), async (name) => {
        const newcomers = simulatedNewcomers(layout, simulatedIn(name, plan.simulated));
        const left = await admissions.run(() => admitAll(newcomers, authority, this.#asker));
        await enrolAll(left, join, this.#asker);
        await this.#start(plan, name);
      });
    };
    const startJobcaches = async (): Promise<void> => {
      for (const name of jobcaches) await this.#start(plan, name);
    };
    await Promise.all([startMinions(), startJobcaches(), ...apis.map((name) => this.#start(plan, name))]);
    const ids = new Set(minions.flatMap((name) => this.#idsOf(plan, name)));
    if (!(await this.#awaitTargetable(plan, ids, 120_000))) {
      throw new SandboxError(
        `Not every minion connected. See brine-run manage.down, and the logs in ${layout.path("log")}.`,
      );
    }
    return ids.size;
  }

  async start(name: string): Promise<void> {
    const plan = this.#layout.requirePlan();
    const { servers, masters, minions } = this.#names(plan);
    this.#assertKnown(name, Object.values(this.#names(plan)).flat());
    await this.#start(plan, name);
    const isRunning = (each: string): boolean => this.#process(each).pid !== undefined;
    const brokers = servers.filter((each) => each !== "database");
    if (brokers.filter(isRunning).length * 2 <= brokers.length) return;
    if (name === "database" || name.startsWith("broker")) {
      const jobcacheCanWork =
        isRunning("jobcache") && (plan.database !== "postgres" || isRunning("database"));
      if (jobcacheCanWork)
        await waitUntil(async () => (await this.#jobcacheStatus())?.ready === true, REGROUP_WITHIN_MS);
    }
    const affected = name.startsWith("broker")
      ? minions.filter(isRunning)
      : minions.filter((each) => each === name);
    const ids = new Set(affected.flatMap((each) => this.#idsOf(plan, each)));
    const needsMaster = name.startsWith("broker") || ids.size > 0;
    if (needsMaster && masters.some(isRunning)) await this.#awaitTargetable(plan, ids, REGROUP_WITHIN_MS);
  }

  async stop(name: string): Promise<void> {
    this.#assertKnown(name, [
      ...Object.values(this.#names(this.#layout.requirePlan())).flat(),
      ...this.#launched(),
    ]);
    await this.#stopAll((each) => each === name);
  }

  async down(): Promise<void> {
    if (!existsSync(this.#layout.path("run"))) this.#layout.requirePlan();
    await this.#stopAll((name) => !/^(broker|database)/.test(name));
    await this.#stopAll(() => true);
    await this.#clearDatabase();
    await killDescendants(this.#layout);
  }

  status(): SandboxStatus {
    const plan = this.#layout.requirePlan();
    const names = new Set([...Object.values(this.#names(plan)).flat(), ...this.#launched()]);
    const api = sandboxApi(this.#layout, plan);
    return {
      postgres: loadMasterConfig(this.#layout.dir).settings.postgres ?? null,
      api: api ? apiUrl(api) : null,
      brokers: plan.brokers.map(({ port }) => `nats://127.0.0.1:${port}`),
      processes: Object.fromEntries(Array.from(names, (name) => [name, this.#process(name).pid ?? null])),
    };
  }

  async close(): Promise<void> {
    await this.#client?.close();
  }

  #assertKnown(name: string, names: string[]): void {
    if (names.includes(name)) return;
    const embedded = name === "database" ? " This sandbox has no PostgreSQL of its own." : "";
    throw new SandboxError(
      `This sandbox has no process "${name}".${embedded} It has: ${Array.from(new Set(names)).slice(0, 30).join(", ")}.`,
    );
  }

  async #stopAll(chosen: (name: string) => boolean): Promise<void> {
    const names = this.#launched().filter(chosen);
    await Promise.all(
      names.map((name) => this.#process(name).stop(name === "database" ? "SIGINT" : "SIGTERM")),
    );
  }

  #idsOf(plan: Plan, name: string): string[] {
    return name.startsWith("minion-") ? [name.slice("minion-".length)] : simulatedIn(name, plan.simulated);
  }

  async #areTargetable(plan: Plan, ids: ReadonlySet<string>): Promise<boolean> {
    const timeoutMs = LISTING_WITHIN_MS + 5 * LISTING_PAUSE_MS_PER_MINION * plan.simulated;
    const minions = await this.#asker.ask(listMinions, {}, timeoutMs).catch(() => undefined);
    return minions?.every(({ minion, targetable }) => targetable || !ids.has(minion)) ?? false;
  }

  #awaitTargetable(plan: Plan, ids: ReadonlySet<string>, timeoutMs: number): Promise<boolean> {
    const pauseMs = LISTING_PAUSE_MS_PER_MINION * plan.simulated;
    return waitUntil(() => this.#areTargetable(plan, ids), timeoutMs, pauseMs);
  }

  #jobcacheStatus() {
    return this.#asker.ask(askJobcacheStatus, {}, 3000).catch(() => undefined);
  }

  async #clearDatabase(): Promise<void> {
    const dataDir = this.#layout.path("var/lib/brine/postgres/data");
    if (!existsSync(join(dataDir, "postmaster.pid"))) return;
    await killBackends(realpathSync(dataDir));
    rmSync(join(dataDir, "postmaster.pid"), { force: true });
  }

  async #start(plan: Plan, name: string): Promise<void> {
    const layout = this.#layout;
    const child = this.#process(name);
    // One that was killed a moment ago may not be gone yet.
    await waitUntil(() => !child.isDying, 5000);
    const launch = (argv: string[], notifies = false): Promise<void> | undefined =>
      child.pid === undefined ? child.launch(argv, notifies) : undefined;
    const program = (command: string, ...args: string[]): string[] => [
      process.execPath,
      ...programArgv(command),
      ...args,
    ];
    const hasBus = (): boolean =>
      plan.brokers.filter((_, index) => this.#process(numbered("broker", index)).pid).length * 2 >
      plan.brokers.length;
    if (name.startsWith("broker")) {
      const { port = 0 } = plan.brokers.find((_, index) => numbered("broker", index) === name) ?? {};
      await launch([ensureBroker(this.#say), "-c", layout.path("run", `${name}.conf`)]);
      await child.expect("listen", () => isListening(port));
      // Otherwise each simulated minion's write wakes three brokers at once, and they replicate returns one by one.
      if (plan.brokers.length > 1 && plan.simulated > 0) await child.scheduleAsBatch();
    } else if (name === "database") {
      const postgres = privatePostgres(layout, plan);
      if (child.pid === undefined) await this.#clearDatabase();
      await launch(postgres.argv);
      await child.expect("accept connections", () => postgres.isReady());
    } else if (name.startsWith("master")) {
      await launch(program("brine-master", "-c", layout.dir));
      await child.expect("answer", () => !hasBus() || this.#areTargetable(plan, new Set()));
    } else if (name.startsWith("jobcache")) {
      await launch(program("brine-jobcache", "-c", layout.dir));
      const databaseStopped = plan.database === "postgres" && this.#process("database").pid === undefined;
      await child.expect(
        "answer",
        async () => !hasBus() || databaseStopped || (await this.#jobcacheStatus())?.ready === true,
      );
    } else if (name === "api") {
      const { host = "", port } = sandboxApi(layout, plan) ?? {};
      await launch(program("brine-api", "-c", layout.dir, "--host", host, "--port", String(port)), true);
      await child.expect("listen", () => true);
    } else if (isSimulator(name)) {
      const ids = this.#idsOf(plan, name);
      const argv = [...programArgv("simulator"), layout.path("minions"), addressOf(name), ...ids];
      await launch([process.execPath, ...SIMULATOR_FLAGS, ...argv], true);
      await child.expect("start", () => true);
    } else {
      const dirs = this.#idsOf(plan, name).map((id) => layout.minionDir(id));
      await launch(program("brine-minion", "-c", ...dirs), true);
      await child.expect("start", () => true);
    }
  }
}

function isSimulator(name: string): boolean {
  return name.startsWith("simulator");
}

function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host: "127.0.0.1", port }).setTimeout(2000);
    const answer = (listening: boolean) => (): void => {
      socket.destroy();
      resolve(listening);
    };
    socket.once("data", answer(true)).once("error", answer(false)).once("timeout", answer(false));
  });
}
