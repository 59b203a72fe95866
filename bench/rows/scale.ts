import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { timeBareRequests, WARM_UPS } from "../bare-nats.ts";
import { type BrineFleet, PACKAGE_ROOT } from "../brine-fleet.ts";
import { latencyChart, type Point } from "../chart.ts";
import { withSimulatorsAtLowPriority } from "../low-priority.ts";
import { check, checked, median, medianOf } from "../measure.ts";
import { atMost, type Bench, duration, figure, type Row } from "../row.ts";
import type { Run } from "../run.ts";

/** Simulated minions: the real minion's code, each with its own key and connection. */

export const largeSize = (run: Run): number => (run.quick ? 500 : 10_000);

/** The real minion, `n01`, is for jobs beside the simulated ones' own. */
export async function largeFleet({ run, fleet }: Bench, size = largeSize(run)): Promise<BrineFleet> {
  return (await fleet("simulated")).grow(1, size);
}

export const scale: Row = {
  name: "scale",
  async measure(bench) {
    const { run } = bench;
    const [large, tenth] = [largeSize(run), largeSize(run) / 10];
    const sizes = run.quick ? [tenth, large] : [10, 100, tenth, large];
    // No sandbox is up yet, so the baseline has the machine to itself.
    await bench.fleet("simulated");
    const bares: number[] = [];
    for (const size of sizes) bares.push(await timeBareRequests(run, size, run.rounds(5)));
    const points: Point[] = [];
    let lagsMs: number[] = [];
    for (const [at, size] of sizes.entries()) {
      const fleet = await largeFleet(bench, size);
      lagsMs = [];
      const pingAll = async (): Promise<number> => {
        const ms = await fleet.ping("sim*", size);
        const endedAt = performance.now();
        await fleet.settle();
        lagsMs.push(performance.now() - endedAt);
        return ms;
      };
      const point = {
        size,
        brineMs: await medianOf(run.rounds(5), pingAll, WARM_UPS),
        bareMs: bares[at] ?? 0,
      };
      run.say(`${figure(size)} minions: ${duration(point.brineMs)}; bare NATS: ${duration(point.bareMs)}`);
      points.push(point);
    }
    if (!run.quick) writeFileSync(join(PACKAGE_ROOT, "docs", "latency.svg"), latencyChart(points));
    const [ofTenth, ofAll] = [tenth, large].map((size) => points.find((point) => point.size === size));
    check(ofTenth !== undefined && ofAll !== undefined, "a size was not measured.");
    const work = `${figure(large)} simulated minions, \`test.ping\``;
    return [
      atMost(work, ofAll.brineMs, ["bare NATS", ofAll.bareMs], 2.5),
      atMost(work, ofAll.brineMs, [`${figure(tenth)} minions`, ofTenth.brineMs], 12),
      {
        work: "from that job's end until the history has all of it",
        brine: duration(median(lagsMs.slice(WARM_UPS))),
        against: "",
        result: "",
        target: "measured",
      },
    ];
  },
};

export const beside: Row = {
  name: "beside",
  async measure(bench) {
    const { run } = bench;
    const fleet = await largeFleet(bench);
    const pingOne = async () => checked(await fleet.brine("n01", "test.ping"), "True", 1);
    const [alones, smalls, larges]: [number[], number[], number[]] = [[], [], []];
    await withSimulatorsAtLowPriority(fleet, async () => {
      for (let round = 0; round < run.rounds(5); round++) {
        alones.push(await pingOne());
        let small = Promise.resolve(0);
        const startSmall = (): void => {
          small = pingOne();
          // Its failure is reported once the large job is over.
          small.catch(() => undefined);
        };
        larges.push(await fleet.ping("sim*", largeSize(run), { onPublished: startSmall }));
        smalls.push(await small);
        await fleet.settle();
      }
    });
    run.say(`The large job took ${duration(median(larges))}`);
    const work = `\`brine ID test.ping\` during a job on ${figure(largeSize(run))}`;
    return [atMost(work, median(smalls), ["alone", median(alones)], 4)];
  },
};
