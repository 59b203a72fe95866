import { setTimeout as sleep } from "node:timers/promises";
import { TestSandbox } from "../../support/sandbox.ts";
import { auditOnceSettled, tally } from "./audit.ts";
import { type Fault, faultSchedule, inflict } from "./faults.ts";
import { watchFinality } from "./finality.ts";
import { Ledger } from "./ledger.ts";
import { Rig } from "./rig.ts";
import { type Member, work } from "./workload.ts";

export interface ChaosPlan {
  readonly seed: number;
  /** Three brokers come with a standby master and a standby jobcache. */
  readonly brokers: number;
  readonly minions: number;
  /** The run goes on until it has had both this many minion-jobs and this many faults. */
  readonly minionJobs: number;
  readonly faults: number;
  readonly kinds: string[];
  readonly operators: number;
  readonly longestFaultMs: number;
}

const CLOSE_WITHIN_MS = 120_000;
const FITTED_MINIONS = 2;
const ROLES = ["web", "db", "cache"];

export async function runChaos(plan: ChaosPlan) {
  const fleet = Array.from({ length: plan.minions }, (_, index) => ({
    id: `host${index + 1}`,
    role: ROLES[index % ROLES.length],
  }));
  const sandbox = await TestSandbox.up({
    fleet: fleet.map(({ id, role }) => ({ id, grains: { role } })),
    // Short, so that jobs are given up for lost, and then corrected, within the run.
    master: { reconnect_grace: 3, restart_grace: 3, batch_lost_grace: 1 },
    args: ["--database", "postgres", ...(plan.brokers === 3 ? ["--cluster", "--standby"] : [])],
  });
  const rig = new Rig(sandbox);
  try {
    return await shake(rig, fleet, plan);
  } finally {
    await rig.remove().finally(() => sandbox.destroy());
  }
}

async function shake(rig: Rig, fleet: Member[], plan: ChaosPlan) {
  const { sandbox } = rig;
  const processes = Object.keys((await sandbox.status()).processes);
  const named = (role: string): string[] => processes.filter((name) => name.startsWith(role));
  const fitted = named("minion").slice(0, FITTED_MINIONS);
  await rig.fit(named("master"), fitted);
  const changedOutcomes = await watchFinality(sandbox);
  const began = performance.now();
  const ledger = new Ledger(
    sandbox,
    fleet.map(({ id }) => id),
  );
  const published = (): number =>
    ledger.jobs.reduce((sum, { confirmed, roster }) => sum + (confirmed ? roster.length : 0), 0);
  const schedule = faultSchedule(plan, processes, fitted);
  const landed: Fault[] = [];
  let isOver = false;
  const working = work(ledger, fleet, plan, () => !isOver).finally(() => {
    isOver = true;
  });
  working.catch(() => undefined);
  const watchingSpools = setInterval(() => ledger.noteSpools(), 30_000);
  try {
    await inflict(
      rig,
      schedule,
      landed,
      (begun) => !isOver && (begun < plan.faults || published() < plan.minionJobs),
    );
  } finally {
    isOver = true;
    clearInterval(watchingSpools);
  }
  await Promise.race([working, sleep(CLOSE_WITHIN_MS, undefined, { ref: false })]);
  for (const job of ledger.jobs) if (job.confirmed && !job.concluded) job.followError ??= "it never closed";
  const audit = await auditOnceSettled(ledger);
  return {
    seed: plan.seed,
    brokers: plan.brokers,
    jobs: ledger.jobs.filter(({ confirmed }) => confirmed).length,
    ...audit,
    violations: [...audit.violations, ...(await changedOutcomes())],
    spooledReturns: ledger.spooled.size,
    faults: landed.length,
    faultsByKind: tally(landed.map(({ kind }) => kind)),
    seconds: Math.round((performance.now() - began) / 1000),
  };
}
