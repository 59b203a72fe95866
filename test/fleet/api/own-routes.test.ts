import { Validator } from "@seriousme/openapi-schema-validator";
import { Ajv2020 } from "ajv/dist/2020.js";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ROUTE_RIGHTS } from "../../../services/api/http/rights.ts";
import { TestApi } from "../../support/api.ts";
import { until } from "../../support/commands.ts";
import { gate } from "../../support/marks.ts";
import type { TestSandbox } from "../../support/sandbox.ts";

const ODD = "we?1";
const OWN_ROUTES = Object.keys(ROUTE_RIGHTS).filter((name) => name.includes(" /v1/"));
const ajv = new Ajv2020({ strict: false, validateFormats: false });

let sandbox: TestSandbox;
let api: TestApi;
let second: Awaited<ReturnType<typeof TestApi.another>>;
let document: { paths: object; components: object };
let ann: string;
let dev: string;

beforeAll(async () => {
  const users = { ann: [".*", "@runner", "@wheel"], dev: [{ web1: ["test.echo"] }] };
  ({ sandbox, api } = await TestApi.up({ fleet: ["web1", "web2", ODD], users }));
  second = await TestApi.another(sandbox);
  await sandbox.stop(`minion-${ODD}`);
  document = (await api.request("GET", "/v1/openapi.json")).body;
  [ann, dev] = [await logIn("ann"), await logIn("dev")];
  await until(async () => (await get("/minions")).minions.some(({ connected }) => !connected));
});
afterAll(async () => {
  await second?.stop();
  await sandbox?.destroy();
});

/** Holds data to what the document says of that route's answer. */
function expectAsDescribed(method, path, status, data) {
  const fits = (template) =>
    new RegExp(`^${template.replace(/{\w+}/g, "[^/]+")}$`).test(path.replace(/\?.*/, ""));
  const { responses } = document.paths[Object.keys(document.paths).find(fits)][method.toLowerCase()];
  const [{ schema }] = Object.values((responses[status] ?? responses.default).content);
  const isValid = ajv.compile({ ...schema, components: document.components });
  expect(isValid(data) || isValid.errors, `${method} ${path}`).toBe(true);
}

async function send(method, path, { server = api, ...options } = {}) {
  const answer = await server.request(method, `/v1${path}`, { token: ann, ...options });
  if (answer.body) expectAsDescribed(method, `/v1${path}`, answer.status, answer.body);
  return answer;
}

async function succeed(...request) {
  const { status, body, text } = await send(...request);
  expect(status, text).toBe(200);
  return body;
}

const get = (path, options) => succeed("GET", path, options);
const post = (path, json, options) => succeed("POST", path, { json, ...options });
const logIn = async (username) => (await post("/login", { username, password: "pw", eauth: "file" })).token;
const job = (target, fun, ...args) => ({ target, calls: [{ fun, args }] });

function eventsIn(text) {
  return text
    .split("\n\n")
    .filter((block) => /^data:/m.test(block))
    .map((block) => ({
      id: /^id: ?(.*)$/m.exec(block)?.[1],
      ...JSON.parse(/^data: ?(.*)$/m.exec(block)[1]),
    }));
}

/** Reads a job's stream to its end. */
async function follow(jid, options) {
  const path = `/jobs/${jid}/events`;
  const events = eventsIn((await send("GET", path, options)).text).filter(({ type }) => type !== "notice");
  for (const event of events) expectAsDescribed("GET", `/v1${path}`, 200, event);
  return events;
}

/** Runs a job, and waits until the history has all of it. */
async function run(request, options) {
  const { jid } = await post("/jobs", request, options);
  await until(async () => (await send("GET", `/jobs/${jid}`)).body.closed);
  return jid;
}

