import { cancelJob, changeKeys, listKeys, listMinions, RequestError } from "../../libs/protocol/index.ts";

export const ENDLESS_MS = 1e9;

/** A command that takes this long, ends with this code, and returns this many bytes. */
export const command = (durationMs: number, retcode = 0, bytes = 2) => [
  { fun: "cmd.run", args: [durationMs, retcode, bytes] },
];
export const PING = [{ fun: "test.ping" }];

const KINDS = {
  ping: () => ({ calls: PING }),
  short: (dice) => ({ calls: command(dice.between(1, 200), dice.pick([0, 0, 0, 3])) }),
  long: (dice) => ({ calls: command(dice.between(1000, 20_000)) }),
  timeLimit: () => ({ calls: command(ENDLESS_MS), jobTimeoutSeconds: 2 }),
  killed: () => ({ calls: command(ENDLESS_MS) }),
  queued: (dice) => ({ calls: command(50), queueSeconds: dice.pick([5, 20, 60]) }),
  rollout: (dice) => ({
    calls: command(dice.between(50, 1500), dice.pick([0, 0, 1])),
    batch: {
      sizes: dice.pick(["1", "2"]),
      waitSeconds: dice.pick([0, 0, 2]),
      maxErrors: dice.pick([undefined, 2]),
    },
  }),
  large: (dice) => ({ calls: command(20, 0, dice.pick([100_000, 600_000])) }),
};
const MIX = "ping ping short short short long timeLimit killed queued rollout rollout".split(" ");

export function drawJob(fleet, dice) {
  const kind = dice.chance(0.01) ? "large" : dice.pick(MIX);
  const ids = dice.shuffled(fleet.minions.map(({ id }) => id));
  const roster = ids.slice(
    0,
    kind === "large" ? 1 : dice.chance(0.7) ? ids.length : dice.between(1, ids.length),
  );
  const killAfterMs = kind === "killed" ? dice.between(0, 8000) : undefined;
  return { kind, roster, killAfterMs, request: KINDS[kind](dice) };
}

/** Publishes the job and follows it as an operator would, and notes in it all that they were told. */
export async function runJob(fleet, job, user = "admin"): Promise<void> {
  const { scheduler } = fleet;
  const request = { ...job.request, target: { type: "list", expr: job.roster } };
  let killing: Promise<unknown> | undefined;
  job.askedAt = scheduler.now;
  job.returnsHeard = [];
  await fleet.asOperator(user, async (client) => {
    try {
      const publishing = client.publish(request, (jid) => {
        job.jid = jid;
      });
      const { job: location } = await publishing.finally(() => {
        if (job.jid && job.killAfterMs !== undefined) killing = kill(fleet, job);
      });
      job.confirmedAt = location && scheduler.now;
      job.keys = new Map(fleet.minions.map(({ id, key }) => [id, key]));
      job.isRefused = !location;
      const onUpdates = (updates) =>
        void job.returnsHeard.push(...updates.filter(({ result }) => result).map(({ minion }) => minion));
      if (location && job.kind !== "async")
        job.concluded = (await client.follow(location, { onUpdates })).runs;
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      job.isRefused = job.confirmedAt === undefined && error.jid === undefined;
      fleet.trace(user, `${job.jid}: ${error.message}`);
    }
  });
  await killing;
  job.isDone = true;
}

async function kill(fleet, job): Promise<void> {
  // A publish that got no answer may take effect for as long as its ticket holds.
  await fleet.scheduler.sleep(job.killAfterMs);
  if (job.confirmedAt === undefined) await fleet.scheduler.sleep(90_000);
  await fleet.insist(async (client) => {
    const { undecidable } = await client.ask(cancelJob, { jid: job.jid, kill: true });
    // The command fails on such an answer, so an operator would give it again. But no history here can deny a job.
    return !undecidable || job.confirmedAt === undefined;
  });
  fleet.trace("admin", `killed ${job.jid}`);
}

/** Accepts the minions' present keys, and resolves to whether all of them became targetable. */
export function admit(fleet, minions) {
  return fleet.insist(async (client) => {
    const isPresent = ({ minion, publicKey }) =>
      minions.some(({ id, key }) => id === minion && key.publicKey === publicKey);
    const keys = (await client.ask(listKeys, {})).keys.filter(
      (key) => key.state !== "accepted" && isPresent(key),
    );
    if (keys.length > 0) await client.ask(changeKeys, { action: "accept", keys });
    const listed = await client.ask(listMinions, {});
    return minions.every(({ id }) => listed.some(({ minion, targetable }) => minion === id && targetable));
  });
}
