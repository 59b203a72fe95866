import fc from "fast-check";
import { beforeEach, expect, test } from "vitest";
import { findAudit } from "../../../services/jobcache/queries/audit.ts";
import { findJobs } from "../../../services/jobcache/queries/list.ts";
import { removeSomeExpired, removeSomeOfAudit } from "../../../services/jobcache/retention.ts";
import * as say from "./events.ts";
import { database, empty, entriesOf, projectEntries, START, timeOf, useHistory } from "./projected.ts";

useHistory();
beforeEach(empty);

const trail = async (filters = {}) => (await findAudit(database.db, filters)).records.reverse();
const actions = async (filters) => (await trail(filters)).map(({ action }) => action);

const key = (fields) => ({ name: "web", event: { ...say.key("web").event, ...fields } });
const refused = (id, fields = {}) => ({
  name: "",
  event: { type: "refused", id, action: "cmd.run", count: 1, ...fields },
});

test("key records that don't name their change are told apart, in any batches and however often they come", async () => {
  const denied = [{ publicKey: "Uother", exchangeKey: new Uint8Array(32) }];
  const entries = entriesOf([
    key({ state: "unaccepted", by: "web" }),
    key({ state: "deleted" }),
    key({ state: "unaccepted", by: "web" }),
    key({}),
    key({ denied, by: "web" }),
    key({}),
    key({ by: "flood guard" }),
    key({ state: "rejected" }),
  ]);
  const told = ["request", "delete", "request", "accept", "deny", "drop", "suspend", "reject"].map(
    (each) => `key.${each}`,
  );
  const place = fc.nat(entries.length);
  await fc.assert(
    fc.asyncProperty(place, place, place, async (start, cut, again) => {
      await empty();
      // The jobcache was upgraded at `start`, and then came a rebuild.
      for (const batch of [
        entries.slice(start),
        entries.slice(0, cut),
        entries.slice(cut),
        entries.slice(again),
      ])
        await projectEntries(batch);
      expect(await actions()).toEqual(told);
    }),
    { seed: 15, numRuns: 12 },
  );
});

test("an event that was written back is no second change, even when its first time is an estimate", async () => {
  const token = { type: "token", kind: "token", user: "ci", via: "token", expiresAt: START, by: "ann" };
  const entries = entriesOf([
    key({ change: { id: "1", action: "accept", publicKey: "Uweb" } }),
    key({ change: { id: "2", action: "accept", publicKey: "Uweb" } }),
    {
      name: "bob",
      event: { type: "operator", state: "issued", role: "admin", publicKey: "U", revocations: [], by: "ann" },
    },
    { name: "lab", event: { type: "join", state: "revoked", at: 5, by: "ann" } },
    { name: "id", event: { ...token, state: "issued" } },
    { name: "id", event: { ...token, state: "revoked" } },
    { name: "web", event: { type: "papers", publicKey: "Uweb", edition: 2 } },
  ]);
  await projectEntries(entries);
  const first = await trail();
  expect(await actions()).toEqual([
    "key.accept",
    "key.accept",
    "operator.issue",
    "join_file.revoke",
    "token.issue",
    "token.revoke",
  ]);
  await projectEntries(
    entries.map((entry) => ({ ...entry, time: entry.time + 60_000, firstTime: entry.time - 3 })),
  );
  expect(await trail()).toEqual(first);
});

test("the trail is filtered and paged, and outlasts jobs", async () => {
  const sameMoment = { time: START + 9000 };
  await projectEntries(
    entriesOf([
      refused("a", { user: "dana", subject: "web\0*" }),
      key({ author: { sudoUser: "dana" } }),
      { ...refused("b", { user: "dan_", action: "login" }), ...sameMoment },
      { ...refused("c"), ...sameMoment },
    ]),
  );
  expect(await actions({ users: ["dana"] })).toEqual(["cmd.run", "key.accept"]);
  expect(await actions({ users: ["dan_"] })).toEqual(["login"]);
  expect(await actions({ allowed: true, subjects: ["w?b"], actions: ["key.*"] })).toEqual(["key.accept"]);
  expect(await findAudit(database.db, { limit: 1 })).toMatchObject({ records: [{ id: "c" }], more: true });
  expect(await actions({ before: "c", from: timeOf(1) + 1 })).toEqual(["key.accept", "login"]);
  await removeSomeExpired(database.db, START + 1e9);
  expect(await trail()).toHaveLength(4);
  expect(await removeSomeOfAudit(database.db, START + 5000)).toBe(true);
  expect(await removeSomeOfAudit(database.db, START + 5000)).toBe(false);
  expect(await actions()).toEqual(["login", "cmd.run"]);
});

test("jobs are filtered by a minion on the roster, and by either user", async () => {
  const [one, two, three] = [2, 4, 6].map(say.jidOf);
  await projectEntries(
    entriesOf([
      ...["web1", "web10", "db"].map((id) => say.key(id)),
      say.published(one, ["web1", "db"], { user: "root", sudoUser: "ann" }),
      say.published(two, ["web10", "stranger"], { user: "ann" }),
      say.published(three, ["db"], { user: "anna" }),
      say.key("web10", "deleted"),
    ]),
  );
  const listed = async (filters) => (await findJobs(database.db, filters)).jobs.map(({ jid }) => jid);
  expect(await listed({ minions: ["web1"] })).toEqual([one]);
  expect(await listed({ minions: ["web*"] })).toEqual([two, one]);
  expect(await listed({ minions: ["stranger", "none"] })).toEqual([two]);
  expect(await listed({ users: ["ann"] })).toEqual([two, one]);
  expect(await listed({ users: ["ann*"], minions: ["db"], before: three })).toEqual([one]);
});
