import { until } from "../../support/commands.ts";
import type { Ledger, LedgerJob } from "./ledger.ts";

/** Spelt out here, so that the check doesn't lean on the code that it checks. */
const NEVER_RAN = ["not_connected", "no_response", "expired", "skipped", "unknown_minion"];
const OPEN = ["pending", "queued", "running"];

export interface Audit {
  readonly violations: string[];
  /** Rows in `brine.outcomes`. */
  readonly minionJobs: number;
  /** Marks in the minions' files. */
  readonly ran: number;
  readonly outcomes: Record<string, number>;
}

export function tally(words: Iterable<string>): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const word of Array.from(words).sort()) counts[word] = (counts[word] ?? 0) + 1;
  return counts;
}

/** Compares Postgres with the files that the jobs wrote, the spools and what the followers concluded. */
export async function audit(ledger: Ledger): Promise<Audit> {
  ledger.noteSpools();
  const rows = await ledger.sandbox.sql(
    `select jid, minion, outcome, reason, returns.jid is not null as returned
     from brine.outcomes left join brine.returns using (jid, minion)`,
  );
  const stored = new Map(rows.map((row) => [`${row.jid} ${row.minion}`, row]));
  const marks = new Map(ledger.minions.map((minion) => [minion, tally(ledger.marksOf(minion))]));
  const violations: string[] = [];
  for (const job of ledger.jobs) {
    if (job.followError) violations.push(`${job.jid} could not be followed: ${job.followError}`);
    const isPublished = job.confirmed || job.roster.some((minion) => stored.has(`${job.jid} ${minion}`));
    for (const minion of ledger.minions) {
      const row = stored.get(`${job.jid} ${minion}`);
      const problems = problemsOf(job, minion, isPublished, row, marks.get(minion)[job.mark] ?? 0);
      violations.push(...problems.map((problem) => `${job.jid} on ${minion}: ${problem}`));
    }
  }
  for (const run of ledger.spooled)
    if (!stored.get(run)?.returned) violations.push(`${run}: its spooled return is not in Postgres`);
  const known = new Set(ledger.jobs.map(({ jid }) => jid));
  for (const jid of new Set(rows.map((row) => row.jid)))
    if (!known.has(jid)) violations.push(`${jid}: nobody published it`);
  return {
    violations,
    minionJobs: rows.length,
    ran: ledger.minions.reduce((sum, minion) => sum + ledger.marksOf(minion).length, 0),
    outcomes: tally(rows.map(({ outcome }) => outcome)),
  };
}

function problemsOf(job: LedgerJob, minion: string, isPublished: boolean, row, timesRun: number): string[] {
  const outcome = row?.outcome;
  const concluded = job.concluded?.get(minion);
  const checks = [
    [timesRun > 1, `ran ${timesRun} times`],
    [timesRun > 0 && !row, "ran off its roster"],
    [isPublished && job.roster.includes(minion) !== Boolean(row), "the stored roster is not the target's"],
    [timesRun > 0 && NEVER_RAN.includes(outcome), `ran, but is marked ${outcome} (${row?.reason})`],
    [timesRun === 0 && outcome === "succeeded", "is marked succeeded, but never ran"],
    [OPEN.includes(outcome), `is still ${outcome}`],
    // Only `lost` can be corrected by a late event.
    [
      job.concluded && concluded !== outcome && concluded !== "lost",
      `the follower concluded ${concluded}, and Postgres has ${outcome}`,
    ],
  ] as const;
  return checks.filter(([isBroken]) => isBroken).map(([, problem]) => problem);
}

/** The projection lags and spools drain, so the audit is repeated until it is clean or the time is up. */
export async function auditOnceSettled(ledger: Ledger, timeoutMs = 60_000): Promise<Audit> {
  const clean = async () => {
    const result = await audit(ledger);
    return result.violations.length === 0 && result;
  };
  return until(clean, "a clean audit", timeoutMs).catch(() => audit(ledger));
}
