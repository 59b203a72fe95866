import { describe, expect, it } from "vitest";
import { findPostgres } from "../../../infra/sandbox/postgres.ts";
import { FAULT_KINDS } from "./faults.ts";
import { runChaos } from "./run-chaos.ts";

function setting(name: string, fallback: number): number {
  const value = Number(process.env[`BRINE_CHAOS_${name}`] ?? fallback);
  if (!Number.isSafeInteger(value) || value < 0)
    throw new Error(`BRINE_CHAOS_${name} must be a whole number.`);
  return value;
}

const minionJobs = setting("MINION_JOBS", 200);
const isLong = minionJobs > 1000;
const plan = {
  seed: setting("SEED", 1),
  minionJobs,
  minions: setting("MINIONS", isLong ? 24 : 6),
  faults: Math.max(setting("FAULTS", 0), FAULT_KINDS.length),
  // Long enough, in a long run, for a standby to take over and for a broker to drop a frozen client.
  longestFaultMs: 1000 * setting("LONGEST_FAULT_SECONDS", isLong ? 35 : 2),
};
const topologies = [1, 3].filter((brokers) => brokers === setting("BROKERS", brokers));
if (topologies.length === 0) throw new Error("BRINE_CHAOS_BROKERS must be 1 or 3.");

describe.skipIf(!findPostgres())("chaos (needs PostgreSQL's server)", () => {
  it.each(topologies)(
    "keeps every outcome true, with %i broker(s)",
    async (brokers) => {
      const report = await runChaos({ ...plan, brokers });
      process.stdout.write(`${JSON.stringify(report)}\n`);
      expect(report.violations).toEqual([]);
      expect(report.minionJobs).toBeGreaterThanOrEqual(plan.minionJobs);
      expect(report.ran).toBeGreaterThan(report.minionJobs / 2);
      expect(report.spooledReturns).toBeGreaterThan(report.minionJobs / 2);
      expect(Object.keys(report.faultsByKind)).toEqual(FAULT_KINDS.toSorted());
    },
    300_000 + plan.faults * 20_000 + plan.minionJobs * 200,
  );
});
