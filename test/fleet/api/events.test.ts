import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { ROUTE_RIGHTS } from "../../../services/api/http/rights.ts";
import { TestApi } from "../../support/api.ts";
import { until } from "../../support/commands.ts";
import type { TestSandbox } from "../../support/sandbox.ts";
import { Clients, runJob } from "../access/support.ts";

const DEVELOPER = [{ "L@web1,web2": [{ "app.restart": { args: ["shop"] } }] }];
const RULES = {
  ann: [".*", "@runner", "@wheel"],
  dev: DEVELOPER,
  ci: [{ "@runner": [{ "event.send": { args: ["salt/netapi/hook/ci/.*"] } }, "fileserver.envs"] }],
};

let sandbox: TestSandbox;
let api: TestApi;
const tokens = {};
const streams = [];

beforeAll(async () => {
  const config = { module_dirs: ["../../modules"] };
  ({ sandbox, api } = await TestApi.up({
    fleet: ["web1", "vault"].map((id) => ({ id, config })),
    users: RULES,
    settings: { max_streams_per_user: 4, app: "gui/index.html", static: "gui" },
    master: { publisher_acl: { dev: DEVELOPER } },
    files: {
      "modules/app.mjs": 'export const restart = (name) => "restarted " + name;\n',
      "gui/index.html": "",
    },
  }));
  for (const name of Object.keys(RULES)) tokens[name] = await api.logIn(name);
});
afterEach(async () => {
  for (const stream of streams.splice(0)) stream.close();
  await until(
    async () => (await api.request("GET", "/stats", { token: tokens.ann })).body.Brine.Streams === 0,
  );
});
afterAll(() => sandbox?.destroy());

async function open(token, lastId, server = api) {
  const stream = await server.stream(token, { headers: lastId && { "Last-Event-ID": lastId } });
  streams.push(stream);
  return stream;
}

const hook = (name, token = tokens.ann, options = {}) =>
  api.request("POST", `/hook/${name}`, { token, json: {}, ...options });
/** Without the comings and goings, which a busy machine may add to. */
const tagsOf = (stream) =>
  stream.events.map(({ tag }) => tag).filter((tag) => !/^salt.(presence|minion)/.test(tag));
const restart = async () => (await runJob(sandbox.client, "web1", "app.restart", "shop")).jid;
const eventsOf = (jid) => [`salt/job/${jid}/new`, `salt/job/${jid}/ret/web1`];

test("a developer who may restart one service can do and read nothing else, by any route", async () => {
  const { jid } = await runJob(sandbox.client, "*", "test.echo", "hunter2");
  const stream = await open(tokens.dev);
  const ping = { client: "local", tgt: "*", fun: "test.ping" };
  const bodies = {
    "POST /": ping,
    "POST /minions": ping,
    "POST /v1/jobs": { target: "*", calls: [{ fun: "test.ping" }] },
    "POST /v1/preview": { target: "*" },
    "POST /v1/check": { target: "*", calls: [{ fun: "test.ping" }] },
    "POST /v1/grains": { minions: ["vault"], names: ["id"] },
  };
  const unrefused = {};
  for (const [name, right] of Object.entries(ROUTE_RIGHTS)) {
    const [method, pattern] = name.split(" ");
    const path = pattern.replace(":jid", jid).replace(/:\w+|\*/g, "vault");
    const bodyFor = (token) => (name === "POST /run" ? { ...ping, token } : (bodies[name] ?? {}));
    const ask = (token) =>
      api.request(method, path, { token, json: method === "POST" ? bodyFor(token) : undefined });
    if (right !== "anyone" && name !== "POST /v1/login")
      expect((await ask()).status, `${name} with no token`).toBe(401);
    if (name === "GET /events" || name.endsWith("/logout")) continue;
    const { status, text } = await ask(tokens.dev);
    expect(text, name).not.toMatch(/vault|hunter2/);
    if (right !== "anyone" && ![401, 403, 404].includes(status)) unrefused[name] = status;
  }
  expect(unrefused).toEqual({
    "GET /stats": 200,
    "GET /v1/fleet": 200,
    "GET /v1/functions": 200,
    "GET /v1/highstates": 200,
    "GET /v1/login": 200,
    "GET /v1/rights": 200,
    "POST /v1/login": 400,
    "POST /v1/preview": 200,
  });

  await runJob(sandbox.client, "web1", "test.echo", "hunter2");
  await runJob(sandbox.client, "*", "app.restart", "shop");
  await runJob(sandbox.client, "web1", "event.send", "app/hunter2");
  await hook("hunter2");
  await api.run(tokens.ann, { client: "wheel_async", fun: "key.list_all" });
  const own = await api.run(tokens.dev, {
    client: "local_async",
    tgt: "web1",
    fun: "app.restart",
    arg: "shop",
  });
  await stream.heard(`salt/job/${own.jid}/ret/web1`);
  expect(tagsOf(stream)).toEqual(eventsOf(own.jid));
});

