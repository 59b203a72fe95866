// Runs the bus's simulator; see docs/simulator.md.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { PLANTED } from "../test/simulator/planted.mjs";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const SHOWN_SEEDS = 10;

const { values: options } = parseArgs({
  options: {
    seeds: { type: "string", default: "1-11000" },
    processes: { type: "string", default: String(availableParallelism()) },
    faults: { type: "string", default: "" },
    plant: { type: "string" },
    trace: { type: "boolean", default: false },
    until: { type: "string" },
  },
});

function refuse(problem) {
  console.error(problem);
  process.exit(64);
}

const [, from, to = from] =
  /^(\d+)(?:-(\d+))?$/.exec(options.seeds) ?? refuse("Write --seeds as 7 or as 1-500.");
const processes = Math.min(Number(options.processes), to - from + 1);
if (!(processes >= 1)) refuse("Give at least one seed, and at least one process.");
if (options.plant && !Object.hasOwn(PLANTED, options.plant))
  refuse(`--plant takes one of: ${Object.keys(PLANTED).join(", ")}.`);

function planting({ file, replace, by }) {
  const path = join(root, file);
  const pieces = readFileSync(path, "utf8").split(replace);
  if (pieces.length !== 2)
    refuse(`${file} must hold this exactly once, for the fault to be planted: ${replace}`);
  const load = (found) => (found.path === path ? { contents: pieces.join(by), loader: "ts" } : undefined);
  return { name: "planted-fault", setup: (bundler) => bundler.onLoad({ filter: /\.ts$/ }, load) };
}

const folder = mkdtempSync(join(tmpdir(), "brine-simulator-build-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
const outfile = join(folder, "simulator.mjs");
await build({
  entryPoints: [join(root, "test/simulator/main.ts")],
  outfile,
  bundle: true,
  platform: "node",
  format: "esm",
  external: ["@electric-sql/pglite", "pg-native", "pino-pretty"],
  banner: {
    js: `import { createRequire as requireFrom } from "node:module"; const require = requireFrom(${JSON.stringify(`${root}/`)});`,
  },
  logLevel: "error",
  plugins: options.plant ? [planting(PLANTED[options.plant])] : [],
});

const totals = { seeds: 0, failed: 0, outcomes: new Map(), faults: new Map() };
const count = (counts, words) => {
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
};
const sum = (counts) => Array.from(counts.values()).reduce((a, b) => a + b, 0);
const listed = (counts) =>
  Array.from(counts, ([word, number]) => `${word} ${number}`)
    .sort()
    .join(", ");

function take({ seed, violations, digest, faults, outcomes }) {
  totals.seeds++;
  count(totals.outcomes, outcomes);
  count(totals.faults, faults);
  if (from === to) console.log(`Seed ${seed} left a log with the digest ${digest}.`);
  if (violations.length === 0) return;
  console.log(`Seed ${seed} (${Array.from(new Set(faults)).join(", ")}):`);
  const shown = ++totals.failed > SHOWN_SEEDS ? 1 : 5;
  for (const violation of violations.slice(0, from === to ? undefined : shown)) console.log(`  ${violation}`);
  const sought = options.until !== undefined && violations.find((each) => each.includes(options.until));
  if (!sought) return;
  console.log(`Found in seed ${seed}: ${sought}`);
  for (const child of children) child.kill("SIGINT");
}

const children = Array.from({ length: processes }, (_, at) => {
  const share = [
    `--from=${Number(from) + at}`,
    `--to=${to}`,
    `--step=${processes}`,
    `--faults=${options.faults}`,
  ];
  const child = spawn(
    process.execPath,
    ["--max-semi-space-size=64", outfile, ...share, ...(options.trace ? ["--trace"] : [])],
    {
      stdio: ["ignore", "pipe", "inherit"],
    },
  );
  createInterface(child.stdout).on("line", (line) => take(JSON.parse(line)));
  return child;
});
const endings = await Promise.all(children.map((child) => once(child, "close")));

console.log(`Outcomes: ${listed(totals.outcomes)}.\nFaults: ${listed(totals.faults)}.`);
console.log(
  `${totals.seeds} seeds, ${sum(totals.outcomes)} minion-jobs, ${sum(totals.faults)} faults, ` +
    `${totals.failed} seeds with violations, in ${Math.round(process.uptime())} s.`,
);
if (totals.failed > 0) console.log("Replay one with the same options and: --seeds SEED --trace");
process.exit(totals.failed > 0 ? 1 : endings.every(([code]) => code === 0) ? 0 : 70);
