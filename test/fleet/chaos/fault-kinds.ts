import { execFile } from "node:child_process";
import { cpSync, realpathSync, renameSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { findPostgres } from "../../../infra/sandbox/postgres.ts";
import { loadMasterConfig, masterPaths } from "../../../libs/config/index.ts";
import { listProcessIds, processStat } from "../../../libs/host/system/index.ts";
import { startCommand, until } from "../../support/commands.ts";
import type { TestLink } from "../../support/link.ts";
import { EQUIPMENT, type Rig } from "./rig.ts";

const PARENT_FIELD = 1;
const run = promisify(execFile);

export interface Blow {
  /** The sandbox's name for the process. */
  readonly victim: string;
  readonly holdMs: number;
  readonly stepSeconds: number;
}

/** It resolves once the victim is whole again. */
type Strike = (rig: Rig, blow: Blow) => Promise<void>;

async function whileFrozen({ sandbox }: Rig, victim: string, work: () => unknown): Promise<void> {
  const pid = sandbox.pid(victim);
  process.kill(pid, "SIGSTOP");
  // PostgreSQL's work is done by its children.
  const isChild = (each: number): boolean => Number(processStat(each)?.[PARENT_FIELD]) === pid;
  const children = victim === "database" ? listProcessIds().filter(isChild) : [];
  for (const child of children) process.kill(child, "SIGSTOP");
  try {
    await until(() => processStat(pid)?.[0] === "T");
    await work();
  } finally {
    for (const each of [...children, pid]) process.kill(each, "SIGCONT");
  }
}

const ending =
  (how: "kill" | "stop"): Strike =>
  async (rig, { victim, holdMs }) => {
    await rig.sandbox[how](victim);
    await sleep(holdMs);
    await rig.start(victim);
  };

const ON_ANY: Record<string, Strike> = {
  kill: ending("kill"),
  restart: ending("stop"),
  freeze: (rig, { victim, holdMs }) => whileFrozen(rig, victim, () => sleep(holdMs)),
};

const onLinks =
  (begin: (link: TestLink) => unknown, end: (link: TestLink) => unknown = () => undefined): Strike =>
  async (rig, { victim, holdMs }) => {
    const links = rig.links.get(victim);
    links.forEach(begin);
    await sleep(holdMs);
    links.forEach(end);
  };

const stepClock: Strike = async (rig, { victim, holdMs, stepSeconds }) => {
  rig.setClock(victim, stepSeconds);
  await sleep(1000 + holdMs);
  rig.setClock(victim, 0);
};

/** These strike only the minions that the rig has fitted out. */
export const ON_FITTED_MINIONS: Record<string, Strike> = {
  reset: onLinks((link) => link.reset()),
  partition: onLinks(
    (link) => link.blackHole(),
    (link) => link.restore(),
  ),
  delay: onLinks(
    (link) => Object.assign(link, { delayMs: 700 }),
    (link) => Object.assign(link, { delayMs: 0 }),
  ),
  "lost acknowledgements": onLinks(
    (link) => link.deafen(),
    (link) => {
      link.reset();
      link.restore();
    },
  ),
  async "full disk"(rig, { victim, holdMs }) {
    const filler = join(rig.diskOf(victim), "filler");
    const { blocks, bsize } = statfsSync(rig.diskOf(victim));
    try {
      writeFileSync(filler, Buffer.alloc(blocks * bsize));
    } catch (error) {
      if (error.code !== "ENOSPC") throw error;
    }
    await sleep(holdMs);
    rmSync(filler);
  },
  async "cloned key"(rig, { victim, holdMs }) {
    // The sandbox's mark has its `down` end the jobs that outlive the clone.
    const env = { BRINE_SANDBOX: realpathSync(rig.sandbox.dir) };
    const clone = startCommand("brine-minion", ["-c", rig.cloneOf(victim)], { env });
    await sleep(1000 + holdMs);
    // The clone is then the longer connected, and gets the jobs.
    for (const link of rig.links.get(victim)) link.reset();
    await sleep(holdMs);
    clone.child.kill("SIGTERM");
    await clone.done;
  },
  "clock step": stepClock,
};

const loseTail: Strike = async (rig, { victim, holdMs }) => {
  const store = masterPaths(loadMasterConfig(rig.sandbox.dir)).brokerStore + victim.slice("broker".length);
  await whileFrozen(rig, victim, () => cpSync(store, `${store}.copy`, { recursive: true }));
  await sleep(holdMs);
  await rig.sandbox.kill(victim);
  rmSync(store, { recursive: true });
  renameSync(`${store}.copy`, store);
  await rig.start(victim);
};

/** In one transaction, so that no jobcache loses its connection and looks again by itself. */
const restoreDatabase: Strike = async ({ sandbox }, { holdMs }) => {
  const url = loadMasterConfig(sandbox.dir).settings.postgres;
  const backup = sandbox.path("backup.sql");
  const tool = (name: string, ...args: string[]) => run(join(findPostgres(), name), [...args, url]);
  await tool("pg_dump", "--data-only", "--schema=brine_private", `--file=${backup}`);
  await sleep(holdMs);
  const [{ tables }] = await sandbox.sql(
    `select string_agg('brine_private.' || tablename, ',' order by tablename <> 'cursor') as tables
     from pg_tables where schemaname = 'brine_private'`,
  );
  // It may lose a deadlock to a query.
  await until(() => tool("psql", "-1", "-v", "ON_ERROR_STOP=1", "-c", `truncate ${tables}`, "-f", backup));
};

const BY_ROLE: Record<string, Record<string, Strike>> = {
  // A broker reads the clock past the C library, so libfaketime can't step it.
  broker: { ...ON_ANY, "lost tail": loseTail },
  master: { ...ON_ANY, "clock step": stepClock },
  jobcache: ON_ANY,
  database: { ...ON_ANY, restore: restoreDatabase },
  minion: { ...ON_ANY, ...ON_FITTED_MINIONS },
};

const NEEDS = { "clock step": "libfaketime", "full disk": "the right to mount" };

/** By names such as "master freeze". */
export const FAULT_KINDS = new Map(
  Object.entries(BY_ROLE).flatMap(([role, strikes]) =>
    Object.entries(strikes).map(([action, strike]) => {
      const lacks = EQUIPMENT[NEEDS[action]] === false ? NEEDS[action] : undefined;
      return [`${role} ${action}`, { role, action, strike, lacks }];
    }),
  ),
);
