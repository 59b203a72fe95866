import { createHash } from "node:crypto";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { connect, credsAuthenticator } from "nats";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { BrineClient } from "../../../libs/client/index.ts";
import {
  fetchSealKeys,
  listJobs,
  lookUpRunnerRun,
  runOnMaster,
  startRunner,
} from "../../../libs/protocol/index.ts";
import { fromPlain, toPlain } from "../../../libs/python/index.ts";
import { until } from "../../support/commands.ts";
import { encrypted, filesHolding, hasGpg, stopGpgAgent, tablesHolding } from "../../support/leaks.ts";
import { gate } from "../../support/marks.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { Clients, codeOf, runJob, runOn } from "../access/support.ts";
import { lines, rowsOf } from "../data/support.ts";

const SECRETS = {
  old: "old-password-3b1f",
  password: "new-password-9c2e",
  gpg: "from-gpg-77ad",
  argument: "in-pillar-argument-e401",
  later: "added-later-5d6c",
  scheduled: "scheduled-keyword-a8b3",
  queued: "queued-keyword-10fe",
  called: "brine-call-keyword-42d7",
  orchestrated: "orchestration-pillar-c5e7",
  runner: "runner-argument-0b94",
  custom: "custom-key-6e29",
};
const MASK = "[masked]";

let sandbox: TestSandbox;
let clients: Clients;
let reader: BrineClient;
let highstate: string;

/** The history lags the log, and a look-up waits only a moment for it. */
const returnOf = async (client, jid) =>
  toPlain((await until(async () => (await client.lookUp(jid)).job.runs[0].result)).value);
const run = async (client, fun, ...args) => (await runJob(client, "web", fun, ...args)).returns.web;

/** What an admin sees live, and what a reader sees later. */
async function bothViews(fun, ...args) {
  const { jid, returns } = await runJob(sandbox.client, "web", fun, ...args);
  return [returns.web, await returnOf(reader, jid)];
}

beforeAll(async () => {
  const rules = { dev: ["pillar.*", { "@runner": ["pillar.*", "cache.pillar", "event.send"] }] };
  sandbox = await TestSandbox.up({
    fleet: [{ id: "web", config: { log_level: "debug" } }],
    master: {
      log_level: "debug",
      publisher_acl: rules,
      external_auth: { file: { "^filename": "passwords", ...rules } },
    },
    files: {
      passwords: "dev:pw\n",
      "pillar/top.sls": "base: {'*': [app, vault, extra]}\n",
      "pillar/app.sls": `app: {user: shown-user, password: ${SECRETS.password}}\n`,
      "pillar/vault.sls": `licence: {token: ${SECRETS.gpg}}\n`,
      "pillar/extra.sls": "",
      "states/top.sls": "base: {'*': [app]}\n",
      "host/password": `${SECRETS.old}\n`,
    },
  });
  if (hasGpg) sandbox.write("pillar/vault.sls", `#!yaml|gpg\nlicence: ${encrypted(sandbox, SECRETS.gpg)}`);
  sandbox.write(
    "states/app.sls",
    lines(
      `${sandbox.path("host/password")}: {file.managed: [{contents_pillar: 'app:password'}]}`,
      `${sandbox.path("host/app.conf")}: {file.managed: [{contents: "user=shown-user {{ pillar.licence }}"}]}`,
      "'echo {{ pillar.app.password }} {{ pillar.deploy_token }}': cmd.run",
    ),
  );
  clients = new Clients(sandbox);
  await clients.issue("bo", "read-only");
  await clients.issue("dev");
  reader = clients.with("bo.creds");
  // The first compile starts a process, and on a busy machine that takes longer than a job waits for it.
  await runOn(sandbox.client, "pillar.check");
});
afterAll(async () => {
  await clients?.close();
  if (sandbox) stopGpgAgent(sandbox);
  await sandbox?.destroy();
});

test("a command that prints a secret is masked, before any job has fetched pillar", async () => {
  sandbox.write("host/early", `${SECRETS.password} ${SECRETS.gpg} shown-user`);
  expect(await bothViews("cmd.run", `cat ${sandbox.path("host/early")}`)).toEqual([
    sandbox.read("host/early"),
    `${MASK} ${MASK} shown-user`,
  ]);
});

