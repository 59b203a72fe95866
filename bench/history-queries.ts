import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import type { listAudit, listJobs, listReactions, RequestOf, View } from "../libs/protocol/index.ts";
import { type Db, rowsOf } from "../services/jobcache/database/database.ts";
import { findAudit } from "../services/jobcache/queries/audit.ts";
import { findHighstates, findPresence } from "../services/jobcache/queries/hosts.ts";
import { findActiveJobs, findJobs } from "../services/jobcache/queries/list.ts";
import { findJob } from "../services/jobcache/queries/look-up.ts";
import { findOutputs, findProgress } from "../services/jobcache/queries/progress.ts";
import { findReactions } from "../services/jobcache/queries/reactions.ts";
import { dashboardQueries, expand, manualQueries } from "../test/infra/grafana/queries.ts";
import { pagesTouched } from "../test/support/pages.ts";
import { PACKAGE_ROOT } from "./brine-fleet.ts";
import { withDb } from "./history.ts";
import { RARE } from "./history-events.ts";
import type { FilledHistory } from "./history-fill.ts";
import { check, timed } from "./measure.ts";

const VIEWED_MS = 6 * 3_600_000;
/** A quicker query gets more rounds, since the worst of a hundred would otherwise show little but noise. */
const ROUND_MS = 20;

interface Query {
  /** The report has one line for each. */
  readonly group: string;
  readonly name: string;
  /** How many rows it must give, where that is known. Both histories must give as many in any case. */
  readonly expected?: number;
  run(db: Db): Promise<readonly unknown[]>;
}

const mayOnlyRun = (fun: string): View => ({
  user: "carol",
  via: "token",
  grants: [{ calls: [{ fun, args: [], kwargs: new Map() }] }],
});

/** Each has a limit that the short history can fill, or matches the two rare rows, or none. */
function filteredListings({ minion }: FilledHistory): Query[] {
  const group = "filtered listings";
  const kind =
    <Request>(name: string, find: (db: Db, request: Request) => Promise<readonly unknown[]>) =>
    (expected: number, request: Request): Query => ({
      group,
      name: `${name} ${JSON.stringify(request)}`,
      expected,
      run: (db) => find(db, request),
    });
  const jobs = kind<RequestOf<typeof listJobs>>(
    "jobs",
    async (db, request) => (await findJobs(db, request)).jobs,
  );
  const audit = kind<RequestOf<typeof listAudit>>(
    "audit",
    async (db, request) => (await findAudit(db, request)).records,
  );
  const reactions = kind<RequestOf<typeof listReactions>>(
    "reactions",
    async (db, request) => (await findReactions(db, request)).reactions,
  );
  const limit = 100;
  return [
    { group, name: "active jobs", expected: 0, run: async (db) => (await findActiveJobs(db, {})).jobs },
    jobs(1, { functions: ["state.apply"], limit: 1 }),
    jobs(1, { functions: [RARE.fun], limit: 1 }),
    jobs(limit, { functions: ["state.*", "cmd.*"], limit }),
    jobs(2, { functions: ["*.install"] }),
    jobs(0, { functions: ["none.*"] }),
    jobs(limit, { users: ["ann"], limit }),
    jobs(2, { users: [RARE.user], limit }),
    jobs(0, { users: ["nobody"] }),
    jobs(2, { targets: ["db*"], limit }),
    jobs(limit, { outcomes: ["failed", "not_connected"], limit }),
    jobs(2, { outcomes: ["unknown_minion"], limit }),
    jobs(0, { outcomes: ["killed"] }),
    jobs(limit, { minions: [minion], limit }),
    jobs(limit, { minions: ["web*"], limit }),
    jobs(2, { minions: [RARE.minion], limit }),
    jobs(0, { minions: ["none*"] }),
    jobs(limit, { minions: [minion], functions: ["test.ping"], users: ["ann"], limit }),
    jobs(0, { minions: [minion], functions: [RARE.fun], limit }),
    jobs(0, { minions: ["web*"], users: [RARE.user], limit }),
    jobs(0, { minions: [RARE.minion], users: ["ann"], limit }),
    jobs(limit, { view: mayOnlyRun("cmd\\..*"), limit }),
    jobs(2, { view: mayOnlyRun("pkg\\..*"), limit }),
    audit(limit, { limit }),
    audit(limit, { users: ["eve"], allowed: false, limit }),
    audit(2, { users: [RARE.user] }),
    audit(2, { actions: ["pkg.*"] }),
    audit(2, { subjects: [RARE.minion] }),
    audit(0, { actions: ["login"] }),
    reactions(limit, { limit }),
    reactions(2, { tags: ["app/pkg.*"] }),
    reactions(2, { files: [RARE.file] }),
    reactions(2, { outcomes: [RARE.outcome] }),
    reactions(0, { outcomes: ["stopped"] }),
  ];
}

