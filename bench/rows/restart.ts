import { simulatedId } from "../../infra/sandbox/fleet.ts";
import { locateJob, type Outcome } from "../../libs/protocol/index.ts";
import type { BrineFleet } from "../brine-fleet.ts";
import { check, until } from "../measure.ts";
import { duration, figure, type Row } from "../row.ts";
import type { Run } from "../run.ts";
import { largeFleet, largeSize } from "./scale.ts";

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
