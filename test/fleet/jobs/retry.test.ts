import { afterAll, beforeAll, expect, test } from "vitest";
import { retryJob, takeTicket } from "../../../libs/protocol/index.ts";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;
const jids = {};
const TABLES = ["cursor", "jobs", "runs", "returns"];
const runsOf = (name) => sandbox.read(name).split("\n").filter(Boolean).sort();
const everyoneOnce = ["a", "b", "up"];

/** Each job has run on `up`, and has never reached `a` and `b`, which are back. */
beforeAll(async () => {
  sandbox = await TestSandbox.up({ fleet: ["up", "a", "b"], master: { timeout: 17 } });
  await Promise.all([sandbox.stop("minion-a"), sandbox.stop("minion-b")]);
  await until(async () => (await sandbox.runJson("manage.down")).length === 2);
  for (const name of ["at-once", "ticket", "restored", "forgotten"]) {
    const command = `echo {{ grains.id }} >> ${sandbox.path(name)}`;
    const calls = [{ fun: "cmd.run", args: [command], kwargs: { template: "jinja", python_shell: true } }];
    const { job } = await sandbox.client.publish({ target: "*", calls });
    await sandbox.client.follow(job);
    jids[name] = job.jid;
  }
  await Promise.all([sandbox.start("minion-a"), sandbox.start("minion-b")]);
  await until(async () => (await sandbox.runJson("manage.up")).length === 3);
});
afterAll(() => sandbox?.destroy());

test("three jobs.retry at once run the command once on each minion", async () => {
  const results = await Promise.all([1, 2, 3].map(() => sandbox.run("jobs.retry", jids["at-once"])));
  expect(results.map(({ code }) => code).sort()).toEqual([0, 2, 2]);
  expect(runsOf("at-once")).toEqual(everyoneOnce);
});

test("requests that arrive together publish one job, and a repeated ticket gets that job again", async () => {
  const { client } = sandbox;
  const tickets = await Promise.all([1, 2, 3].map(() => client.ask(takeTicket, {})));
  const retry = (ticket) => client.ask(retryJob, { ticket, jid: jids.ticket, also: [] });
  const replies = await Promise.all(tickets.map(retry));
  expect(replies.map(({ minions }) => minions)).toEqual([["a", "b"], [], []]);
  expect(await retry(tickets[0])).toEqual(replies[0]);
  await client.follow(tickets[0].jid);
  expect(runsOf("ticket")).toEqual(everyoneOnce);
});

test("a job that names no timeout gets the master's", async () => {
  expect((await sandbox.client.lookUp(jids.ticket)).job.timeoutSeconds).toBe(17);
});

test("a database restored from before a retry is not believed", async () => {
  const copy = (table) => `create table public.${table} as table brine_private.${table};`;
  await sandbox.sql(`begin isolation level repeatable read; ${TABLES.map(copy).join("")} commit`);
  const { jid } = await sandbox.runJson("jobs.retry", jids.restored, "--async");
  await sandbox.closed(jid);
  const restore = (table) =>
    `delete from brine_private.${table}; insert into brine_private.${table} table public.${table};`;
  await sandbox.sql(TABLES.map(restore).join(""));
  // It refuses with 69 only while the jobcache projects the lost events again.
  const decided = await until(async () => {
    const result = await sandbox.run("jobs.retry", jids.restored);
    return result.code !== 69 && result;
  });
  expect(decided.code).toBe(2);
  expect(runsOf("restored")).toEqual(everyoneOnce);
});

test("a restarted master knows of a retry from its log, though the database has lost it", async () => {
  const { jid } = await sandbox.runJson("jobs.retry", jids.forgotten, "--async");
  await sandbox.closed(jid);
  await sandbox.kill("master");
  for (const table of ["returns", "runs", "jobs"])
    await sandbox.sql(`delete from brine_private.${table} where jid = $1`, [jid]);
  await sandbox.start("master");
  expect((await sandbox.client.lookUp(jid)).job).toBeUndefined();
  expect((await sandbox.run("jobs.retry", jids.forgotten)).code).toBe(2);
  expect(runsOf("forgotten")).toEqual(everyoneOnce);
});

test("with no jobcache, a retry says so and publishes nothing", async () => {
  await sandbox.stop("jobcache");
  expect(await sandbox.run("jobs.retry", jids.forgotten, "--async")).toMatchObject({
    code: 69,
    stdout: "",
    stderr: "brine-run: The jobcache can't be reached: none is running. Start brine-jobcache.\n",
  });
});