test("a highstate shows its secrets to an admin, live and later, and to no reader", async () => {
  const pillar = `pillar={deploy_token: ${SECRETS.argument}, version: shown-version}`;
  const { code, stdout, stderr } = await sandbox.brine(
    "-t",
    "60",
    "--show-jid",
    "web",
    "state.apply",
    pillar,
  );
  expect(code).toBe(0);
  highstate = /\d{20}/.exec(stdout + stderr)[0];
  await returnOf(reader, highstate);
  const [later, read] = await Promise.all([
    sandbox.run("jobs.list_job", highstate),
    sandbox.run("--credential", sandbox.path("bo.creds"), "jobs.list_job", highstate),
  ]);
  for (const secret of [SECRETS.old, SECRETS.password, SECRETS.argument]) {
    expect(stdout).toContain(secret);
    expect(later.stdout).toContain(secret);
    expect(read.stdout).not.toContain(secret);
  }
  expect(stdout + later.stdout + later.stderr).not.toContain(MASK);
  expect(read.stdout).toContain("shown-version");
  expect(read.stdout).toContain(`echo ${MASK} ${MASK}`);
  expect(read.stderr).toContain("takes an operator's or an admin's credential");
  expect(sandbox.read("host/password")).toBe(`${SECRETS.password}\n`);
});

test("lists of jobs, and runners in the master, go by the role too", async () => {
  const argumentOf = async (client) => {
    const { jobs } = await client.ask(listJobs, { functions: ["state.apply"] });
    return toPlain(jobs[0].calls[0].kwargs).pillar.deploy_token;
  };
  expect([await argumentOf(sandbox.client), await argumentOf(reader)]).toEqual([SECRETS.argument, MASK]);
  const call = { fun: "jobs.list_job", args: [highstate], kwargs: new Map() };
  const asOperator = await sandbox.client.ask(runOnMaster("operate"), call);
  expect(JSON.stringify(toPlain(asOperator.value))).toContain(SECRETS.argument);
  expect(JSON.stringify(await runOn(reader, call.fun, {}, call.args))).not.toContain(SECRETS.argument);
  expect(await codeOf(reader.ask(fetchSealKeys, []))).toBe("refused");
});

test("no rule gives a restricted credential or a login a secret", async () => {
  for (const user of [clients.with("dev.creds"), await clients.logIn("dev")]) {
    const app = { user: "shown-user", password: MASK };
    const shown = [
      await run(user, "pillar.items"),
      await runOn(user, "pillar.show_pillar", {}, ["web"]),
      (await runOn(user, "cache.pillar", {}, ["web"])).web,
    ];
    for (const pillar of shown) expect(pillar.app).toEqual(app);
    for (const key of ["app:password", "licence"])
      shown.push(await runOn(user, "pillar.explain", {}, ["web", key]));
    expect(JSON.stringify(shown)).not.toMatch(new RegExp(`${SECRETS.password}|${SECRETS.gpg}`));
    expect(await codeOf(user.ask(fetchSealKeys, []))).toBe("denied");
  }
});

test("a runner that nobody waits for has its arguments masked", async () => {
  const user = await clients.logIn("dev");
  const call = {
    fun: "event.send",
    args: ["salt/job/x"],
    kwargs: fromPlain({ data: { token: SECRETS.runner } }),
  };
  const { jid } = await user.ask(startRunner, call);
  const job = await until(async () => {
    const found = (await user.ask(lookUpRunnerRun, { jid })).job;
    return found.closed && found;
  });
  expect(toPlain(job.calls[0].kwargs)).toEqual({ data: { token: MASK } });
});

