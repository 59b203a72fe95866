import { setTimeout as sleep } from "node:timers/promises";
import { MINIONS_PER_SIMULATOR } from "../../infra/sandbox/fleet.ts";
import { numbered } from "../../infra/sandbox/layout.ts";
import type { BrineFleet } from "../brine-fleet.ts";
import { family, familyCpuMs, residentMb } from "../measure.ts";
import { atMost, duration, type Finding, figure, type Row } from "../row.ts";
import type { Run } from "../run.ts";
import { largeSize } from "./scale.ts";

const BROKERS = 3;
const GROWTH = 5;
/** The faster counts. */
const ROUNDS = 2;
/** For a round before those, in which every simulator compiles the code. */
const WARM_UP_SECONDS = 300;
const IDLE_MS = 10_000;

/** The processes of each part of the sandbox, without their children. */
type Parts = [name: string, pids: number[]][];

function partsOf(fleet: BrineFleet, size: number): Parts {
  const series = (name: string, count: number): number[] =>
    Array.from({ length: count }, (_, index) => fleet.pid(numbered(name, index)));
  return [
    ["brokers", series("broker", BROKERS)],
    ["master", [fleet.pid("master")]],
    ["jobcache", [fleet.pid("jobcache")]],
    ["PostgreSQL", [fleet.pid("database")]],
    ["minions", series("simulator", Math.ceil(size / MINIONS_PER_SIMULATOR))],
  ];
}

/** Gives each part's time on a CPU during `work`, and the time that passed. */
async function cpuDuring(parts: Parts, work: () => Promise<unknown>): Promise<{ cpu: number[]; ms: number }> {
  const spent = (): number[] => parts.map(([, pids]) => pids.reduce((sum, pid) => sum + familyCpuMs(pid), 0));
  const [before, began] = [spent(), performance.now()];
  await work();
  return { cpu: spent().map((ms, at) => ms - (before[at] ?? 0)), ms: performance.now() - began };
}

/** Grows the fleet, and gives the time of a job on all, and what the parts use. */
async function measureAt(fleet: BrineFleet, run: Run, size: number): Promise<[number, Finding[]]> {
  const findings: Finding[] = [];
  const report = (what: string, brine: string): void => {
    const work = `${figure(size)} on three brokers: ${what}`;
    run.say(`${work}: ${brine}`);
    findings.push({ work, brine, against: "", result: "", target: "measured" });
  };
  // The other figures are still worth having.
  const missed = (error: Error): number => {
    findings.push({ work: error.message, brine: "", against: "", result: "", target: "", met: false });
    return Number.POSITIVE_INFINITY;
  };
  run.say(`Grew to ${figure(size)} minions in ${duration(await fleet.simulate(size))}`);
  const parts = partsOf(fleet, size);
  const ofEach = (show: (at: number, pids: number[]) => string): string =>
    parts.map(([name, pids], at) => `${name} ${show(at, pids)}`).join(", ");
  const warmUpMs = await fleet.ping("sim*", size, { timeoutSeconds: WARM_UP_SECONDS });
  run.say(`The first job took ${duration(warmUpMs)}`);
  await fleet.settle();
  const times: number[] = [];
  const costs: number[][] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const { cpu } = await cpuDuring(parts, async () => {
      times.push(await fleet.ping("sim*", size, { timeoutSeconds: "default" }).catch(missed));
      await fleet.settle();
    });
    run.say(`The job took ${duration(times[round] ?? 0)}`);
    costs.push(cpu);
  }
  report(
    "CPU for a job on all",
    ofEach((at) => duration(Math.min(...costs.map((cpu) => cpu[at] ?? 0)))),
  );
  report(
    "memory, summed over processes",
    ofEach((_, pids) => `${figure(family(pids).reduce((sum, pid) => sum + residentMb(pid), 0))} MB`),
  );
  const idle = await cpuDuring(parts, () => sleep(IDLE_MS));
  report(
    "idle CPU, in cores",
    ofEach((at) => ((idle.cpu[at] ?? 0) / idle.ms).toFixed(2)),
  );
  return [Math.min(...times), findings];
}

export const cluster: Row = {
  name: "cluster",
  limitMinutes: 25,
  async measure(bench) {
    const { run } = bench;
    const [small, large] = [largeSize(run), GROWTH * largeSize(run)];
    const fleet = await bench.fleet("cluster");
    await fleet.dev("up", "--cluster", "--database", "postgres");
    const [smallMs, ofSmall] = await measureAt(fleet, run, small);
    const [largeMs, ofLarge] = await measureAt(fleet, run, large);
    const work = `\`test.ping\` on ${figure(large)} simulated minions, all answering with the default \`-t\``;
    return [atMost(work, largeMs, [`${figure(small)} minions`, smallMs], 6), ...ofSmall, ...ofLarge];
  },
};
