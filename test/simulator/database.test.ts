import { afterAll, beforeAll, expect, it } from "vitest";
import { openPostgres } from "../../services/jobcache/database/postgres.ts";
import { migrate } from "../../services/jobcache/database/schema.ts";
import { storeIn } from "../../services/jobcache/projection/store.ts";
import { query, TestPostgres } from "../support/postgres.ts";
import { runSeed } from "./run-seed.ts";

let postgres: TestPostgres;
beforeAll(async () => {
  postgres = await TestPostgres.create();
});
afterAll(() => postgres?.remove());

it.each([
  [1, ["minion crash", "minion partition", "master stall"]],
  [2, ["broker lost tail", "minion stop"]],
])(
  "PostgreSQL makes the same outcomes of seed %i's batches as the simulated database",
  async (seed, kinds) => {
    const { database: simulated } = await runSeed(seed, { kinds });
    const url = await postgres.createDatabase();
    const database = await openPostgres(url);
    await migrate(database.db);
    const store = storeIn(database.db);
    for (const batch of simulated.batches) await store.commit(await store.readCursor(), batch);
    await database.close();

    const expected = Array.from(simulated.jobs).flatMap(([jid, runs]) =>
      Array.from(runs, ([minion, { outcome, reason }]) => `${jid} ${minion} ${outcome} ${reason ?? null}`),
    );
    const rows = await query(url, "select jid, minion, outcome, reason from brine.outcomes");
    expect(expected.length).toBeGreaterThan(50);
    expect(rows.map((row) => Object.values(row).map(String).join(" ")).sort()).toEqual(expected.sort());
  },
);
