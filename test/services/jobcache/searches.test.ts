import fc from "fast-check";
import { Migrator, sql } from "kysely";
import { beforeAll, describe, expect, test } from "vitest";
import { seesJob } from "../../../libs/access/index.ts";
import { compileGlob } from "../../../libs/python/index.ts";
import { MIGRATIONS } from "../../../services/jobcache/database/migrations.ts";
import { migrate } from "../../../services/jobcache/database/schema.ts";
import { MAX_BATCH_ENTRIES } from "../../../services/jobcache/projection/feed.ts";
import { findAudit } from "../../../services/jobcache/queries/audit.ts";
import { findActiveJobs, findJobs } from "../../../services/jobcache/queries/list.ts";
import { findReactions } from "../../../services/jobcache/queries/reactions.ts";
import { removeSomeExpired } from "../../../services/jobcache/retention.ts";
import { pagesTouched } from "../../support/pages.ts";
import { query } from "../../support/postgres.ts";
import * as say from "./events.ts";
import { database, empty, entriesOf, project, projectEntries, START, url, useHistory } from "./projected.ts";

useHistory();
// A vacuum at a moment of its own would change the plans whose pages are counted.
beforeAll(async () => {
  await query(url, "alter system set autovacuum = off");
  await query(url, "select pg_reload_conf()");
});

const listed = async (request, db = database.db) => (await findJobs(db, request)).jobs.map(({ jid }) => jid);
const grant = (fun, minions?) => ({ calls: [{ fun, args: [], kwargs: new Map() }], minions });
const viewOf = (...grants) => ({ user: "bob", via: "token", grants });
/** No compression fits it into an index. */
const LONG = `x${fc.sample(fc.uuid(), { seed: 1, numRuns: 300 }).join("")}`;

test("the listing of any filters, page by page, is that of testing every job", async () => {
  const fleet = Array.from({ length: 20 }, (_, at) => `web${at}`);
  const strangers = Array.from({ length: 220 }, (_, at) => `s${at}`);
  const job = fc.record({
    functions: fc.subarray(["cmd.run", "cmd.run_all", "test.ping", "é.%", LONG], {
      minLength: 1,
      maxLength: 2,
    }),
    target: fc.constantFrom("*", "web1", "L@web1,db", "", LONG, ["web1"], ["db", "web1"]),
    user: fc.constantFrom("ann", "anna", "bob", "a,b"),
    sudoUser: fc.constantFrom(undefined, undefined, "ann"),
    via: fc.constantFrom(undefined, "token"),
    roster: fc.constantFrom([], ["web1"], ["db"], ["db", "web1"], fleet, [...strangers, "web2"], strangers),
  });
  const events = fc
    .sample(job, { seed: 2, numRuns: 60 })
    .map(({ functions, target: expr, roster, ...rest }, at) => {
      const target = { type: Array.isArray(expr) ? "list" : "glob", expr };
      return say.published(say.jidOf(2 * at), roster, { ...rest, ...say.calling(...functions), target });
    });
  await project(...[...fleet, "db"].map((id) => say.key(id)));
  // Three jobs share each moment.
  await projectEntries(
    entriesOf(events).map((entry, at) => ({ ...entry, time: START + Math.floor(at / 3) })),
  );
  const globs = (...choices) => fc.oneof(fc.constant([]), fc.subarray(choices, { maxLength: 2 }));
  const filters = fc.record({
    functions: globs("cmd.run", "cmd.*", "*.ping", "[cé]*", "é.%", "x*", "cmd"),
    targets: globs("web1", "web?", "[*]", "db", "L@web1,db", "", "x*", ","),
    users: globs("ann", "ann?", "*b", "a,b", "a"),
    minions: globs("web1", "web*", "db", "[dw]*", "web1?", "none"),
    view: fc.constantFrom(
      undefined,
      undefined,
      viewOf(),
      viewOf(grant("cmd.*")),
      viewOf(grant(".*", ["db"])),
    ),
    limit: fc.constantFrom(7, 100),
  });
  const passes = (patterns, texts) =>
    patterns.length === 0 ||
    patterns.some((glob) => texts.some((text) => text !== undefined && compileGlob(glob)(text)));
  const property = fc.asyncProperty(filters, async (request) => {
    const expected = events
      .map(({ event }) => event)
      .filter(
        (event) =>
          passes(
            request.functions,
            event.calls.map(({ fun }) => fun),
          ) &&
          passes(request.targets, [event.target.expr].flat()) &&
          passes(request.users, [event.user, event.sudoUser]) &&
          passes(request.minions, event.roster) &&
          (!request.view || seesJob(request.view, event)),
      );
    const found = [];
    for (let more = true; more; ) {
      const page = await findJobs(database.db, { ...request, before: found.at(-1) });
      found.push(...page.jobs.map(({ jid }) => jid));
      more = page.more;
    }
    expect(found).toEqual(expected.map(({ jid }) => jid).reverse());
  });
  await fc.assert(property, { seed: 3, numRuns: 40 });
});