function consoleQueries({ jid, minion }: FilledHistory, from: number): Query[] {
  const runs: Record<string, Query["run"]> = {
    "a job's progress": async (db) => (await findProgress(db, { jid })).progress?.roster ?? [],
    "a job's outputs": async (db) => (await findOutputs(db, { jid })).outputs?.groups ?? [],
    "each minion's last highstate": async (db) => (await findHighstates(db, {})).highstates,
    "a minion's presence": async (db) => (await findPresence(db, { minion, from })).stretches ?? [],
  };
  return Object.entries(runs).map(([name, run]) => ({ group: "queries of the console", name, run }));
}

/** Those that take a period cover the history's last six hours. */
function queriesOn(history: FilledHistory): Query[] {
  const { jid, minion, publishedAt } = history;
  const [from, to] = [new Date(publishedAt - VIEWED_MS), new Date(publishedAt)];
  const inSql = (group: string, name: string, text: string): Query => ({
    group,
    name,
    run: (db) => rowsOf(db, sql.raw(text)),
  });
  const panels = dashboardQueries().flatMap(({ name, sql: text }) => {
    const choices = [
      {},
      ...(text.includes("$fun") ? ["cmd.run", RARE.fun, "none"].map((fun) => ({ fun: [fun] })) : []),
      ...(text.includes("{minion:") ? [RARE.minion, "none"].map((minion) => ({ minion })) : []),
    ];
    return choices.map((choice) => {
      const variables = { jid, minion, fun: ["*"], ...choice };
      const expanded = expand(text, { from, to, intervalSeconds: 300, variables });
      return inSql("panel queries", [name, ...Object.values(choice)].join(", "), expanded);
    });
  });
  const examples = manualQueries(readFileSync(join(PACKAGE_ROOT, "docs", "history.md"), "utf8")).map(
    ({ name, sql: text }) =>
      inSql(
        "queries in the manual",
        name,
        text.replace(/now\(\) - interval '.*?'/g, `'${from.toISOString()}'`).replace("web01", minion),
      ),
  );
  const lookUp = async (db: Db) => (await findJob(db, { jid, returns: true })).job?.runs ?? [];
  const list = async (db: Db) => (await findJobs(db, {})).jobs;
  return [
    { group: "`jobs.lookup_jid` query", name: "jobs.lookup_jid", expected: 50, run: lookUp },
    { group: "`jobs.list_jobs` query", name: "jobs.list_jobs", expected: 1000, run: list },
    ...filteredListings(history),
    ...consoleQueries(history, from.getTime()),
    ...panels,
    ...examples,
  ];
}

interface Cost {
  /** Of its quickest round. Many take less than it can take to wake a process, which would decide a median. */
  readonly ms: number;
  readonly pages: number;
}

export interface QueryTiming extends Pick<Query, "group" | "name"> {
  readonly small: Cost;
  readonly large: Cost;
}

/** Times the same queries on two databases that `fillHistory` has filled, which have the same last day. */
export function compareQueries(
  smallUrl: string,
  largeUrl: string,
  history: FilledHistory,
  rounds: number,
): Promise<QueryTiming[]> {
  return withDb(smallUrl, (small) =>
    withDb(largeUrl, async (large) => {
      const timings: QueryTiming[] = [];
      for (const { group, name, expected, run } of queriesOn(history)) {
        const [few, many] = [(await run(small)).length, (await run(large)).length];
        check(few === many && many === (expected ?? few), `${name} gave ${few} rows, and then ${many}.`);
        const [smallRounds, largeRounds]: [number[], number[]] = [[], []];
        // In turns, so that a busy moment slows both.
        for (
          const endAt = performance.now() + rounds * ROUND_MS;
          smallRounds.length < rounds || performance.now() < endAt;
        ) {
          smallRounds.push(await timed(() => run(small)));
          largeRounds.push(await timed(() => run(large)));
        }
        timings.push({
          group,
          name,
          small: { ms: Math.min(...smallRounds), pages: await pagesTouched(small, run) },
          large: { ms: Math.min(...largeRounds), pages: await pagesTouched(large, run) },
        });
      }
      return timings;
    }),
  );
}
