import { simulatedId } from "../../infra/sandbox/fleet.ts";
import { locateJob, type Outcome } from "../../libs/protocol/index.ts";
import { timeBareReconnect } from "../bare-reconnect.ts";
import type { BrineFleet } from "../brine-fleet.ts";
import { check, until } from "../measure.ts";
import { atMost, figure, type Row } from "../row.ts";
import type { Run } from "../run.ts";
import { largeSize } from "./scale.ts";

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
  const pingAll = async (): Promise<number> => {
    await until("the master", () => client.ask(locateJob, { jid: job.jid }).then(Boolean, () => false));
    // It reaches each minion as that reconnects.
    await fleet.ping("sim*", largeSize(run), { timeoutSeconds: 120 });
    return performance.now() - began;
  };
  const [ms] = await Promise.all([pingAll(), fleet.dev("start", "broker"), followed]);
  return ms;
}

export const restart: Row = {
  name: "restart",
  async measure(bench) {
    const { run } = bench;
    const size = largeSize(run);
    // No sandbox is up yet, so the baseline has the machine to itself.
    const fleet = await bench.fleet("reconnecting");
    const bare = ["a bare reconnect", await timeBareReconnect(run, size, 3)] as const;
    await fleet.grow(0);
    const upMs = await fleet.simulate(size);
    const seen = new Set<Outcome>();
    const restartMs = await restartUnderJob(fleet, run, seen);
    const untrue = Array.from(seen).filter(
      (outcome) => !["pending", "running", "succeeded"].includes(outcome),
    );
    return [
      atMost(`bringing up and accepting ${figure(size)} minions`, upMs, bare, 3),
      atMost("a broker's restart under them, until all answer", restartMs, bare, 2),
      {
        work: `a job on ${RUNNING_ACROSS} of them, across that restart`,
        brine: "",
        against: "",
        result: untrue.length === 0 ? "no false outcome" : `falsely ${untrue.join(", ")}`,
        target: "no false outcome",
        met: untrue.length === 0,
      },
    ];
  },
};
