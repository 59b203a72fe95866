import { userInfo } from "node:os";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import * as protocol from "../../../libs/protocol/index.ts";
import { grantOf, RUNNERS } from "../../../libs/runners/index.ts";
import { declaredMethod } from "../../../services/master/access/methods.ts";
import { plainClient } from "../../support/bus.ts";
import { until } from "../../support/commands.ts";
import { gate } from "../../support/marks.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { API_CREDENTIAL, Clients, codeOf, publish, runJob, runOn } from "./support.ts";

const { cancelJob, followJob, publishJob, readJobMessage, resolveTarget, retryJob, takeTicket } = protocol;
const METHODS = Object.values(protocol).filter((each) => each?.family && each.request);

const ADMIN = userInfo().username;
const DEVELOPER = [{ "L@web1,web2": [{ "app.restart": { args: ["shop"] } }] }];
const LEAD = [{ "web*": ["test.echo", "cmd.run"] }, "@jobs", { "@manage": ["down"] }];
const RULES = {
  dev: DEVELOPER,
  lead: LEAD,
  peer: [{ "web*": ["cmd.run"] }],
  reader: [{ web1: ["pillar.items"] }, { web2: ["test.ping"] }],
  all: [".*", "@runner", "@wheel"],
};
/** Stands in for the host's service manager. */
const APP = 'export const restart = (name) => "restarted " + name;\n';

let sandbox: TestSandbox;
let clients: Clients;
let asDev: string[];
let secretJid: string;
/** The same rules, by a restricted credential and by a login. */
const ways = { credential: {}, login: {} };

beforeAll(async () => {
  const config = { module_dirs: ["../../modules"] };
  sandbox = await TestSandbox.up({
    fleet: ["web1", "web2", "vault"].map((id) => ({ id, config })),
    master: {
      publisher_acl: RULES,
      external_auth: { file: { "^filename": "passwords", ...RULES, [ADMIN]: DEVELOPER } },
    },
    files: {
      passwords: [...Object.keys(RULES), ADMIN].map((name) => `${name}:pw\n`).join(""),
      "modules/app.mjs": APP,
      "pillar/top.sls": "base:\n  '*': [all]\n",
      "pillar/all.sls": "password: hunter2\nhost: {{ grains.id }}\n",
    },
  });
  clients = new Clients(sandbox);
  for (const name of Object.keys(RULES)) {
    const options = await clients.issue(name);
    if (name === "dev") asDev = options;
    ways.credential[name] = clients.with(`${name}.creds`);
    ways.login[name] = await clients.logIn(name);
  }
  secretJid = (await runStored(sandbox.client, "*", "test.echo", "hunter2")).jid;
});
afterAll(async () => {
  await clients?.close();
  await sandbox?.destroy();
});

/** Runs a job to its end, and waits until the history has all of it. */
async function runStored(...job) {
  const ended = await runJob(...job);
  await until(async () => (await sandbox.client.lookUp(ended.jid)).job.closed);
  return ended;
}

const textOf = (data) =>
  JSON.stringify(data, (_, item) =>
    item instanceof Map
      ? [...item]
      : item?.type === "Buffer" || item instanceof Uint8Array
        ? Buffer.from(item.data ?? item).toString()
        : item,
  );

test("every runner and every method declares what a user needs", () => {
  expect(Array.from(RUNNERS.keys()).filter((fun) => !grantOf(fun))).toEqual([]);
  expect(METHODS.filter((method) => method.family !== "ask" && !declaredMethod(method))).toEqual([]);
});