test("a restricted credential's state.event has the same events", async () => {
  const clients = new Clients(sandbox);
  onTestFinished(() => clients.close());
  const argv = [...(await clients.issue("dev")), "-l", "info", "state.event", "salt/job/*/ret/*", "count=1"];
  const listener = sandbox.spawn("brine-run", argv);
  await until(() => listener.stderr.includes("Listening"));
  await runJob(sandbox.client, "web1", "test.echo", "hunter2");
  const jid = await restart();
  const [tag, data] = (await listener.done).stdout.split("\t");
  expect([tag, JSON.parse(data)]).toMatchObject([`salt/job/${jid}/ret/web1`, { fun: "app.restart" }]);
});

test("a hook needs a rule for its tag, and its event holds no credential", async () => {
  const [ann, ci] = [await open(tokens.ann), await open(tokens.ci)];
  expect((await hook("deploy", tokens.ci)).status).toBe(401);
  expect((await hook("ci/a%0Adata:%20forged", tokens.ann)).status).toBe(400);
  const forged = { client: "runner", fun: "event.send", tag: "salt/job/1/ret/web1" };
  expect((await api.request("POST", "/", { token: tokens.ann, json: forged })).status).toBe(400);
  await hook("anns");
  const headers = {
    Cookie: `session_id=${tokens.ci}`,
    Authorization: `Bearer ${tokens.ci}`,
    "X-Secret": "open",
  };
  await hook("ci/build", tokens.ci, { headers, json: { ref: "main" } });
  for (const stream of [ann, ci]) {
    const { data } = await stream.heard("salt/netapi/hook/ci/build");
    expect(data).toMatchObject({ post: { ref: "main" }, headers: { "X-Secret": "open" } });
    expect(JSON.stringify(data)).not.toContain(tokens.ci);
  }
  expect(tagsOf(ci)).toEqual(["salt/netapi/hook/ci/build"]);
});

test("a runner in the background is looked up by its own user, and by none whose rules don't grant it", async () => {
  const stream = await open(tokens.ci);
  const { jid, tag } = await api.run(tokens.ci, { client: "runner_async", fun: "fileserver.envs" });
  await stream.heard(`${tag}/ret`);
  const lookUp = (token) => api.request("GET", `/jobs/${jid}`, { token });
  expect((await lookUp(tokens.ci)).body.return).toMatchObject([
    { master: { return: ["base"], success: true } },
  ]);
  expect((await lookUp(tokens.dev)).status).toBe(401);
});

test("an orchestration in the background is told as a runner, and its jid finds its result", async () => {
  sandbox.write("states/quiet.sls", "nothing:\n  test.nop\n");
  const stream = await open(tokens.ann);
  const { jid, tag } = await api.run(tokens.ann, {
    client: "runner_async",
    fun: "state.orchestrate",
    mods: "quiet",
  });
  const { data } = await stream.heard(`${tag}/ret`);
  expect(data).toMatchObject({ fun: "runner.state.orchestrate", success: true, return: { retcode: 0 } });
  expect(tagsOf(stream)).toEqual([`salt/run/${jid}/new`, `salt/run/${jid}/ret`]);
  expect((await api.request("GET", `/jobs/${jid}`, { token: tokens.ann })).text).toContain("test_|-nothing");
});

