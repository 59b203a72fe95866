import { sql } from "kysely";
import { expect, test } from "vitest";
import { dict } from "../../../libs/python/index.ts";
import { rowsOf } from "../../../services/jobcache/database/database.ts";
import { MIGRATIONS } from "../../../services/jobcache/database/migrations.ts";
import { query } from "../../support/postgres.ts";
import * as say from "./events.ts";
import { database, empty, project, url, useHistory } from "./projected.ts";

useHistory();

test("the migration finds in stored history the highstates that the projection notes", async () => {
  const calls = [
    ["state.highstate", [], {}],
    ["state.apply", [], { test: true }],
    ["state.test", [], {}],
    ["state.apply", ["site"], {}],
    ["state.apply", [], { mods: "site" }],
    ["test.ping", [], {}],
  ];
  await empty();
  await project(
    ...calls.flatMap(([fun, args, kwargs], at) => [
      say.published(say.jidOf(at), ["web1", "silent"], { calls: [{ fun, args, kwargs: dict(kwargs) }] }),
      say.returned(say.jidOf(at), "web1"),
    ]),
  );
  const noted = () => rowsOf(database.db, sql`select jid, minion from brine_private.highstates order by jid`);
  const expected = [0, 1, 2].map((at) => ({ jid: say.jidOf(at), minion: "web1" }));
  expect(await noted()).toEqual(expected);
  await query(url, "drop table brine_private.highstates");
  await MIGRATIONS["0009-highstates"].up(database.db);
  expect(await noted()).toEqual(expected);
});
