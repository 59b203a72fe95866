import { readFileSync } from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { BrineClient } from "../../libs/client/index.ts";
import { processStat } from "../../libs/host/system/index.ts";
import { listMinions } from "../../libs/protocol/index.ts";
import type { BrineFleet } from "../brine-fleet.ts";
import { copyJob } from "../copied-jobs.ts";
import { check, median, residentMb, until } from "../measure.ts";
import { atMost, duration, type Finding, figure, megabytes, type Row } from "../row.ts";
import type { Run } from "../run.ts";

const MINION = "n01";
const CLIENTS = 32;
const FOLLOW_EVERY = 500;
const SAMPLES = 100;
/** How much the last fifth of the jobs may hold beyond the second fifth, for memory to count as flat. */
const FLAT = 1.05;
/** The master's heap swings more, and two starts differ by this much on the same log. */
const NO_GROWTH = 1.2;
const FOLLOW_WARM_UPS = 3;
const FOLLOWING_SHARE = 0.85;
/** The master looks every two seconds whether a checkpoint is due. */
const CHECKPOINT_WITHIN_MS = 2500;

/** A short `-t` would turn a stall of the machine into a wrong result. */
const PING = { target: MINION, calls: [{ fun: "test.ping" }], timeoutSeconds: 60 };

async function publishPing(client: BrineClient) {
  const { job } = await client.publish(PING);
  check(job !== undefined, `nobody matched ${MINION}.`);
  return job;
}

async function awaitSuccess(client: BrineClient, job: { jid: string; sequence: number }): Promise<void> {
  const { counts } = await client.follow(job);
  check(counts.succeeded === 1, `job ${job.jid} ended as ${JSON.stringify(counts)}.`);
}

/** Each client follows the jobs that `follows` picks by their number, and its last. Gives the jobs a second. */
async function runPings(
  clients: readonly BrineClient[],
  jobs: number,
  follows: (number: number) => boolean,
): Promise<number> {
  let begun = 0;
  const began = performance.now();
  await Promise.all(
    clients.map(async (client) => {
      let unfollowed: Awaited<ReturnType<typeof publishPing>> | undefined;
      while (begun < jobs) {
        const isFollowed = follows(++begun);
        const job = await publishPing(client);
        unfollowed = isFollowed ? undefined : job;
        if (isFollowed) await awaitSuccess(client, job);
      }
      if (unfollowed) await awaitSuccess(client, unfollowed);
    }),
  );
  return (1000 * jobs) / (performance.now() - began);
}

async function countSuccesses(fleet: BrineFleet): Promise<number> {
  await fleet.settle();
  const database = new pg.Client(await fleet.postgresUrl());
  await database.connect();
  const query = "select count(*) from brine.outcomes where outcome = 'succeeded'";
  const { rows } = await database.query<{ count: string }>(query).finally(() => database.end());
  return Number(rows[0]?.count);
}

export const follow: Row = {
  name: "follow",
  async measure({ run, fleet: fleetOf }) {
    const fleet = await (await fleetOf("follow")).grow(1);
    const clients = Array.from({ length: CLIENTS }, () => new BrineClient({ configDir: fleet.dir }));
    const close = run.defer(async () => void (await Promise.all(clients.map((client) => client.close()))));
    const [jobs, rounds] = [run.quick ? 500 : 2000, run.rounds(21)];
    const before = await countSuccesses(fleet);
    const rates = { publishing: [] as number[], following: [] as number[] };
    for (let round = 0; round < FOLLOW_WARM_UPS + rounds; round++) {
      rates.following.push(await runPings(clients, jobs, () => true));
      await fleet.settle();
      rates.publishing.push(await runPings(clients, jobs, () => false));
      await fleet.settle();
    }
    await close();
    const [succeeded, all] = [(await countSuccesses(fleet)) - before, 2 * jobs * (FOLLOW_WARM_UPS + rounds)];
    check(succeeded === all, `${succeeded} of ${all} jobs succeeded.`);
    const rateOf = (each: number[]): number => median(each.slice(FOLLOW_WARM_UPS));
    const [following, publishing] = [rateOf(rates.following), rateOf(rates.publishing)];
    return [
      {
        work: `${CLIENTS} clients that each follow their own jobs`,
        brine: `${figure(following)} jobs/s`,
        against: `only publishing: ${figure(publishing)} jobs/s`,
        result: `${figure(following / publishing)}×`,
        target: `at least ${FOLLOWING_SHARE}×`,
        met: following / publishing >= FOLLOWING_SHARE,
      },
    ];
  },
};

const sharedClient = (fleet: BrineFleet): BrineClient[] =>
  Array.from({ length: CLIENTS }, () => fleet.client);
/** A followed job now and then bounds the backlog. */
const isDue = (number: number): boolean => number % FOLLOW_EVERY === 0;
const longRunOf = (run: Run): number => (run.quick ? 5000 : 100_000);

type Fifths = Record<"minion" | "master", number[]>;

/** `million` and `flat` share these jobs. */
const longRuns = new WeakMap<BrineFleet, Fifths>();