describe.for(Object.keys(ways))("a developer who may restart one service on two hosts, by %s", (way) => {
  const dev = () => ways[way].dev;

  test("restarts it, and follows and looks up that job, which names no other host", async () => {
    const { jid, returns } = await runStored(dev(), "web*", "app.restart", "shop");
    expect(returns).toEqual({ web1: "restarted shop", web2: "restarted shop" });
    const { job } = await dev().lookUp(jid, { returns: true, selection: true });
    expect(job.runs.map(({ result }) => result.value)).toEqual(["restarted shop", "restarted shop"]);
    expect(await runOn(dev(), "jobs.lookup_jid", { jid })).toEqual(returns);
    const followed = await dev().ask(followJob, { jid });
    const first = await dev().ask(readJobMessage, { jid, sequence: job.sequence });
    expect(textOf(await sandbox.client.ask(followJob, { jid }))).toContain("vault");
    expect(textOf([job, followed, first])).not.toContain("vault");
  });

  test("runs nothing else, and nowhere else", async () => {
    const calls = [
      { fun: "app.restart", args: ["shop"] },
      { fun: "cmd.run", args: ["id"] },
    ];
    const attempts = [
      publish(dev(), "web1", "app.restart", "shopfront"),
      publish(dev(), "web1", "app.restart", "shop\n"),
      publish(dev(), "web1", "app.restart", ["shop"]),
      publish(dev(), "*", "app.restart", "shop"),
      dev().publish({ target: "*", calls: calls.slice(0, 1), subset: 1 }),
      dev().publish({ target: "web1", calls }),
      publish(dev(), "web1", "pillar.items"),
      publish(dev(), "web1", "saltutil.kill_job", secretJid),
      publish(dev(), "web1", "saltutil.running"),
      publish(dev(), "web1", "saltutil.find_job", secretJid),
      publish(dev(), "web1", "saltutil.find_job", Buffer.from(secretJid)),
      publish(dev(), "vault", "saltutil.find_job", "1".repeat(20)),
    ];
    expect(await Promise.all(attempts.map(codeOf))).toEqual(attempts.map(() => "denied"));
  });

  test("is refused every runner but those that show them only their own", async () => {
    const open = [];
    for (const fun of RUNNERS.keys())
      if ((await codeOf(runOn(dev(), fun, {}, grantOf(fun) === "job" ? [secretJid] : []))) !== "denied")
        open.push(fun);
    expect(open).toEqual(["state.event", "access.rights"]);
    expect(await runOn(dev(), "access.rights")).toMatchObject({
      user: "dev",
      functions: [{ target: "L@web1,web2", minions: ["web1", "web2"], may_run: ["app.restart 'shop'"] }],
      runners: [],
    });
    expect(await codeOf(runOn(dev(), "access.rights", { user: "lead" }))).toBe("denied");
  });

  test("gets nothing of another's job, or of other hosts, from any method", async () => {
    // A new one, which the master still holds.
    const { jid } = await runStored(sandbox.client, "*", "test.echo", "hunter2");
    const { sequence } = await sandbox.client.ask(protocol.locateJob, { jid });
    const ping = { fun: "test.ping", args: [], kwargs: new Map() };
    const request = {
      jid,
      minion: "vault",
      sequence: sequence + 1,
      returns: true,
      selection: true,
      kill: true,
      also: ["failed"],
      ticket: await dev().ask(takeTicket, {}),
      target: { type: "glob", expr: "*" },
      calls: [ping],
      job: { target: { type: "glob", expr: "*" }, calls: [ping] },
      call: { ...ping, fun: "state.orchestrate", args: ["deploy"] },
      ...ping,
    };
    const answered = {};
    for (const method of METHODS.filter((each) => each !== protocol.logOut && each.family !== "login")) {
      const reply = await dev()
        .ask(method, request)
        .catch((error) => error);
      if (reply.code !== "denied") answered[method.name] = reply;
    }
    const filtered = (name) => ({ asOf: expect.any(Number), isFiltered: true, lag: answered[name].lag });
    expect(answered).toEqual({
      epoch: { epoch: expect.any(String) },
      feed: { cursor: expect.any(Object), events: [], revoked: [], hasGap: false },
      follow: { epoch: expect.any(String), standing: "unknown" },
      highstates: { ...filtered("highstates"), highstates: [] },
      job: filtered("job"),
      "job-message": {},
      "live-output": {},
      locate: {},
      login: expect.objectContaining(way === "login" ? { user: "dev" } : { code: "refused" }),
      outputs: filtered("outputs"),
      "permitted-functions": [],
      "permitted-runners": [],
      presence: {},
      progress: filtered("progress"),
      resolve: expect.objectContaining({ matched: ["web1", "web2"] }),
      "runner-run": {},
      survey: { connected: ["web1", "web2"], offline: [], undecided: [], unknown: [] },
      ticket: expect.objectContaining({ jid: expect.any(String) }),
    });
    expect(textOf(answered)).not.toMatch(/vault|hunter2/);
  });

  test("can't spell out pillar by targets", async () => {
    const restart = (type, expr) => codeOf(publish(dev(), { type, expr }, "app.restart", "shop"));
    for (const guess of ["h", "x"]) {
      expect(await restart("compound", `web1 and I@password:${guess}*`)).toBe("denied");
      expect(await restart("pillar_pcre", `password:${guess}`)).toBe("denied");
    }
    expect(await codeOf(dev().ask(resolveTarget, { target: { type: "pillar", expr: "host:web1" } }))).toBe(
      "denied",
    );
    expect(await restart("pillar", "host:web1")).toBe("done");
  });

  test("can't test the pillar of a minion that the target rules out", async () => {
    const target = { type: "compound", expr: "web1 and I@password:h*" };
    const { selection } = await ways[way].reader.ask(resolveTarget, { target });
    expect(selection.groups).toEqual([{ results: "tt", minions: ["web1"] }]);
  });

  test("can't take another job's jid, or pass a job off as its retry", async () => {
    const calls = [{ fun: "app.restart", args: ["shop"], kwargs: new Map() }];
    const job = { target: { type: "glob", expr: "web1" }, calls };
    const [ticket, anothers] = await Promise.all(
      [dev(), ways[way].lead].map((each) => each.ask(takeTicket, {})),
    );
    for (const forged of [
      { ticket: { ...ticket, jid: secretJid } },
      { ticket: anothers },
      { ticket, retryOf: secretJid },
    ])
      expect(await codeOf(dev().ask(publishJob, { ...job, ...forged }))).toBe("denied");
  });
});