test("a large return is left out of its event", async () => {
  const stream = await open(tokens.ann);
  const { jid } = await runJob(sandbox.client, "web1", "cmd.run", "head -c 1100000 /dev/zero | tr '\\0' x");
  expect((await stream.heard(`salt/job/${jid}/ret/web1`)).data).toMatchObject({
    return: "VALUE_TRIMMED",
    retcode: 0,
  });
});

test("a revoked or expired token ends its own stream, and no other of that user's", async () => {
  const [first, last] = [await api.logIn("ann"), await api.logIn("ann")];
  const [leading, staying, sharing] = [await open(first), await open(tokens.ann), await open(last)];
  await hook("before");
  for (const stream of [leading, staying, sharing]) await stream.heard("salt/netapi/hook/before");
  for (const token of [last, first]) await api.request("POST", "/logout", { token });
  await hook("after");
  await Promise.all([leading.ended, sharing.ended, staying.heard("salt/netapi/hook/after")]);
  for (const stream of [leading, sharing]) expect(tagsOf(stream)).toEqual(["salt/netapi/hook/before"]);

  const json = { username: "ann", password: "pw", eauth: "file", token_expire: 1 };
  await (await open((await api.request("POST", "/token", { json })).body[0].token)).ended;
});

test("a user's streams are limited, and a bad id is refused", async () => {
  expect((await open(tokens.dev, "yesterday")).status).toBe(400);
  const statuses = [];
  for (let count = 0; count < 5; count++) statuses.push((await open(tokens.dev)).status);
  expect([...statuses, (await open(tokens.ann)).status]).toEqual([200, 200, 200, 200, 429, 200]);
});

test("a stream says so when the log no longer has its place", async () => {
  const stream = await open(tokens.dev, `999999-${Date.now()}`);
  await stream.heard("brine/events/gap");
  await stream.heard(`salt/job/${await restart()}/new`);
});

test("a stream outlasts the master, and resumes on another server with each event once", async () => {
  const [lasting, first] = [await open(tokens.dev), await open(tokens.dev)];
  const jids = [await restart()];
  const { id } = await first.heard(`salt/job/${jids[0]}/new`);
  first.close();
  jids.push(await restart());
  await sandbox.stop("master");
  await sandbox.start("master");
  jids.push(await restart());
  const second = await TestApi.another(sandbox);
  onTestFinished(second.stop);
  const resumed = await open(tokens.dev, id, second.api);
  jids.push(await restart());
  const all = jids.flatMap(eventsOf);
  for (const stream of [lasting, resumed]) await stream.heard(all.at(-1));
  expect([tagsOf(lasting), tagsOf(resumed)]).toEqual([all, all.slice(1)]);
  expect((await resumed.heard(all[1])).data).toMatchObject({ fun: "app.restart", return: "restarted shop" });
});

test("presence and keys reach those whose rules cover them", async () => {
  const [ann, dev] = [await open(tokens.ann), await open(tokens.dev)];
  await api.run(tokens.ann, { client: "wheel", fun: "key.delete", match: "vault" });
  expect((await ann.heard("salt/key")).data).toMatchObject({ id: "vault", act: "delete" });
  await until(() => ann.events.some(({ tag, data }) => tag === "salt/auth" && data.act === "pend"));
  await sandbox.stop("minion-web1");
  await until(() =>
    dev.events.some(({ tag, data }) => tag === "salt/presence/change" && data.lost[0] === "web1"),
  );
  expect(JSON.stringify(dev.events)).not.toContain("vault");
});

test("with webhook_disable_auth, a hook needs no token", async () => {
  const config = JSON.parse(sandbox.read("master"));
  Object.assign(config.rest_cherrypy, { webhook_disable_auth: true, webhook_url: "/in" });
  sandbox.write("master", JSON.stringify(config));
  const second = await TestApi.another(sandbox);
  onTestFinished(second.stop);
  const stream = await open(tokens.ann);
  expect((await second.api.request("POST", "/in/push", { json: {} })).body).toEqual({ success: true });
  await stream.heard("salt/netapi/hook/push");
});