test("the document is valid OpenAPI, and has every route", async () => {
  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
  const described = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/{(\w+)}/g, ":$1")}`),
  );
  expect(described.sort()).toEqual(OWN_ROUTES.sort());
});

test("a login is described, and ends", async () => {
  const token = await logIn("dev");
  expect(await get("/login", { token })).toMatchObject({
    user: "dev",
    via: "file",
    rules: [{ web1: ["test.echo"] }],
  });
  await post("/logout", undefined, { token });
  expect((await send("GET", "/login", { token })).status).toBe(401);
  expect(
    (await send("POST", "/login", { json: { username: "dev", password: "no", eauth: "file" } })).status,
  ).toBe(401);
});

test("a job is previewed, and then has each outcome with its evidence and explanation", async () => {
  expect(await post("/preview", { target: "* and not web2", target_type: "compound" })).toMatchObject({
    minions: [ODD, "web1"],
    groups: [{ selected: true }, { selected: false, minions: ["web2"] }],
  });
  const call = '{"fun": "test.arg", "args": [2.0, 12345678901234567890], "kwargs": {"b": 1, "a": null}}';
  const text = `{"target": "* and not web2", "target_type": "compound", "calls": [${call}]}`;
  const jid = await run(undefined, { text, headers: { "Content-Type": "application/json" } });
  expect(await get(`/jobs/${jid}`)).toMatchObject({
    user: "ann",
    counts: { succeeded: 1, not_connected: 1 },
    runs: [
      { minion: ODD, outcome: "not_connected", reason: expect.stringContaining("offline"), retcode: null },
      { minion: "web1", outcome: "succeeded", result: null },
    ],
  });
  const explained = await send("GET", `/jobs/${jid}/minions/web1`);
  expect(explained.text).toContain("[2.0, 12345678901234567890]");
  expect(explained.body.timeline.at(-1).what).toBe("succeeded");
  expect(await get(`/jobs/${jid}/minions/web2`)).toMatchObject({
    run: null,
    why: expect.stringContaining("not selected"),
  });
  expect((await get(`/jobs/${jid}?returns=true`)).runs[1].result.value.kwargs).toMatchObject({
    b: 1,
    a: null,
  });
});

test("lists are filtered and paged", async () => {
  const jids = [];
  for (const minion of ["web1", "web2", "web1"]) jids.push(await run(job(minion, "test.true")));
  const first = await get("/jobs?fun=test.true&minion=web1&user=nobody&user=a*&from=2020-01-01&limit=1");
  expect(first).toMatchObject({ jobs: [{ jid: jids[2] }], next: jids[2] });
  expect(await get(`/jobs?fun=test.true&minion=web1&before=${first.next}`)).toMatchObject({
    jobs: [{ jid: jids[0] }],
    next: null,
  });
  const logins = await get("/audit?action=login&allowed=true&limit=1");
  expect(logins.records).toMatchObject([{ user: "dev", via: "file", source: "127.0.0.1" }]);
  expect((await get(`/audit?action=login&before=${logins.next}`)).records.at(-1).user).toBe("ann");
});

test("a bad request is refused by the name of its field", async () => {
  const ping = job("web1", "test.ping");
  for (const [method, path, json, problem] of [
    ["POST", "/jobs", { ...ping, timeout: 5 }, "body.timeout: There is no such field"],
    ["POST", "/jobs", { target: "*" }, "body.calls: It is required"],
    ["POST", "/jobs", { ...ping, calls: [{ fun: "test.arg", kwargs: [1] }] }, "calls.0.kwargs"],
    ["POST", "/jobs", { ...ping, batch: { sizes: "none" } }, "none"],
    ["POST", "/jobs", { ...ping, target: "nobody" }, "No minions matched"],
    ["POST", "/preview", { target: "a and", target_type: "compound" }, "and"],
    ["GET", "/jobs?limit=many", undefined, "query.limit"],
    ["GET", "/jobs?from=yesterday", undefined, "query.from: Expected a time"],
    ["GET", "/jobs/17/events", undefined, "path.jid"],
  ])
    expect(await send(method, path, { json })).toMatchObject({
      status: 400,
      body: { return: expect.stringContaining(problem) },
    });
});

test("a stream is resumed on another server, with no return missed or repeated", async () => {
  const { jid } = await post("/jobs", { ...job("web*", "cmd.run", "echo hi"), batch: { sizes: "1" } });
  const [roster, ...events] = await follow(jid);
  expect(roster).toMatchObject({ type: "roster", minions: ["web1", "web2"] });
  const returnsIn = (some) =>
    some.flatMap(({ runs = [] }) =>
      runs.flatMap(({ minion, result }) => (result ? `${minion} ${result.value}` : [])),
    );
  expect(events.at(-1)).toMatchObject({ type: "closed", outcomes: { web1: "succeeded", web2: "succeeded" } });
  for (const [at, { id }] of events.entries()) {
    const rest = await follow(jid, { server: second.api, headers: { "Last-Event-ID": id } });
    expect(returnsIn([...events.slice(0, at + 1), ...rest])).toEqual(["web1 hi", "web2 hi"]);
    expect(rest.at(-1)).toEqual(id === "closed" ? undefined : events.at(-1));
  }
});

test("a running job is listed, killed and retried; a revoked token ends its stream", async () => {
  const { command, open } = gate(sandbox, "deploy");
  const { jid } = await post("/jobs", job("web1", "cmd.run", command));
  const listed = async () => (await get("/jobs/active")).jobs.find((each) => each.jid === jid);
  await until(async () => (await listed())?.running.length === 1);
  const token = await logIn("ann");
  const stream = await fetch(`${api.url}/v1/jobs/${jid}/events?token=${token}`, {
    headers: { Connection: "close" },
  });
  await post("/logout", undefined, { token });
  expect(await post(`/jobs/${jid}/cancel`)).toMatchObject({ cancelled: true, still_running: ["web1"] });
  expect(eventsIn(await stream.text()).at(-1)).toMatchObject({
    type: "failure",
    text: expect.stringContaining("revoked"),
  });
  expect(await post(`/jobs/${jid}/cancel`, { kill: true })).toMatchObject({ killing: ["web1"] });
  expect((await follow(jid)).at(-1).outcomes).toEqual({ web1: "killed" });
  const retry = (json) =>
    until(async () =>
      (({ status, body }) => status !== 503 && body)(await send("POST", `/jobs/${jid}/retry`, { json })),
    );
  expect(await retry()).toMatchObject({ jid: null, left_out: [{ minions: ["web1"] }] });
  open();
  const again = await retry({ killed: true });
  expect((await follow(again.jid)).at(-1).outcomes).toEqual({ web1: "succeeded" });
});

test("a developer with one rule gets nothing else from any route", async () => {
  const hidden = await run(job("web*", "test.echo", "hunter2"));
  const bodies = {
    "POST /v1/jobs": job("web*", "test.echo"),
    "POST /v1/preview": { target: "*" },
    "POST /v1/check": job("web*", "test.echo"),
    "POST /v1/grains": { minions: ["web1"], names: ["id"] },
  };
  const answers = {};
  for (const name of OWN_ROUTES.filter((each) => ROUTE_RIGHTS[each] === "rules")) {
    const [method, path] = name
      .replace("/v1", "")
      .replace(":jid", hidden)
      .replace(":minion", "web2")
      .split(" ");
    expect((await send(method, path, { token: "wrong", json: bodies[name] })).status, name).toBe(401);
    const { status, text } = await send(method, path, { token: dev, json: bodies[name] });
    expect(text).not.toMatch(/hunter2|web2/);
    if (status !== 403) answers[name] = status;
  }
  expect(answers).toEqual({
    "GET /v1/fleet": 200,
    "GET /v1/functions": 200,
    "GET /v1/highstates": 200,
    "GET /v1/jobs/:jid": 404,
    "GET /v1/jobs/:jid/events": 404,
    "GET /v1/jobs/:jid/minions/:minion": 404,
    "GET /v1/jobs/:jid/minions/:minion/output": 404,
    "GET /v1/jobs/:jid/minions/:minion/return": 404,
    "GET /v1/jobs/:jid/outputs": 404,
    "GET /v1/jobs/:jid/progress": 404,
    "GET /v1/jobs/:jid/reasons": 404,
    "GET /v1/minions/:minion/presence": 404,
    "POST /v1/preview": 200,
  });
  const { jid } = await post("/jobs", job("web1", "test.echo", "mine"), { token: dev });
  expect((await follow(jid, { token: dev })).at(-1).outcomes).toEqual({ web1: "succeeded" });
});

test("minions and keys are listed, and a key is changed by its very id", async () => {
  expect((await get("/minions?target=we?1")).minions).toMatchObject([
    { minion: ODD, connected: false, evidence: expect.stringContaining("offline") },
    { minion: "web1", connected: true },
  ]);
  expect((await get("/minions/web1/grains")).grains.id).toBe("web1");
  const path = `/keys/${encodeURIComponent(ODD)}`;
  expect(await post(`${path}/reject`)).toEqual({ states: ["rejected"] });
  const { keys } = await get("/keys");
  expect(keys.map(({ state }) => state)).toEqual(["rejected", "accepted", "accepted"]);
  expect((await send("POST", `${path}/accept`, { json: { fingerprint: keys[1].fingerprint } })).status).toBe(
    409,
  );
  expect(await post(`${path}/accept`, { fingerprint: keys[0].fingerprint })).toEqual({
    states: ["accepted"],
  });
  expect(await post(`${path}/delete`)).toEqual({ states: [] });
  expect((await send("POST", `${path}/accept`)).status).toBe(404);
  expect((await send("GET", "/minions/web9/grains")).status).toBe(404);
});

test("an idempotency key gives one run, through two servers at once and after a restart", async () => {
  const request = job("web1", "cmd.run", `echo ran >> ${sandbox.path("runs")}`);
  const headers = { "Idempotency-Key": "deploy-7" };
  const answers = await Promise.all(
    [api, second.api, api, second.api].map((server) => post("/jobs", request, { server, headers })),
  );
  const [{ jid }] = answers;
  expect(answers.map((each) => [each.jid, each.repeated]).sort()).toEqual(
    [false, true, true, true].map((each) => [jid, each]),
  );
  await follow(jid);
  await sandbox.kill("master");
  await sandbox.start("master");
  expect(await post("/jobs", request, { server: second.api, headers })).toMatchObject({
    jid,
    repeated: true,
  });
  expect((await send("POST", "/jobs", { json: { ...request, target: "web2" }, headers })).status).toBe(409);
  expect(sandbox.read("runs")).toBe("ran\n");
});