test("an edit of the pillar, or of secret_keys, holds for the next job and its arguments", async () => {
  sandbox.write("pillar/extra.sls", `api_key: ${SECRETS.later}\npin: ${SECRETS.custom}\n`);
  await runOn(sandbox.client, "pillar.check");
  expect(await bothViews("test.echo", `is ${SECRETS.later}`)).toEqual([`is ${SECRETS.later}`, `is ${MASK}`]);
  sandbox.write("master.d/secrets.conf", "secret_keys: [pin, '*password*', '*token']\n");
  await runOn(sandbox.client, "pillar.check");
  expect(await bothViews("test.echo", SECRETS.custom)).toEqual([SECRETS.custom, MASK]);
});

test("streamed output is masked across chunks, and an operator reads it whole", async () => {
  const [start, end] = [SECRETS.password.slice(0, 7), SECRETS.password.slice(7)];
  const hold = gate(sandbox, "stream");
  const onTheBus: Buffer[] = [];
  const { brokers, ca } = JSON.parse(sandbox.read("bus.json"));
  const authenticator = credsAuthenticator(Buffer.from(sandbox.read("operator.creds")));
  const bus = await connect({ servers: brokers, authenticator, tls: ca && { ca } });
  bus.subscribe("brine.v1.output.*", { callback: (_error, { data }) => onTheBus.push(Buffer.from(data)) });
  await bus.flush();
  const command = `printf 'first\\nis %s' ${start}; ${hold.command}; echo ${end}`;
  const running = sandbox.spawn("brine", ["-t", "60", "--stream", "web", "cmd.run", command]);
  await until(() => (running.stdout + running.stderr).includes("web: first"));
  hold.open();
  const { stdout, stderr } = await running.done;
  await bus.flush();
  await bus.close();
  expect(stdout + stderr).toContain(`web: is ${SECRETS.password}`);
  expect(Buffer.concat(onTheBus).includes(MASK)).toBe(true);
  expect(Buffer.concat(onTheBus).includes(start)).toBe(false);
});

test("a brine-call and a minion's event are masked, and the daemon learns the call's secrets", async () => {
  const listening = new AbortController();
  const heard = { admin: [], reader: [] };
  for (const [name, client] of Object.entries({ admin: sandbox.client, reader }))
    await client.listenToEvents(listening.signal, ({ event }) => {
      if (event.type === "fired") heard[name].push([event.tag, toPlain(event.data).token]);
    });
  await sandbox.call("web", "event.send", `app/web/${SECRETS.password}`, `token=${SECRETS.called}`);
  await until(() => heard.admin.length > 0 && heard.reader.length > 0);
  listening.abort();
  expect(heard).toEqual({
    admin: [[`app/web/${SECRETS.password}`, SECRETS.called]],
    reader: [[`app/web/${MASK}`, MASK]],
  });
  const [{ jid }] = await rowsOf(sandbox, "select jid from brine.jobs where fun = 'event.send'", []);
  expect((await sandbox.client.lookUp(jid)).job.calls[0].kwargs.get("token")).toBe(SECRETS.called);
  sandbox.write("host/called", SECRETS.called);
  expect(await bothViews("file.read", sandbox.path("host/called"))).toEqual([SECRETS.called, MASK]);
});

test("an orchestration masks its own secrets and its jobs', and gives an admin both", async () => {
  const command = `echo {{ pillar.token }}; cat ${sandbox.path("host/password")}`;
  sandbox.write(
    "states/orch.sls",
    `step-{{ pillar.token }}: {salt.function: [{name: cmd.run}, {tgt: web}, {timeout: 60}, {arg: ['${command}']}]}\n`,
  );
  const { stdout } = await sandbox.run(
    "state.orchestrate",
    "orch",
    `pillar={token: ${SECRETS.orchestrated}}`,
  );
  expect(stdout).toContain(`step-${SECRETS.orchestrated}`);
  expect(stdout).toContain(SECRETS.password);
  const [{ jid }] = await rowsOf(sandbox, "select jid from brine.returns where minion = '/master'", []);
  expect(JSON.stringify(await returnOf(reader, jid))).toContain(`${MASK}\\n${MASK}`);
});

