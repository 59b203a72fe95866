import { resolve } from "node:path";
import { runProgram } from "../cli/exit.ts";
import { parseCommandLine, UsageError } from "../cli/parser.ts";
import { findCurrentBroker } from "../scripts/current-broker.mjs";
import { describeMachine, Report } from "./report.ts";
import type { Row } from "./row.ts";
import { api } from "./rows/api.ts";
import { cluster } from "./rows/cluster.ts";
import { down, fleetCommand, fleetPing, ping } from "./rows/commands.ts";
import { webConsole } from "./rows/console.ts";
import { largeFile } from "./rows/files.ts";
import { lookup, projection, queries, retention } from "./rows/history.ts";
import { flat, follow, million } from "./rows/jobs.ts";
import { pillar, target } from "./rows/master-work.ts";
import { memory } from "./rows/memory.ts";
import { reactor } from "./rows/reactor.ts";
import { restart } from "./rows/restart.ts";
import { beside, scale } from "./rows/scale.ts";
import { highstate, state } from "./rows/states.ts";
import { Run } from "./run.ts";
import { measureBrine, measureSalt } from "./turns.ts";

/** Rows that share a sandbox are together, the smaller fleets first. */
const ROWS: readonly Row[] = [
  ...[memory, ping, state, down, fleetPing, fleetCommand],
  largeFile,
  highstate,
  ...[projection, queries, lookup, retention],
  ...[scale, beside, target, pillar, webConsole, restart],
  reactor,
  follow,
  ...[million, flat],
  api,
  cluster,
];
/** Salt's cache is still all but empty for its look-up, and its fleet grows last. */
const SALT_ROWS = [target, pillar, memory, lookup, ping, state, down, fleetPing, fleetCommand];

const BENCH = {
  name: "npm run bench --",
  usage: "[options]\n\nMeasures Brine against its targets. It exits with 1 if one is missed.",
  options: {
    salt: { type: "string", describe: "Measure the Salt in this virtual environment too" },
    only: { type: "strings", describe: `Only these rows: ${ROWS.map(({ name }) => name).join(", ")}` },
    quick: { type: "flag", describe: "Small sizes and few rounds, to try the benchmark itself" },
  },
} as const;

function chosenRows(only: readonly string[]): readonly Row[] {
  const names = only.flatMap((list) => list.split(","));
  const known = ROWS.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new UsageError(`There is no row "${unknown}". Choose from: ${known.join(", ")}.`);
  return names.length === 0 ? ROWS : ROWS.filter(({ name }) => names.includes(name));
}

/** Sandboxes and baselines both take their broker from the environment. */
function chooseBroker(): string {
  const broker = process.env.BRINE_NATS_SERVER || findCurrentBroker();
  if (!broker)
    throw new Error(
      "No current nats-server could be fetched. Install one, and name it in BRINE_NATS_SERVER.",
    );
  process.env.BRINE_NATS_SERVER = broker;
  return broker;
}

async function main(argv: string[]): Promise<number> {
  const { options, words } = await parseCommandLine(BENCH, argv);
  if (words.length > 0) throw new UsageError(`Unknown word "${words[0]}". See --help.`);
  const rows = chosenRows(options.only);
  // Node reads that file at every start, which would slow the baseline and flatter each ratio to it.
  delete process.env.NODE_EXTRA_CA_CERTS;
  const report = new Report(await describeMachine(chooseBroker()), options.quick);
  const run = new Run(options.quick);
  for (const [signal, code] of Object.entries({ SIGHUP: 129, SIGINT: 130, SIGTERM: 143 })) {
    process.on(signal, () => {
      if (run.isClosing) return;
      run.say("Interrupted. Cleaning up.");
      report.addProblem("The run was interrupted.");
      process.stdout.write(report.text());
      void run.close().then(() => process.exit(code));
    });
  }
  // What a failed row left under way may fail later, with nobody waiting for it.
  process.on("uncaughtException", (error) => {
    run.say(`Nothing handled this error: ${error.stack}`);
    report.addProblem(`Nothing handled an error after ${Math.round(process.uptime())} s: ${error.message}`);
  });
  // Progress has no reader once its terminal is gone.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
  try {
    const installation = options.salt && resolve(process.env.INIT_CWD ?? "", options.salt);
    const saltRows = SALT_ROWS.filter((row) => rows.includes(row));
    // All of Salt goes first, so that neither runs beside the other.
    const salt = installation ? await measureSalt(run, report, installation, saltRows) : new Map();
    await measureBrine(run, report, rows, salt);
    process.stdout.write(report.text());
    return report.isAllMet ? 0 : 1;
  } finally {
    await run.close();
  }
}

await runProgram("bench", main, process.argv.slice(2));
