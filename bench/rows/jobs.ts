import { median, residentMb } from "../measure.ts";
import { atMost, figure, megabytes, type Row } from "../row.ts";

const FOLLOW_EVERY = 500;
const JOBS_AT_ONCE = 32;
const SAMPLES = 100;
/** How much the last fifth of the jobs may hold beyond the second fifth, for memory to count as flat. */
const FLAT = 1.05;

export const flat: Row = {
  name: "flat",
  async measure({ run, fleet }) {
    const brine = await (await fleet("flat")).grow(1);
    const jobs = run.quick ? 5000 : 100_000;
    const samples: number[] = [];
    let begun = 0;
    const keepPinging = async (): Promise<void> => {
      while (begun < jobs) {
        if (++begun % (jobs / SAMPLES) === 0) samples.push(residentMb(brine.pid("minion-n01")));
        // Following each job would spend the run on making consumers; a followed one bounds the backlog.
        if (begun % FOLLOW_EVERY === 0) await brine.ping("n01", 1);
        else await brine.client.publish({ target: "n01", calls: [{ fun: "test.ping" }] });
      }
    };
    const began = performance.now();
    await Promise.all(Array.from({ length: JOBS_AT_ONCE }, keepPinging));
    const fifths = [0, 1, 2, 3, 4].map((at) =>
      median(samples.slice((at * SAMPLES) / 5, ((at + 1) * SAMPLES) / 5)),
    );
    const rate = figure((1000 * jobs) / (performance.now() - began));
    run.say(`${rate} jobs a second; resident in each fifth: ${fifths.map(megabytes).join(", ")}`);
    const work = `a minion's memory in the last fifth of ${figure(jobs)} jobs`;
    return [atMost(work, fifths[4] ?? 0, ["second fifth", fifths[1] ?? 0], FLAT, megabytes)];
  },
};
