import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { timeBareRequests, WARM_UPS } from "../bare-nats.ts";
import { type BrineFleet, PACKAGE_ROOT } from "../brine-fleet.ts";
import { latencyChart, type Point } from "../chart.ts";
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
    for (const [at, size] of sizes.entries()) {
      const fleet = await largeFleet(bench, size);
      const pingAll = () => fleet.settle().then(() => fleet.ping("sim*", size));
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
      atMost(work, ofAll.brineMs, ["bare NATS", ofAll.bareMs], 3),
      atMost(work, ofAll.brineMs, [`${figure(tenth)} minions`, ofTenth.brineMs], 12),
    ];
  },
};

export const beside: Row = {
  name: "beside",
  async measure(bench) {
    const { run } = bench;
    const fleet = await largeFleet(bench);
    const pingOne = async () => checked(await fleet.brine("n01", "test.ping"), "True", 1);
    const alone = await medianOf(3, () => fleet.settle().then(pingOne));
    const [smalls, larges]: [number[], number[]] = [[], []];
    for (let round = 0; round < 3; round++) {
      await fleet.settle();
      let small = Promise.resolve(0);
      const startSmall = (): void => {
        small = pingOne();
        // Its failure is reported once the large job is over.
        small.catch(() => undefined);
      };
      larges.push(await fleet.ping("sim*", largeSize(run), { onPublished: startSmall }));
      smalls.push(await small);
    }
    run.say(`The large job took ${duration(median(larges))}`);
    return [
      {
        work: `\`brine ID test.ping\` during a job on ${figure(largeSize(run))}`,
        brine: duration(median(smalls)),
        against: `alone: ${duration(alone)}`,
        result: `${figure(median(smalls) / alone)}×`,
        target: "measured",
      },
    ];
  },
};
