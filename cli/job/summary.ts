import type { FollowedJob } from "../../libs/client/index.ts";
import { printableLine } from "../../libs/output/index.ts";
import { OUTCOMES, type Outcome } from "../../libs/protocol/index.ts";

export const RULE = "-".repeat(43);

const NAMED_WHEN_VERBOSE: [label: string, ...outcomes: Outcome[]][] = [
  ["not connected", "not_connected"],
  ["not responding", "no_response"],
  ["lost", "lost"],
  ["expired", "expired"],
  ["skipped", "skipped"],
  ["unknown", "unknown_minion"],
  ["with failures", "failed", "killed"],
];

export function returnedCount({ counts }: FollowedJob): number {
  return counts.succeeded + counts.failed + counts.killed;
}

export function summaryText(job: FollowedJob, verbose: boolean): string {
  const { runs, counts } = job;
  const named = (verbose ? NAMED_WHEN_VERBOSE : []).flatMap(([label, ...outcomes]) => {
    const minions = Array.from(runs).flatMap(([minion, run]) =>
      outcomes.includes(run.outcome) ? [minion] : [],
    );
    return minions.length > 0 ? [`Minions ${label}: ${printableLine(minions.join(" "))}`] : [];
  });
  return [
    `\n\n${RULE}\nSummary\n${RULE}`,
    `# of minions targeted: ${runs.size}`,
    `# of minions returned: ${returnedCount(job)}`,
    `# of minions that did not return: ${runs.size - returnedCount(job)}`,
    `# of minions with errors: ${counts.failed + counts.killed}`,
    ...named,
    RULE,
  ].join("\n");
}

/** Such as `3 succeeded, 1 not connected`. */
export function tally({ counts }: FollowedJob): string {
  return OUTCOMES.filter((outcome) => counts[outcome] > 0)
    .map((outcome) => `${counts[outcome]} ${outcome.replace("_", " ")}`)
    .join(", ");
}
