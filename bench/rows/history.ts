import pg from "pg";
import type { BrineFleet } from "../brine-fleet.ts";
import { compareProjection, compareQueries, fillHistory } from "../history.ts";
import { checked, medianOf } from "../measure.ts";
import { atMost, type Bench, duration, fasterThanSalt, figure, type Row } from "../row.ts";
import type { Run } from "../run.ts";

/** The job history, on the sandbox's PostgreSQL. */

const YEAR_SECONDS = 365 * 86_400;
const storedReturns = (run: Run): number => (run.quick ? 200_000 : 1_000_000);
const filled = new Map<number, Promise<{ url: string; jid: string }>>();

const historyFleet = async ({ fleet }: Bench): Promise<BrineFleet> => (await fleet("history")).grow(0);

async function createDatabase(fleet: BrineFleet, name: string): Promise<string> {
  const url = new URL(await fleet.postgresUrl());
  const client = new pg.Client({ connectionString: url.href });
  await client.connect();
  await client.query(`create database ${name}`).finally(() => client.end());
  url.pathname = name;
  return url.href;
}

/** A database with this many returns, filled once for all rows. */
function historyOf(bench: Bench, returns: number): Promise<{ url: string; jid: string }> {
  const fill = async () => {
    const url = await createDatabase(await historyFleet(bench), `returns_${returns}`);
    bench.run.say(`Storing ${figure(returns)} returns`);
    return { url, ...(await fillHistory(url, returns)) };
  };
  const history = filled.get(returns) ?? fill();
  filled.set(returns, history);
  return history;
}

export const queries: Row = {
  name: "queries",
  async measure(bench) {
    const [few, many] = [100_000, storedReturns(bench.run)];
    const [small, large] = [await historyOf(bench, few), await historyOf(bench, many)];
    const timings = await compareQueries(small.url, large.url, bench.run.rounds(11));
    for (const { name, smallMs, largeMs } of timings)
      bench.run.say(`${name}: ${duration(smallMs)}, then ${duration(largeMs)}`);
    const panels = timings.filter(({ name }) => !name.startsWith("jobs."));
    const worst = panels.toSorted((a, b) => b.ratio - a.ratio)[0];
    return timings
      .filter((timing) => timing === worst || ["jobs.lookup_jid", "jobs.list_jobs"].includes(timing.name))
      .map((timing) => {
        const what =
          timing === worst ? `worst of ${panels.length} panel queries` : `\`${timing.name}\` query`;
        const work = `${what}, ${figure(many)} returns`;
        return atMost(work, timing.largeMs, [`${figure(few)} returns`, timing.smallMs], 2);
      });
  },
};

export const lookup: Row = {
  name: "lookup",
  salt: {
    recorded: 2600,
    async measure(fleet, run) {
      await fleet.grow(1);
      const jid = /\d{20}/.exec((await fleet.salt("--show-jid", "n01", "test.ping")).stdout)?.[0] ?? "";
      const lookUp = async () => checked(await fleet.runner("jobs.lookup_jid", jid), "True", 1);
      return medianOf(run.rounds(3), lookUp, 0);
    },
  },
  async measure(bench, salt) {
    const fleet = await historyFleet(bench);
    const { url, jid } = await historyOf(bench, storedReturns(bench.run));
    await fleet.dev("stop", "jobcache");
    fleet.write({ master: JSON.stringify({ postgres: url, keep_jobs_seconds: YEAR_SECONDS }) });
    await fleet.dev("start", "jobcache");
    const returns = (await fleet.client.lookUp(jid)).job?.runs.filter(({ result }) => result).length ?? -1;
    const ms = await medianOf(bench.run.rounds(11), async () =>
      checked(await fleet.runner("jobs.lookup_jid", jid), "load average", returns),
    );
    const work = `\`jobs.lookup_jid\`, ${figure(storedReturns(bench.run))} returns stored`;
    return [fasterThanSalt(work, ms, salt, 10)];
  },
};

export const projection: Row = {
  name: "projection",
  async measure(bench) {
    const url = await createDatabase(await historyFleet(bench), "projection");
    const timing = await compareProjection(url, bench.run.quick ? 5000 : 20_000, bench.run.rounds(5));
    const rate = (ms: number): string => `${figure((1000 * timing.rows) / ms)} rows/s`;
    return [
      {
        work: "projection",
        brine: rate(timing.projectionMs),
        against: `bare insert: ${rate(timing.bareMs)}`,
        result: `${figure(timing.ratio)}×`,
        target: "at least 0.5×",
        met: timing.ratio >= 0.5,
      },
    ];
  },
};
