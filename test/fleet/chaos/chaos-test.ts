import { describe, expect, it } from "vitest";
import { findPostgres } from "../../../infra/sandbox/postgres.ts";
import { FAULT_KINDS } from "./fault-kinds.ts";
import { runChaos } from "./run-chaos.ts";

function setting(name: string, fallback: number): number {
  const value = Number(process.env[`BRINE_CHAOS_${name}`] ?? fallback);
  if (!Number.isSafeInteger(value) || value < 0)
    throw new Error(`BRINE_CHAOS_${name} must be a whole number.`);
  return value;
}

const wanted = [...FAULT_KINDS].filter(([kind]) =>
  new RegExp(process.env.BRINE_CHAOS_KINDS ?? "").test(kind),
);
const kinds = wanted.flatMap(([kind, { lacks }]) => (lacks ? [] : kind));
if (kinds.length === 0)
  throw new Error(`BRINE_CHAOS_KINDS must match one of: ${[...FAULT_KINDS.keys()].join(", ")}.`);

const minionJobs = setting("MINION_JOBS", 200);
const isLong = minionJobs > 1000;
const plan = {
  seed: setting("SEED", 1),
  minionJobs,
  minions: setting("MINIONS", isLong ? 24 : 6),
  faults: Math.max(setting("FAULTS", 0), kinds.length),
  kinds,
  operators: setting("OPERATORS", isLong ? 24 : 6),
  // Long enough, in a long run, for a standby to take over and for a broker to drop a frozen client.
  longestFaultMs: 1000 * setting("LONGEST_FAULT_SECONDS", isLong ? 35 : 2),
};

export function testChaos(brokers: number): void {
  describe.skipIf(!findPostgres())("chaos (needs PostgreSQL's server)", () => {
    for (const [kind, { lacks }] of wanted) if (lacks) it.skip(`${kind} (needs ${lacks})`);
    it(
      `keeps every outcome true, with ${brokers} broker(s)`,
      async () => {
        const report = await runChaos({ ...plan, brokers });
        process.stdout.write(`${JSON.stringify(report)}\n`);
        expect(report.violations).toEqual([]);
        expect(report.minionJobs).toBeGreaterThanOrEqual(plan.minionJobs);
        expect(report.ran).toBeGreaterThan(report.minionJobs / 2);
        expect(report.spooledReturns).toBeGreaterThan(report.minionJobs / 2);
        expect(Object.keys(report.faultsByKind)).toEqual(kinds.toSorted());
      },
      300_000 + plan.faults * 20_000 + plan.minionJobs * 200,
    );
  });
}