test("the broker lets a restricted credential, and the API's, use one subject and hear only their own inbox", async () => {
  const named = Object.keys(protocol.families).flatMap((family) =>
    ["dev", "admin", "web1", "/api", "/master"].map((name) => protocol.subjectOf(family, name)),
  );
  const others = ["$JS.API.STREAM.MSG.GET.BRINE", "$JS.API.CONSUMER.CREATE.BRINE.x", "$SYS.REQ.SERVER.PING"];
  const inboxes = ["operator.dev", "operator.admin", "service.api", "service.master"].map(
    (name) => `_INBOX.${name}.x`,
  );
  const all = [...named, ...Object.values(protocol.subjects), ...others, ...inboxes];
  const concrete = all.map((subject) => subject.replace(/[*>]/, "x"));
  for (const [file, ownSubject, ownInbox] of [
    ["dev.creds", "brine.v1.master.restricted.dev", "_INBOX.operator.dev.x"],
    [API_CREDENTIAL, "brine.v1.ask.%2Fapi", "_INBOX.service.api.x"],
  ]) {
    const connection = await plainClient(sandbox, file);
    const refused = new Set();
    const listening = (async () => {
      for await (const { permissionContext: at } of connection.status())
        if (at) refused.add(`${at.operation} ${at.subject}`);
    })();
    const tried = [
      ...concrete.map((subject) => `publish ${subject}`),
      ...[...all, ">"].map((subject) => `subscription ${subject}`),
    ];
    for (const subject of concrete) connection.publish(subject, "");
    for (const subject of [...all, ">"]) connection.subscribe(subject, { callback: () => undefined });
    // The broker answers in order, and refuses the last.
    await until(() => refused.has("subscription >"));
    await connection.close();
    void listening;
    expect(tried.filter((each) => !refused.has(each))).toEqual([
      `publish ${ownSubject}`,
      `subscription ${ownInbox}`,
    ]);
  }
});

test("the API's credential may do nothing in its own name", async () => {
  const methods = [...METHODS, protocol.runOnMaster("read")].filter((each) => each.family !== "login");
  const hook = { tag: protocol.HOOK_TAG, data: new Map() };
  expect(await codeOf(clients.api.ask(protocol.sendOpenHook, hook))).toBe("unauthenticated");
  for (const method of methods)
    await expect(clients.api.ask(method, {}), method.name).rejects.toThrow(
      /lacks the right|doesn't know the request/,
    );
});

