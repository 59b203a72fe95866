import { parseArgs } from "node:util";
import { FAULT_KINDS } from "./faults.ts";
import { runSeed } from "./run-seed.ts";

/** One process's share of the seeds. It prints a line of JSON for each, which scripts/simulate.mjs sums up. */

const text = { type: "string" } as const;
const { values } = parseArgs({
  options: { from: text, to: text, step: text, faults: text, trace: { type: "boolean" } },
});
const kinds = FAULT_KINDS.filter((kind) => new RegExp(values.faults ?? "").test(kind));
if (kinds.length === 0) throw new Error(`--faults matches none of: ${FAULT_KINDS.join(", ")}`);

// Stacks cost time, and a replay with --trace gives them.
if (!values.trace) Error.stackTraceLimit = 0;
process.on("SIGINT", () => process.exit(0));
for (let seed = Number(values.from); seed <= Number(values.to); seed += Number(values.step)) {
  const { database, ...result } = await runSeed(seed, {
    kinds,
    onLine: values.trace ? console.error : undefined,
  });
  const outcomes = Array.from(database.jobs.values(), (runs) =>
    Array.from(runs.values(), (run) => run.outcome),
  );
  console.log(JSON.stringify({ seed, ...result, outcomes: outcomes.flat() }));
}
