import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { simulatedId } from "../../infra/sandbox/fleet.ts";
import { locateJob, type Outcome } from "../../libs/protocol/index.ts";
import { timeBareRequests, WARM_UPS } from "../bare-nats.ts";
import { type BrineFleet, PACKAGE_ROOT } from "../brine-fleet.ts";
import { latencyChart, type Point } from "../chart.ts";
import { check, checked, median, medianOf, until } from "../measure.ts";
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

const RUNNING_ACROSS = 100;

/** Gives the time from the broker's start until every minion has answered a new job. */
async function restartUnderJob(fleet: BrineFleet, run: Run, seen: Set<Outcome>): Promise<number> {
  const { client } = fleet;
  const spacing = largeSize(run) / RUNNING_ACROSS;
  const expr = Array.from({ length: RUNNING_ACROSS }, (_, at) => simulatedId(1 + at * spacing));
  const calls = [{ fun: "test.sleep", args: [run.quick ? 6 : 15] }];
  const { job } = await client.publish({ target: { type: "list", expr }, calls });
  check(job !== undefined, "nobody matched.");
  let started = false;
  const followed = client.follow(job, {
    patienceMs: 120_000,
    onUpdates(updates, { counts }) {
      for (const update of updates) seen.add(update.run.outcome);
      started ||= counts.pending === 0;
    },
  });
  await Promise.race([followed, until("the job to start", () => started)]);
  await fleet.dev("stop", "broker");
  const began = performance.now();
  const masterAnswers = () => client.ask(locateJob, { jid: job.jid }).then(Boolean, () => false);
  await Promise.all([fleet.dev("start", "broker"), until("the master", masterAnswers)]);
  // It reaches each minion as that reconnects.
  await fleet.ping("sim*", largeSize(run), { timeoutSeconds: 120 });
  const ms = performance.now() - began;
  await followed;
  await fleet.settle();
  return ms;
}

export const restart: Row = {
  name: "restart",
  async measure(bench) {
    const fleet = await largeFleet(bench);
    const seen = new Set<Outcome>();
    const ms = await restartUnderJob(fleet, bench.run, seen);
    const untrue = Array.from(seen).filter(
      (outcome) => !["pending", "running", "succeeded"].includes(outcome),
    );
    return [
      {
        work: `broker restart under ${figure(largeSize(bench.run))} minions`,
        brine: `all answer after ${duration(ms)}`,
        against: `${RUNNING_ACROSS} of them in a job`,
        result: untrue.length === 0 ? "no false outcome" : `falsely ${untrue.join(", ")}`,
        target: "no false outcome",
        met: untrue.length === 0,
      },
    ];
  },
};
