import { setTimeout as sleep } from "node:timers/promises";
import { TestSandbox } from "../../support/sandbox.ts";
import { auditOnceSettled, tally } from "./audit.ts";
import { type Fault, faultSchedule, inflict } from "./faults.ts";
import { Ledger } from "./ledger.ts";
import { type Member, work } from "./workload.ts";

export interface ChaosPlan {
  readonly seed: number;
  /** Three brokers come with a standby master and a standby jobcache. */
  readonly brokers: number;
  readonly minions: number;
  /** The run goes on until it has had both this many minion-jobs and this many faults. */
  readonly minionJobs: number;
  readonly faults: number;
  readonly longestFaultMs: number;
}

const CLOSE_WITHIN_MS = 120_000;
const ROLES = ["web", "db", "cache"];

export async function runChaos(plan: ChaosPlan) {
  const fleet = Array.from({ length: plan.minions }, (_, index) => ({
    id: `host${index + 1}`,
    role: ROLES[index % ROLES.length],
  }));
  const sandbox = await TestSandbox.up({
    fleet: fleet.map(({ id, role }) => ({ id, grains: { role } })),
    // Short, so that jobs are given up for lost, and then corrected, within the run.
    master: { reconnect_grace: 3, batch_lost_grace: 1 },
    args: ["--database", "postgres", ...(plan.brokers === 3 ? ["--cluster", "--standby"] : [])],
  });
  try {
    return await shake(sandbox, fleet, plan);
  } finally {
    await sandbox.destroy();
  }
}

async function shake(sandbox: TestSandbox, fleet: Member[], plan: ChaosPlan) {
  const began = performance.now();
  const ledger = new Ledger(
    sandbox,
    fleet.map(({ id }) => id),
  );
  const published = (): number =>
    ledger.jobs.reduce((sum, { confirmed, roster }) => sum + (confirmed ? roster.length : 0), 0);
  const schedule = faultSchedule(
    plan.seed,
    Object.keys((await sandbox.status()).processes),
    plan.longestFaultMs,
  );
  const landed: Fault[] = [];
  let isOver = false;
  const working = work(ledger, fleet, plan.seed, () => !isOver).finally(() => {
    isOver = true;
  });
  working.catch(() => undefined);
  const watchingSpools = setInterval(() => ledger.noteSpools(), 30_000);
  try {
    await inflict(
      sandbox,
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
  return {
    seed: plan.seed,
    brokers: plan.brokers,
    jobs: ledger.jobs.filter(({ confirmed }) => confirmed).length,
    ...(await auditOnceSettled(ledger)),
    spooledReturns: ledger.spooled.size,
    faults: landed.length,
    faultsByKind: tally(landed.map(({ action, role }) => `${action} ${role}`)),
    seconds: Math.round((performance.now() - began) / 1000),
  };
}