test("a return in parts is masked, however much of it is secret", async () => {
  const digest = (text) => createHash("sha256").update(text).digest("hex");
  for (const count of [10, 30_000]) {
    const text = `${`${SECRETS.password} `.repeat(count)}${"x".repeat(600_000)}`;
    sandbox.write("host/large", text);
    const { jid, returns } = await runJob(sandbox.client, "web", "file.read", sandbox.path("host/large"));
    expect([returns.web, await returnOf(sandbox.client, jid)].map(digest)).toEqual([text, text].map(digest));
    expect(digest(await returnOf(reader, jid))).toBe(digest(text.replaceAll(SECRETS.password, MASK)));
  }
});

test("an adopted job, a later master, a retry and a schedule keep the secrets, and use them", async () => {
  const hold = gate(sandbox, "adopted");
  const command = `touch ${sandbox.path("host/begun")}; ${hold.command}; cat ${sandbox.path("host/password")}`;
  const adopted = await sandbox.publish("-t", "60", "web", "cmd.run", command);
  await until(() => existsSync(sandbox.path("host/begun")));
  await sandbox.stop("minion-web");
  // Or the next job is sent, and stays open for all of its timeout.
  await until(async () => (await runOn(sandbox.client, "manage.down")).length === 1);

  const calls = [{ fun: "test.arg", kwargs: fromPlain({ password: SECRETS.queued }) }];
  const { job: missed } = await sandbox.client.publish({ target: "web", calls, timeoutSeconds: 60 });
  await sandbox.closed(missed.jid);
  const { job: queued } = await sandbox.client.publish({
    target: "web",
    calls,
    timeoutSeconds: 60,
    queueSeconds: 600,
  });
  await sandbox.stop("master");
  const withoutMaster = await sandbox.run("jobs.lookup_jid", highstate);
  expect(withoutMaster.stdout).toContain(MASK);
  expect(withoutMaster.stderr).toContain("a running master");
  await sandbox.start("master");

  const entry = { function: "test.arg", kwargs: { token: SECRETS.scheduled }, hours: 1, run_on_start: true };
  sandbox.write("host/schedule.conf", JSON.stringify({ schedule: { probe: entry } }));
  mkdirSync(sandbox.path("minions/web/minion.d"), { recursive: true });
  symlinkSync(sandbox.path("host/schedule.conf"), sandbox.path("minions/web/minion.d/schedule.conf"));
  await sandbox.start("minion-web");
  hold.open();
  const retried = await sandbox.run("-t", "60", "jobs.retry", missed.jid);
  expect(retried.stdout).toContain(SECRETS.queued);
  const [{ jid: scheduled }] = await rowsOf(
    sandbox,
    "select jid from brine.jobs where schedule = 'probe'",
    [],
  );
  for (const [jid, secret] of [
    [adopted, SECRETS.password],
    [queued.jid, SECRETS.queued],
    [scheduled, SECRETS.scheduled],
  ]) {
    await rowsOf(sandbox, "select from brine.returns where jid = $1", [jid]);
    expect(JSON.stringify(await returnOf(sandbox.client, jid))).toContain(secret);
    expect(JSON.stringify(await returnOf(reader, jid))).toContain(MASK);
  }
  expect((await sandbox.client.lookUp(scheduled)).job.calls[0].kwargs.get("token")).toBe(SECRETS.scheduled);
});

test("no secret is in the log's files, the ledger, the database or a service's journal", async () => {
  // What is no secret shows that the search looks in the right places.
  const stores = filesHolding(sandbox, "shown-version");
  for (const store of ["broker", "ledger"]) expect(stores).toContainEqual(expect.stringContaining(store));
  expect(await tablesHolding(sandbox, "shown-user")).toContain("returns");
  expect(sandbox.read("log/minion-web.log")).toContain("Received state.apply");
  expect(filesHolding(sandbox, ...Object.values(SECRETS))).toEqual([]);
  expect(await tablesHolding(sandbox, ...Object.values(SECRETS))).toEqual([]);
});

test("the history opens after the minion's key is deleted", async () => {
  expect((await sandbox.key("-y", "-d", "web")).code).toBe(0);
  expect((await sandbox.run("jobs.lookup_jid", highstate)).stdout).toContain(SECRETS.old);
});
