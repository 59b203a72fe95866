import { cpus, totalmem } from "node:os";
import { resolve } from "node:path";
import { runProgram } from "../cli/exit.ts";
import { parseCommandLine, UsageError } from "../cli/parser.ts";
import { BrineFleet } from "./brine-fleet.ts";
import { type Bench, type Finding, figure, type Row } from "./row.ts";
import { api } from "./rows/api.ts";
import { down, fleetCommand, fleetPing, ping } from "./rows/commands.ts";
import { lookup, projection, queries } from "./rows/history.ts";
import { flat } from "./rows/jobs.ts";
import { pillar, target } from "./rows/master-work.ts";
import { memory } from "./rows/memory.ts";
import { reactor } from "./rows/reactor.ts";
import { beside, restart, scale } from "./rows/scale.ts";
import { state } from "./rows/states.ts";
import { Run } from "./run.ts";
import { SaltFleet } from "./salt-fleet.ts";

/** Rows that share a sandbox are together, the smaller fleets first. */
const ROWS: readonly Row[] = [
  ...[memory, ping, state, down, fleetPing, fleetCommand],
  ...[queries, projection, lookup],
  ...[scale, beside, target, pillar, restart],
  reactor,
  flat,
  api,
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

/** All of Salt goes first, so that neither runs beside the other. */
async function measureSalt(run: Run, installation: string, rows: readonly Row[]): Promise<Map<Row, number>> {
  const fleet = new SaltFleet(run, installation);
  const figures = new Map<Row, number>();
  for (const row of SALT_ROWS.filter((each) => rows.includes(each))) {
    run.say(`Salt: ${row.name}`);
    if (row.salt) figures.set(row, await row.salt.measure(fleet, run));
    run.say(`Salt's figure: ${figure(figures.get(row) ?? Number.NaN)}`);
  }
  await fleet.down();
  return figures;
}

function benchOf(run: Run): Bench {
  let current: { name: string; fleet: BrineFleet } | undefined;
  return {
    run,
    async fleet(name) {
      if (current?.name !== name) {
        await current?.fleet.down();
        current = { name, fleet: new BrineFleet(run, name) };
      }
      return current.fleet;
    },
  };
}

async function measureBrine(bench: Bench, row: Row, salt: number | undefined): Promise<Finding[]> {
  bench.run.say(`Brine: ${row.name}`);
  try {
    const findings = await row.measure(bench, salt ?? row.salt?.recorded ?? Number.NaN);
    for (const { brine, against, result } of findings) bench.run.say(`${brine}; ${against}; ${result}`);
    return findings;
  } catch (error) {
    if (bench.run.isClosing) throw error;
    bench.run.say(`${row.name} failed: ${(error as Error).message}`);
    return [{ work: "failed; see above", brine: "", against: "", result: "", target: "", met: false }];
  }
}

/** Markdown, with its columns lined up. */
function table(findings: readonly (Finding & { row: string })[]): string {
  const head = ["Row", "Work", "Brine", "Against", "Result", "Target", ""];
  const body = findings.map(({ row, work, brine, against, result, target, met }) => [
    ...[row, work, brine, against, result, target],
    met === undefined ? "" : met ? "met" : "MISSED",
  ]);
  const widths = head.map((_, at) => Math.max(3, ...[head, ...body].map((cells) => cells[at]?.length ?? 0)));
  return [head, widths.map((width) => "-".repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(" | ")} |`)
    .join("\n");
}

async function main(argv: string[]): Promise<number> {
  const { options, words } = await parseCommandLine(BENCH, argv);
  if (words.length > 0) throw new UsageError(`Unknown word "${words[0]}". See --help.`);
  const rows = chosenRows(options.only);
  // Node reads that file at every start, which would slow the baseline and flatter each ratio to it.
  delete process.env.NODE_EXTRA_CA_CERTS;
  const run = new Run(options.quick);
  for (const [signal, code] of Object.entries({ SIGHUP: 129, SIGINT: 130, SIGTERM: 143 })) {
    process.on(signal, () => {
      run.say("Interrupted. Cleaning up.");
      void run.close().then(() => process.exit(code));
    });
  }
  try {
    const salt =
      options.salt && (await measureSalt(run, resolve(process.env.INIT_CWD ?? "", options.salt), rows));
    const bench = benchOf(run);
    const findings = [];
    for (const row of rows) {
      const found = await measureBrine(bench, row, salt ? salt.get(row) : undefined);
      findings.push(...found.map((finding) => ({ ...finding, row: row.name })));
    }
    const notes = [
      `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}.`,
      salt
        ? "Salt was measured in this run."
        : "Salt was not measured: the ratios use recorded figures of Salt 3006.0 on two AMD EPYC cores. See --salt.",
      ...(run.quick
        ? ["With --quick the sizes are not the targets' own, so met and missed mean little."]
        : []),
    ];
    process.stdout.write(`${table(findings)}\n\n${notes.join("\n")}\n`);
    return findings.some(({ met }) => met === false) ? 1 : 0;
  } finally {
    await run.close();
  }
}

await runProgram("bench", main, process.argv.slice(2));
