import { afterAll, beforeAll, expect, test } from "vitest";
import { Authority } from "../../../libs/authority/index.ts";
import { readMessage } from "../../../libs/bus/index.ts";
import { listAudit, listKeys, logOut, subjects } from "../../../libs/protocol/index.ts";
import { plainClient } from "../../support/bus.ts";
import { runCommand, until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { Clients, codeOf, publish, runOn } from "./support.ts";

const PASSWORD = "correct-horse-4711";
const SUDO = { env: { SUDO_USER: "alice" } };
let sandbox: TestSandbox;
let clients: Clients;

beforeAll(async () => {
  sandbox = await TestSandbox.up({
    fleet: ["web1", "web2"],
    master: {
      publisher_acl: { dev: ["test.ping"] },
      external_auth: { file: { "^filename": "passwords", ann: ["test.*", "@runner"], boss: ["@wheel"] } },
    },
    files: { passwords: `ann:${PASSWORD}\nboss:pw\n` },
  });
  clients = new Clients(sandbox);
});
afterAll(async () => {
  await clients?.close();
  await sandbox?.destroy();
});

/** Waits for so many records, and gives them oldest first. */
const records = (count, filters) =>
  until(async () => {
    const found = (await sandbox.client.ask(listAudit, filters)).records.reverse();
    return found.length >= count && found;
  });

async function underSudo(command, ...argv) {
  const result = await sandbox.spawn(command, argv, SUDO).done;
  expect(result, result.stderr).toMatchObject({ code: 0 });
}

test("logins are recorded, and a password in the wrong field is not", async () => {
  const tries = [
    { eauth: "file", username: PASSWORD, password: "ann" },
    { eauth: PASSWORD, username: "", password: "" },
    { eauth: "file", username: "ann", password: `${PASSWORD}x` },
  ];
  for (const each of tries)
    expect(await codeOf(clients.api.logIn({ ...each, source: "192.0.2.7" }))).toBe("unauthenticated");
  const ann = await clients.logIn("ann", PASSWORD);
  await ann.ask(logOut, {});
  const found = await records(5, { actions: ["log*"] });
  expect(found.map(({ user, action, allowed, source }) => [user, action, allowed, source])).toEqual([
    [undefined, "login", false, "192.0.2.7"],
    [undefined, "login", false, "192.0.2.7"],
    ["ann", "login", false, "192.0.2.7"],
    ["ann", "login", true, undefined],
    ["ann", "logout", true, undefined],
  ]);
  expect(JSON.stringify(found) + sandbox.read("log/master.log")).not.toContain(PASSWORD);
});

test("a job records who was behind sudo, and so does brine-call; both are found by minion and by user", async () => {
  await underSudo("brine", "-t", "60", "web1", "test.echo", "remote");
  const call = (...argv) => runCommand("brine-call", ["-c", sandbox.path("minions/web2"), ...argv], SUDO);
  await call("--no-return-event", "test.echo", "unrecorded");
  expect(await call("cmd.run", "echo local; exit 3")).toMatchObject({ code: 1, stderr: "" });
  await until(
    async () => (await sandbox.sql("select from brine.jobs where sudo_user = 'alice'")).length === 2,
  );
  const listed = (filters) => runOn(sandbox.client, "jobs.list_jobs", filters);
  expect(Object.values(await listed({ search_user: "alice", search_minion: "web1" }))).toMatchObject([
    { User: sandbox.client.user, SudoUser: "alice", Arguments: ["remote"] },
  ]);
  const [[jid, job], ...others] = Object.entries(
    await sandbox.runJson("jobs.list_jobs", "search_minion=web2"),
  );
  expect([job, others]).toMatchObject([
    { User: "brine-call@web2", SudoUser: "alice", Function: "cmd.run" },
    [],
  ]);
  expect((await sandbox.client.lookUp(jid)).job.runs).toMatchObject([
    { minion: "web2", outcome: "failed", retcode: 3, result: { value: "local" } },
  ]);
});

test("changes to keys and credentials, and refusals, are in the view, the command and the master's log", async () => {
  const [admin, since] = [sandbox.client.user, (await records(1, { limit: 1 }))[0].at + 1];
  await clients.issue("dev");
  expect(await codeOf(publish(clients.with("dev.creds"), "web*", "cmd.run", PASSWORD))).toBe("denied");
  await records(1, { users: ["dev"] });
  await underSudo("brine-key", "--issue-token", "dev");
  await underSudo("brine-key", "--issue-join-file", "lab", "--join-file", sandbox.path("lab.json"));
  // Or it would ask to join again.
  await sandbox.stop("minion-web2");
  await runOn(await clients.logIn("boss"), "key.delete", { match: "web2" });
  await records(6, { from: since });
  const rows = await sandbox.sql(
    `select "user", sudo_user, via, action, subject, allowed from brine.audit where at >= to_timestamp($1::float8 / 1000) order by at`,
    [since],
  );
  expect(rows.map(Object.values)).toEqual([
    [admin, null, null, "operator.issue", "dev", true],
    ["dev", null, "restricted", "cmd.run", "web*", false],
    [admin, "alice", null, "token.issue", "dev", true],
    [admin, "alice", null, "join_file.issue", "lab", true],
    ["boss", null, "file", "login", "boss", true],
    ["boss", null, "file", "key.delete", "web2", true],
  ]);
  expect(await sandbox.runJson("audit.list", "action=key.*", "subject=web2")).toMatchObject([
    { action: "key.request", user: "web2" },
    { action: "key.accept", user: admin },
    { action: "key.delete", user: "boss", detail: expect.stringContaining("fingerprint") },
  ]);
  expect(sandbox.read("log/master.log")).toContain("join_file.issue");
});

test("only a rule for the trail opens it, and a flood of refusals is bounded", async () => {
  const ann = await clients.logIn("ann", PASSWORD);
  expect(await runOn(await clients.logIn("boss"), "audit.list", { limit: 1 })).toHaveLength(1);
  expect(await codeOf(runOn(ann, "audit.list"))).toBe("denied");
  for (let at = 0; at < 300; at++) expect(await codeOf(ann.ask(listAudit, {}))).toBe("denied");
  expect(await codeOf(clients.with("dev.creds").ask(listKeys, {}))).toBe("denied");
  await records(1, { users: ["dev"], actions: ["keys"] });
  const { length } = await records(100, { users: ["ann"], actions: ["audit.list"] });
  expect(length).toBeLessThan(150);
});

test("the trail and an idempotency key outlast trimming, a rebuild and a restart with new keys", async () => {
  const request = {
    target: "web1",
    calls: [{ fun: "test.ping" }],
    timeoutSeconds: 60,
    idempotencyKey: "deploy 7",
  };
  const bus = await plainClient(sandbox, "operator.creds");
  // The flood is summed up once a minute. A sum that follows the job stays until there is another job to trim.
  const lastRefusal = await readMessage(bus, { last_by_subj: subjects.refusal });
  const both = await Promise.all([sandbox.client.publish(request), sandbox.client.publish(request)]);
  expect(both.map(({ isRepeat }) => isRepeat).sort()).toEqual([true, undefined]);
  expect(both[0].job).toEqual(both[1].job);
  await sandbox.client.follow(both[0].job);
  const trail = () =>
    sandbox.sql("select * from brine.audit where action <> 'flood' order by at, action, detail");
  const before = await trail();
  const isGone = async ({ sequence }) => !(await readMessage(bus, { seq: sequence }));
  sandbox.write("master.d/brief.conf", "event_log_seconds: 1\n");
  await until(async () => (await isGone(lastRefusal)) && isGone(both[0].job));
  await bus.close();
  await sandbox.sql("delete from brine.audit where action like 'key.%'");
  expect(await sandbox.spawn("brine-jobcache", ["rebuild"]).done).toMatchObject({ code: 0 });
  expect(await trail()).toEqual(before);
  await sandbox.stop("master");
  const authority = "pki/master/authority.json";
  sandbox.write(
    authority,
    JSON.stringify(Authority.read(sandbox.path(authority)).withRotationBegun({ by: "root" }).seeds),
  );
  await sandbox.start("master");
  expect(await records(1, { actions: ["rotation.*"] })).toMatchObject([
    { action: "rotation.begin", user: "root" },
  ]);
  expect(await sandbox.client.publish(request)).toMatchObject({ job: both[0].job, isRepeat: true });
  await expect(sandbox.client.publish({ ...request, target: "web*" })).rejects.toThrow(
    /asked for differently/,
  );
  expect((await (await clients.logIn("ann", PASSWORD)).publish(request)).isRepeat).toBeUndefined();
});
