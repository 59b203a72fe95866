import { sql } from "kysely";
import type { BrineFleet } from "../brine-fleet.ts";
import { compareProjection, compareRetention, withDb } from "../history.ts";
import { type FilledHistory, fillHistory } from "../history-fill.ts";
import { compareQueries } from "../history-queries.ts";
import { checked, medianOf } from "../measure.ts";
import { atMost, type Bench, duration, type Finding, fasterThanSalt, figure, type Row } from "../row.ts";
import type { Run } from "../run.ts";

/** The job history, on the sandbox's PostgreSQL. */

const YEAR_SECONDS = 365 * 86_400;
const FEW_RETURNS = 100_000;
const storedReturns = (run: Run): number => (run.quick ? 300_000 : 10_000_000);

const historyFleet = async ({ fleet }: Bench): Promise<BrineFleet> => (await fleet("history")).grow(0);

async function createDatabase(fleet: BrineFleet, name: string): Promise<string> {
  const url = new URL(await fleet.postgresUrl());
  await withDb(url.href, (db) => sql`create database ${sql.id(name)}`.execute(db));
  url.pathname = name;
  return url.href;
}

/** Spares the disk a second copy of all that `work` writes. What is measured has PostgreSQL's usual settings. */
async function withoutWal<T>(fleet: BrineFleet, work: () => Promise<T>): Promise<T> {
  const url = await fleet.postgresUrl();
  async function restartWith(...changes: string[]): Promise<void> {
    await withDb(url, async (db) => {
      for (const change of changes) await sql.raw(`alter system ${change}`).execute(db);
      // The sandbox would not wait for a long one.
      await sql`checkpoint`.execute(db);
    });
    await fleet.dev("stop", "database");
    await fleet.dev("start", "database");
  }
  await restartWith("set wal_level = minimal", "set max_wal_senders = 0");
  const result = await work();
  await restartWith("reset all");
  return result;
}

type History = FilledHistory & { readonly url: string };
const longHistories = new WeakMap<BrineFleet, History>();

async function storeHistory(run: Run, fleet: BrineFleet, returns: number): Promise<History> {
  const url = await createDatabase(fleet, `returns_${returns}`);
  run.say(`Storing ${figure(returns)} returns`);
  const filled = await fillHistory(url, returns);
  run.say(`They take ${figure(filled.bytes / 1e9)} GB`);
  return { url, ...filled };
}

/** It is filled once for all rows. */
async function longHistory(bench: Bench): Promise<History> {
  const { run } = bench;
  const fleet = await historyFleet(bench);
  const history =
    longHistories.get(fleet) ?? (await withoutWal(fleet, () => storeHistory(run, fleet, storedReturns(run))));
  longHistories.set(fleet, history);
  return history;
}

export const queries: Row = {
  name: "queries",
  async measure(bench) {
    const { run } = bench;
    const long = await longHistory(bench);
    const short = await storeHistory(run, await historyFleet(bench), FEW_RETURNS);
    const timings = await compareQueries(short.url, long.url, long, run.rounds(11));
    for (const { name, small, large } of timings)
      run.say(
        `${name}: ${duration(small.ms)} and ${small.pages} pages, then ${duration(large.ms)} and ${large.pages}`,
      );
    return Array.from(new Set(timings.map(({ group }) => group))).flatMap((group) => {
      const members = timings.filter((timing) => timing.group === group);
      const [worst] = members.toSorted((a, b) => b.large.ms / b.small.ms - a.large.ms / a.small.ms);
      if (!worst) return [];
      const what = members.length > 1 ? `worst of ${members.length} ${group}` : group;
      const work = `${what}, ${figure(storedReturns(run))} returns`;
      return atMost(work, worst.large.ms, [`${figure(FEW_RETURNS)} returns`, worst.small.ms], 2);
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
    const { url, jid } = await longHistory(bench);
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

function rateAtLeast(
  work: string,
  unit: string,
  rate: number,
  [name, other]: readonly [string, number],
  factor: number,
): Finding {
  return {
    ...atMost(work, rate, [name, other], factor, (amount) => `${figure(amount)} ${unit}/s`),
    target: `at least ${factor}×`,
    met: rate / other >= factor,
  };
}

export const projection: Row = {
  name: "projection",
  async measure(bench) {
    const url = await createDatabase(await historyFleet(bench), "projection");
    const timing = await compareProjection(url, bench.run.quick ? 5000 : 20_000, bench.run.rounds(5));
    const rate = (ms: number): number => (1000 * timing.rows) / ms;
    return [
      rateAtLeast("projection", "rows", rate(timing.projectionMs), ["bare insert", rate(timing.bareMs)], 0.5),
    ];
  },
};

/** It changes the long history, so it is the last row to use that. */
export const retention: Row = {
  name: "retention",
  async measure(bench) {
    const { run } = bench;
    const { url, jid, lastDay } = await longHistory(bench);
    // After `lookup` it projects into this database.
    await (await historyFleet(bench)).dev("stop", "jobcache");
    const returns = run.quick ? 5000 : 30_000;
    const { alone, deleting } = await compareRetention(url, { jid, cutoff: lastDay }, returns, run.rounds(5));
    const work = `deleting from ${figure(storedReturns(run))} returns while more pour in`;
    return [
      rateAtLeast(work, "returns", deleting.deleted, ["arriving", deleting.stored], 1),
      rateAtLeast(
        "the projection meanwhile",
        "returns",
        deleting.stored,
        ["without deleting", alone.stored],
        0.5,
      ),
      atMost("a look-up meanwhile", deleting.lookUpMs, ["without deleting", alone.lookUpMs], 2),
    ];
  },
};