/** Gives the resident memory in each fifth of the jobs. */
async function runLong(run: Run, fleet: BrineFleet): Promise<Fifths> {
  const jobs = longRunOf(run);
  const samples: Fifths = { minion: [], master: [] };
  const rate = await runPings(sharedClient(fleet), jobs, (number) => {
    if (number % (jobs / SAMPLES) === 0) {
      samples.minion.push(residentMb(fleet.pid(`minion-${MINION}`)));
      samples.master.push(residentMb(fleet.pid("master")));
    }
    return isDue(number);
  });
  const fifthsOf = (all: number[]): number[] =>
    [0, 1, 2, 3, 4].map((at) => median(all.slice((at * SAMPLES) / 5, ((at + 1) * SAMPLES) / 5)));
  const fifths = { minion: fifthsOf(samples.minion), master: fifthsOf(samples.master) };
  run.say(`${figure(rate)} jobs a second`);
  for (const [name, amounts] of Object.entries(fifths))
    run.say(`The ${name}'s memory in each fifth: ${amounts.map(megabytes).join(", ")}`);
  longRuns.set(fleet, fifths);
  return fifths;
}

function flatness(whose: string, fifths: readonly number[], jobs: number, factor: number): Finding {
  const work = `${whose} memory in the last fifth of ${figure(jobs)} jobs`;
  return atMost(work, fifths[4] ?? 0, ["second fifth", fifths[1] ?? 0], factor, megabytes);
}

export const flat: Row = {
  name: "flat",
  async measure({ run, fleet: fleetOf }) {
    const fleet = await (await fleetOf("flat")).grow(1);
    const { minion } = longRuns.get(fleet) ?? (await runLong(run, fleet));
    return [flatness("a minion's", minion, longRunOf(run), FLAT)];
  },
};

/** Starts a process of the sandbox. Its time is from its own beginning to the line of its log that says it serves. */
async function timeStart(
  fleet: BrineFleet,
  name: string,
  ready: RegExp,
): Promise<{ ms: number; mb: number }> {
  await fleet.dev("start", name);
  const pid = fleet.pid(name);
  const mb = residentMb(pid);
  // The kernel counts a start in hundredths of a second since the boot.
  const beganAt = Date.now() - 1000 * uptime() + 10 * Number(processStat(pid)?.[19]);
  let ms = Number.NaN;
  await until(`the ${name}'s log to say that it serves`, () => {
    const lines = readFileSync(join(fleet.dir, "log", `${name}.log`), "utf8").matchAll(ready);
    ms = Date.parse(Array.from(lines).at(-1)?.[1] ?? "") - beganAt;
    return ms > 0;
  });
  return { ms, mb };
}

/** Restarts the master several times, and then the broker. */
async function measureStarts(run: Run, fleet: BrineFleet) {
  await sleep(CHECKPOINT_WITHIN_MS);
  const starts = [];
  for (let round = 0; round < run.rounds(5); round++) {
    await fleet.dev("stop", "master");
    starts.push(await timeStart(fleet, "master", /"time":"([^"]+)".*"Leading /g));
  }
  await fleet.dev("stop", "broker");
  const broker = await timeStart(fleet, "broker", /^\[\d+\] (\S+ \S+) .*Server is ready/gm);
  await until("the minion to be back", async () => {
    const [minion] = await fleet.client.ask(listMinions, {}).catch(() => []);
    return minion?.targetable === true;
  });
  await fleet.ping(MINION, 1);
  const master = { ms: median(starts.map(({ ms }) => ms)), mb: median(starts.map(({ mb }) => mb)) };
  return { master, broker };
}

export const million: Row = {
  name: "million",
  async measure({ run, fleet: fleetOf }) {
    const fleet = await (await fleetOf("flat")).grow(1);
    const [few, all] = run.quick ? [2500, 50_000] : [5000, 1_000_000];
    // It would take minutes to store the copies. A master's start doesn't wait for it, and nothing is trimmed.
    await fleet.dev("stop", "jobcache");
    await runPings(sharedClient(fleet), few, isDue);
    const young = await measureStarts(run, fleet);
    const model = await publishPing(fleet.client);
    await awaitSuccess(fleet.client, model);
    await fleet.dev("stop", "master");
    await copyJob(fleet.dir, { ...model, minion: MINION }, all - few - longRunOf(run));
    await fleet.dev("start", "master");
    run.say("The copied jobs are in the log");
    const { master } = await runLong(run, fleet);
    const old = await measureStarts(run, fleet);
    const [after, against] = [`after ${figure(all)} jobs`, `after ${figure(few)}`];
    const told = ({ ms, mb }: typeof old.broker): string => `${duration(ms)}, ${megabytes(mb)}`;
    return [
      atMost(`the master's start ${after}`, old.master.ms, [against, young.master.ms], NO_GROWTH),
      atMost("its memory once it leads", old.master.mb, [against, young.master.mb], NO_GROWTH, megabytes),
      flatness("its", master, longRunOf(run), NO_GROWTH),
      {
        work: `the broker's start and memory ${after}`,
        brine: told(old.broker),
        against: `${against}: ${told(young.broker)}`,
        result: "",
        target: "",
      },
    ];
  },
};