test("a login with an admin's name is no admin, and doesn't own that admin's jobs", async () => {
  const namesake = await clients.logIn(ADMIN);
  expect(sandbox.client.user).toBe(ADMIN);
  expect((await namesake.lookUp(secretJid)).job).toBeUndefined();
  expect(await codeOf(namesake.ask(cancelJob, { jid: secretJid, kill: true }))).toBe("denied");
  expect(await runOn(namesake, "access.rights")).not.toHaveProperty("role");
});

test("history holds only the jobs that the rules cover", async () => {
  const run = async (target, ...call) => (await runStored(sandbox.client, target, ...call)).jid;
  const covered = await run("web*", "test.echo", "covered");
  const hidden = [secretJid, await run("web1", "test.ping"), await run("vault", "test.echo", "x")];
  const own = (await runStored(ways.credential.lead, "web2", "test.echo", "own")).jid;
  const listed = (client) => runOn(client, "jobs.list_jobs").then(Object.keys);
  expect(await listed(ways.credential.lead)).toEqual([covered, own]);
  expect(await listed(ways.login.all)).toEqual(expect.arrayContaining([covered, ...hidden]));
  for (const jid of hidden) expect(await runOn(ways.login.lead, "jobs.lookup_jid", { jid })).toEqual({});
  expect(await runOn(ways.login.lead, "jobs.explain", { jid: covered, minion: "vault" })).not.toHaveProperty(
    "terms",
  );
  expect((await ways.login.lead.follow(covered)).counts.succeeded).toBe(2);
});

test("a user kills and retries their own job; another's takes a rule for that", async () => {
  const { peer, lead } = ways.credential;
  const { command } = gate(sandbox, "never");
  for (const [author, killer] of [
    [peer, peer],
    [sandbox.client, lead],
  ]) {
    const { job } = await publish(author, "web1", "cmd.run", command);
    await until(async () => (await sandbox.client.lookUp(job.jid)).job.runs[0].outcome === "running");
    expect(await codeOf(ways.login.peer.ask(cancelJob, { jid: job.jid, kill: true }))).toBe("denied");
    await killer.ask(cancelJob, { jid: job.jid, kill: true });
    expect((await peer.follow(job)).counts.killed).toBe(1);
  }
  const { jid } = await runStored(peer, "web*", "cmd.run", "false");
  const retry = async (client) =>
    client.ask(retryJob, {
      jid,
      also: ["failed"],
      timeoutSeconds: 60,
      ticket: await client.ask(takeTicket, {}),
    });
  expect(await codeOf(retry(ways.login.peer))).toBe("denied");
  expect(await until(async () => (await retry(peer)).minions)).toEqual(["web1", "web2"]);
});

test("a granted runner has no more than its own right, and no rule grants credentials", async () => {
  expect(await runOn(ways.login.lead, "manage.down")).toEqual([]);
  expect(
    await codeOf(runOn(ways.login.lead, "manage.down", { tgt: "password:h*", tgt_type: "pillar" })),
  ).toBe("refused");
  await sandbox.stop("minion-vault");
  await until(async () => (await runOn(sandbox.client, "manage.down")).length === 1);
  expect(await codeOf(runOn(ways.login.all, "manage.down", { removekeys: true }))).toBe("denied");
  expect(await runOn(ways.login.all, "key.delete", { match: "vault" })).toEqual({});
  expect((await runOn(ways.login.all, "key.list_all")).minions).toEqual(["web1", "web2"]);
  for (const method of [protocol.issueOperator, protocol.issueToken, protocol.listTokens])
    expect(await codeOf(ways.login.all.ask(method, {}))).toBe("denied");
});

test("the commands name the missing right, and explain a user's rights", async () => {
  const refused = await sandbox.brine(...asDev, "web1", "app.restart", "sshd");
  expect(refused.code).toBe(1);
  expect(refused.stderr).toContain(
    '"dev" may not run app.restart with these arguments: no rule in publisher_acl',
  );
  expect((await sandbox.run(...asDev, "manage.up")).stderr).toContain("no rule under @runner or @manage");
  const jid = await sandbox.publish(...asDev, "-t", "60", "web1", "app.restart", "shop");
  expect(await sandbox.run(...asDev, "jobs.follow", jid)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("restarted shop"),
  });
  expect(await sandbox.runJson(...asDev, "access.rights")).toEqual(
    await sandbox.runJson("access.rights", "dev"),
  );
  expect(sandbox.read("log/master.log")).toMatch(/Refused a request/);
});
