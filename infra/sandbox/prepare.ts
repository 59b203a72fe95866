import { existsSync, mkdirSync } from "node:fs";
import { userInfo } from "node:os";
import {
  Authority,
  brokerConfig,
  createAuthority,
  ensureApiCertificate,
  writeBusFiles,
  writeSecret,
} from "../../libs/authority/index.ts";
import type { JoinFile } from "../../libs/bus/index.ts";
import { loadMasterConfig, masterPaths } from "../../libs/config/index.ts";
import { dumpYaml } from "../../libs/yaml/index.ts";
import { sandboxApi } from "./api.ts";
import { defaultRoots } from "./fleet.ts";
import { freePort, type Layout, numbered, type Plan, SandboxError } from "./layout.ts";
import { findPostgres, PrivatePostgres } from "./postgres.ts";
import { SandboxProcess } from "./processes.ts";
import { assertRoomFor } from "./simulated.ts";

export interface UpOptions {
  readonly database?: "postgres" | "embedded" | undefined;
  readonly simulate?: number | undefined;
  /** Three brokers with a replicated log. */
  readonly cluster?: boolean;
  /** A second master and, on PostgreSQL, a second jobcache. */
  readonly standby?: boolean;
}

export function privatePostgres(layout: Layout, plan: Plan): PrivatePostgres {
  const programs = findPostgres();
  if (!programs)
    throw new SandboxError("PostgreSQL's server is not installed. Install it, or use --database embedded.");
  return new PrivatePostgres(programs, layout.path("var/lib/brine/postgres"), plan.databasePort);
}

async function makePlan(layout: Layout, options: UpOptions): Promise<Plan> {
  const earlier = layout.readPlan();
  const isRunning = (name: string): boolean => new SandboxProcess(layout, name).pid !== undefined;
  const brokerCount = earlier?.brokers.length ?? (options.cluster ? 3 : 1);
  if (options.cluster && brokerCount === 1)
    throw new SandboxError("This sandbox has one broker. Use --cluster with a new folder.");
  const simulated = options.simulate ?? earlier?.simulated ?? 0;
  assertRoomFor(simulated, brokerCount);
  const brokers = earlier?.brokers ?? [];
  // A running process knows the ports, so they can move only while all is stopped.
  if (!earlier || !["master", ...brokers.map((_, index) => numbered("broker", index))].some(isRunning)) {
    for (let index = 0; index < brokerCount; index++) {
      brokers[index] = {
        port: await freePort(brokers[index]?.port),
        clusterPort: await freePort(brokers[index]?.clusterPort),
      };
    }
  }
  const kept = earlier?.database === "external" ? undefined : earlier?.database;
  const database = options.database ?? kept ?? (findPostgres() ? "postgres" : "embedded");
  if (kept && kept !== database && isRunning("jobcache"))
    throw new SandboxError("Run brine-dev down before changing the database.");
  return {
    format: 1,
    database,
    databasePort:
      earlier && ["database", "jobcache"].some(isRunning)
        ? earlier.databasePort
        : await freePort(earlier?.databasePort),
    brokers,
    apiPort: isRunning("api") ? earlier?.apiPort : await freePort(earlier?.apiPort),
    standby: options.standby || (earlier?.standby ?? false),
    simulated,
  };
}

/** Writes `master.defaults`, which every key of the user's own files overrides. */
async function writeDefaults(layout: Layout, plan: Plan, postgres?: string): Promise<void> {
  const defaults = defaultRoots(layout)
    .set("event_log_replicas", plan.brokers.length)
    .set("event_log_max_bytes", 4 * 1024 ** 3);
  if (postgres) defaults.set("postgres", postgres);
  await writeSecret(
    layout.path("master.defaults"),
    `# Written by brine-dev up.\n${dumpYaml(defaults, { flowStyle: false })}\n`,
  );
}

/** Makes or refreshes all of a sandbox's files but its minions'. */
export async function prepare(
  layout: Layout,
  options: UpOptions,
): Promise<{ plan: Plan; authority: Authority; join: JoinFile }> {
  for (const folder of ["run", "log"]) mkdirSync(layout.path(folder), { recursive: true });
  const plan = await makePlan(layout, options);
  const config = loadMasterConfig(layout.dir);
  const namesOwnDatabase =
    config.settings.postgres !== undefined &&
    config.origins.get("postgres") !== layout.path("master.defaults");
  if (namesOwnDatabase && options.database === "embedded") {
    throw new SandboxError(
      `${config.origins.get("postgres")} names a database. Remove its "postgres" key to use the embedded one.`,
    );
  }
  if (namesOwnDatabase) plan.database = "external";
  const postgres = plan.database === "postgres" ? privatePostgres(layout, plan) : undefined;
  await postgres?.initialise();
  await writeDefaults(layout, plan, postgres?.url);
  const paths = masterPaths(config);
  const authority = existsSync(paths.authority)
    ? Authority.read(paths.authority)
    : await createAuthority(config, accountName());
  const api = sandboxApi(layout, plan);
  if (api && !api.disable_ssl && !api.ssl_crt) await ensureApiCertificate(paths.apiCertificate, []);
  const local = (port: number): string => `127.0.0.1:${port}`;
  const routes = plan.brokers.map(({ clusterPort }) => local(clusterPort));
  for (const [index, { port, clusterPort }] of plan.brokers.entries()) {
    const name = numbered("broker", index);
    const file = layout.path("run", `${name}.conf`);
    const settings = {
      name,
      listen: local(port),
      storeDir: numbered(paths.brokerStore, index),
      logMaxBytes: config.settings.event_log_max_bytes,
      cluster: routes.length > 1 ? { listen: local(clusterPort), routes } : undefined,
    };
    await writeSecret(file, await brokerConfig(authority, settings));
  }
  layout.writePlan(plan);
  return {
    plan,
    authority,
    join: await writeBusFiles(config, authority, { brokers: plan.brokers.map(({ port }) => local(port)) }),
  };
}

function accountName(): string {
  try {
    return userInfo().username;
  } catch {
    // The uid has no entry in the password file, as in some containers.
    return "admin";
  }
}