test("the migration indexes what is stored already, however long its texts are", async () => {
  const { db } = database;
  await empty();
  await project(
    say.published(say.jidOf(2), [], { ...say.calling(LONG), target: { type: "glob", expr: LONG } }),
  );
  await query(
    url,
    "create table public.saved as table brine_private.jobs; drop schema brine, brine_private cascade",
  );
  const provider = { getMigrations: async () => MIGRATIONS };
  const tables = { migrationTableName: "migrations", migrationLockTableName: "migration_lock" };
  await new Migrator({ db, provider, migrationTableSchema: "brine_private", ...tables }).migrateTo(
    "0001-tables",
  );
  await sql`insert into brine_private.jobs
    select (jsonb_populate_record(null::brine_private.jobs, to_jsonb(saved))).* from public.saved`.execute(
    db,
  );
  await migrate(db);
  expect(await listed({ functions: ["x*"], targets: ["x*"], users: ["ann"] })).toEqual([say.jidOf(2)]);
});

describe("in a long history", () => {
  const LENGTH = MAX_BATCH_ENTRIES + 1;
  const [FIRST, LAST] = [say.jidOf(0), say.jidOf(2 * LENGTH)];

  /** A closed job, a refusal and a reaction, all of which say `name`. */
  function deeds(jid, name, target, outcome) {
    const verdicts = [{ outcome: outcome === "failed" ? "expired" : "skipped", reason: "", minions: [name] }];
    const fields = { user: name, ...say.calling(`${name}.run`), target: { type: "glob", expr: target } };
    const trigger = { file: name, sender: "", id: jid, tag: name, sequence: 1, time: START };
    return [
      say.published(jid, [name], { ...fields, release: undefined, verdicts }),
      { name: "", event: { type: "refused", id: jid, user: name, action: name, subject: name, count: 1 } },
      {
        name: "",
        event: { type: "reacted", decisions: [{ trigger, reactions: [{ jid, ending: { outcome } }] }] },
      },
    ];
  }

  beforeAll(async () => {
    await empty();
    const usual = Array.from({ length: LENGTH - 1 }, (_, at) =>
      deeds(say.jidOf(2 * at + 2), "usual", `web${at}`, "succeeded"),
    );
    await project(
      ...[deeds(FIRST, "rare", "db", "failed"), ...usual, deeds(LAST, "rare", "db", "failed")].flat(),
    );
    await query(url, "analyze");
  });

  const finders = {
    jobs: (db, request) => listed(request, db),
    audit: async (db, request) => (await findAudit(db, request)).records.map(({ id }) => id),
    reactions: async (db, request) => (await findReactions(db, request)).reactions.map(({ jid }) => jid),
  };
  const pagesOf = (table) =>
    pagesTouched(database.db, (tx) =>
      sql`select max(ctid) from ${sql.id("brine_private", table)}`.execute(tx),
    );

  test.each([
    ["jobs", "functions", "*re.run"],
    ["jobs", "targets", "d?"],
    ["jobs", "users", "rare"],
    ["jobs", "minions", "rare"],
    ["jobs", "outcomes", "expired"],
    ["audit", "users", "rare"],
    ["audit", "actions", "r*"],
    ["audit", "subjects", "rare"],
    ["reactions", "tags", "rare"],
    ["reactions", "files", "*e"],
    ["reactions", "outcomes", "failed"],
  ])("a filter of %s by %s that matches little or nothing reads little", async (table, filter, rare) => {
    for (const [glob, expected] of [
      [rare, [LAST, FIRST]],
      ["lost", []],
    ]) {
      const find = async (db) =>
        expect(await finders[table](db, { [filter]: [glob], limit: 5 })).toEqual(expected);
      expect(await pagesTouched(database.db, find)).toBeLessThan(await pagesOf(table));
    }
  });

  test("so do a user who may see little, and the list of active jobs", async () => {
    const pages = await pagesTouched(database.db, async (db) => {
      expect(await listed({ view: viewOf(grant("rare.*")) }, db)).toEqual([LAST, FIRST]);
      expect((await findActiveJobs(db, {})).jobs).toEqual([]);
    });
    expect(pages).toBeLessThan(await pagesOf("jobs"));
  });

  test("a glob that has too many texts to look through still finds its jobs", async () => {
    expect(await listed({ targets: ["*b"] })).toEqual([LAST, FIRST]);
  });

  test("reactions are paged to their end", async () => {
    const jids = await finders.reactions(database.db, { files: ["*"], limit: 1500 });
    expect(jids).toEqual(Array.from({ length: 1500 }, (_, at) => say.jidOf(2 * (LENGTH - at))));
  });

  test("one step of retention removes more than a batch can bring", async () => {
    await removeSomeExpired(database.db, Date.UTC(2027, 0));
    expect(
      await query(url, "select jid from brine.outcomes union all select id from brine.reactions"),
    ).toEqual([]);
  });
});
