import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { get } from "node:https";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { TestApi } from "../../support/api.ts";
import { runCommand } from "../../support/commands.ts";
import type { TestSandbox } from "../../support/sandbox.ts";

const PING = { client: "local", tgt: "web1", fun: "test.ping" };
const GUI = "https://gui.example";

let sandbox: TestSandbox;
let api: TestApi;
let token: string;

beforeAll(async () => {
  ({ sandbox, api } = await TestApi.up({
    fleet: [
      { id: "web1", grains: { role: "web" } },
      { id: "db1", grains: { role: "db" } },
    ],
    users: { ann: [".*", "@runner", "@wheel"], bob: [{ web1: ["cmd.run"] }], eve: ["test.ping"] },
    settings: { static: "gui", cors_origin: GUI, max_request_body_size: 5000 },
    master: { login_attempts: 2, saltgui_theme: "dark", "auth.ldap.bindpw": "hunter2" },
    files: { "gui/a b.txt": "hello", "gui/.hidden": "no" },
  }));
  token = await api.logIn("ann");
});
afterAll(() => sandbox?.destroy());

const post = (json, options = {}) => api.request("POST", "/", { token, json, ...options });
const touch = (file) => ({
  client: "local",
  tgt: "web1",
  fun: "cmd.run",
  arg: [`touch ${sandbox.path(file)}`],
});

describe("Debian's pepper", () => {
  async function pepper(...argv) {
    const login = ["-u", api.url, "-a", "file", "--username", "ann", "--password", "pw"];
    const env = { PATH: "/usr/bin:/bin", HOME: sandbox.dir };
    return JSON.parse((await promisify(execFile)("salt-pepper", [...login, ...argv], { env })).stdout);
  }

  test("targets by grain and by list, and types its keywords", async () => {
    expect(await pepper("-G", "role:db", "test.ping")).toEqual({ return: [{ db1: true }] });
    const {
      return: [{ web1 }],
    } = await pepper("-L", "web1", "test.arg", "7", "n=1");
    expect(web1).toMatchObject({ args: ["7"], kwargs: { n: 1 } });
  });

  test("runs batches, runners and wheels, and goes through /run", async () => {
    const { return: batches } = await pepper("--batch", "1", "*", "test.ping");
    expect(batches).toEqual([{ db1: true }, { web1: true }]);
    expect(await pepper("--client", "runner", "manage.up", "tgt=web*")).toEqual({ return: [["web1"]] });
    const {
      return: [{ data }],
    } = await pepper("--client", "wheel", "key.name_match", "db*");
    expect(data.return).toEqual({ minions: ["db1"] });
    expect(await pepper("--run-uri", "web1", "test.ping")).toEqual({ return: [{ web1: true }] });
  });
});

describe("a request", () => {
  test.for([
    [401, { client: "local", tgt: "db1", fun: "cmd.run", arg: ["true"] }],
    [401, { client: "runner", fun: "manage.up" }],
    [400, { client: "local", tgt: "web1 and", tgt_type: "compound", fun: "cmd.run" }],
    [400, { client: "local_batch", tgt: "web1", fun: "cmd.run", batch: "none" }],
    [400, { client: "local", tgt: "web1", fun: "cmd.run", test: true }],
  ])("runs none of its commands if a later one gets %i: %j", async ([status, second]) => {
    const answer = await post([touch("partial"), second], { token: await api.logIn("bob") });
    expect([answer.status, existsSync(sandbox.path("partial"))]).toEqual([status, false]);
  });

  test.for([
    { client: "runner", fun: "nope.nothing" },
    { client: "runner", fun: "manage.up", nonsense: 1 },
    { client: "runner", fun: "key.list_all" },
  ])("runs none of its commands before a runner that can't run: %j", async (second) => {
    const { status } = await post([touch("partial"), second]);
    expect([status, existsSync(sandbox.path("partial"))]).toEqual([400, false]);
  });

  test("keeps Python's values, in JSON and in YAML", async () => {
    const text =
      '{"client": "local", "tgt": "web1", "fun": "test.arg", "arg": [2.0, 12345678901234567891, "é"]}';
    const json = await post(undefined, { text, headers: { "Content-Type": "application/json" } });
    expect(json.text).toContain('"args": [2.0, 12345678901234567891, "\\u00e9"]');
    const headers = { "Content-Type": "application/x-yaml", Accept: "application/x-yaml" };
    const yaml = await post(undefined, {
      text: "- client: local\r\n  tgt: web1\r\n  fun: test.ping\r\n",
      headers,
    });
    expect(yaml.text).toBe("return:\n- web1: true\n");
  });

  test("is told what was ignored, and who didn't return", async () => {
    const { body, headers } = await post({ ...PING, tgt: "web1,ghost", tgt_type: "list", colour: "red" });
    expect(body).toEqual({ return: [{ web1: true, ghost: false }] });
    expect(headers["x-brine-warning"]).toMatch(/"colour" was ignored.*1 did not return/);
  });

  test("that is too large, or not JSON, is refused with the cause", async () => {
    const large = await post({ ...PING, arg: ["x".repeat(5000)] });
    expect(large.body).toEqual({ status: 413, return: expect.stringContaining("max_request_body_size") });
    const broken = await post(undefined, { text: "{", headers: { "Content-Type": "application/json" } });
    expect(broken.body).toEqual({
      status: 400,
      return: expect.stringContaining("not valid application/json"),
    });
  });
});

describe("a cookie alone", () => {
  const withCookie = (method, path, headers) =>
    api.request(method, path, {
      text: method === "POST" ? JSON.stringify(touch("forged")) : undefined,
      headers: { Cookie: `session_id=${token}`, "Content-Type": "text/plain", ...headers },
    });

  test.for([
    { Origin: "https://other.example" },
    { Origin: "null" },
    { Origin: "http://127.0.0.1:1" },
    { Origin: GUI },
    { Referer: "https://other.example/page" },
    { "Sec-Fetch-Site": "same-site" },
    { "Sec-Fetch-Site": "cross-site", "X-Auth-Token": "" },
  ])("runs nothing for a page that shows %j", async (headers) => {
    for (const [method, path] of [
      ["POST", "/"],
      ["POST", "/minions"],
      ["POST", "/hook/x"],
      ["GET", "/minions"],
    ])
      expect([401, 403]).toContain((await withCookie(method, path, headers)).status);
    expect(existsSync(sandbox.path("forged"))).toBe(false);
  });

  test("starts no job by GET for a browser that hides its page, and serves the API's own pages", async () => {
    const browser = { "User-Agent": "Mozilla/5.0" };
    expect((await withCookie("GET", "/minions", browser)).status).toBe(403);
    expect((await withCookie("POST", "/", { ...browser, Origin: api.url })).status).toBe(200);
    expect(existsSync(sandbox.path("forged"))).toBe(true);
  });
});

test("only a listed origin passes the preflight", async () => {
  const allowedFor = async (Origin) => {
    const { headers } = await api.request("OPTIONS", "/", {
      headers: { Origin, "Access-Control-Request-Method": "POST" },
    });
    return headers["access-control-allow-origin"];
  };
  expect([await allowedFor(GUI), await allowedFor("https://other.example")]).toEqual([GUI, undefined]);
});

test("static files stay under their folder", async () => {
  expect((await api.request("GET", "/static/a%20b.txt")).text).toBe("hello");
  for (const path of ["..%2Fpasswords", "%252e%252e/passwords", ".hidden", "", "a%00"])
    expect((await api.request("GET", `/static/${path}`)).status, path).toBe(404);
});

test("config.values shows what web interfaces read, and nothing else", async () => {
  const { data } = await api.run(token, { client: "wheel", fun: "config.values" });
  expect(data.return).toEqual({ id: "master", timeout: 60, saltgui_theme: "dark" });
  const docs = await api.run(token, { client: "runner", fun: "doc.wheel" });
  expect(Object.keys(docs)).toEqual(expect.arrayContaining(["key.accept", "minions.connected"]));
  expect(docs).not.toHaveProperty(["manage.up"]);
});

test("a runner whose result may hold pillar is not run in the background, which would log it", async () => {
  const { body } = await post({ client: "runner_async", fun: "pillar.show_pillar", minion: "web1" });
  expect(body).toMatchObject({ status: 400, return: expect.stringContaining("may hold pillar") });
});

test("failed logins shut that name out", async () => {
  const attempt = async (password) =>
    (await api.request("POST", "/login", { json: { username: "eve", password, eauth: "file" } })).status;
  expect([await attempt("a"), await attempt("b"), await attempt("pw")]).toEqual([401, 401, 429]);
});

test("a login survives a restart of the API and the master, and holds on a second server until its logout", async () => {
  const session = await api.logIn("ann");
  for (const name of ["api", "master"]) {
    await sandbox.kill(name);
    await sandbox.start(name);
  }
  const second = await TestApi.another(sandbox);
  onTestFinished(second.stop);
  for (const each of [api, second.api]) expect(await each.run(session, PING)).toEqual({ web1: true });
  await second.api.request("POST", "/logout", { token: session });
  expect((await post(PING, { token: session })).body).toMatchObject({ status: 401, code: "unauthenticated" });
});

test("it serves TLS unless told otherwise, and no client that isn't enabled", async () => {
  const { netapi_enable_clients, ...config } = JSON.parse(sandbox.read("master"));
  sandbox.write("master", JSON.stringify({ ...config, rest_cherrypy: { root_prefix: "salt/" } }));
  const { stderr } = await runCommand("brine-api", ["-c", sandbox.dir]);
  expect(stderr).toMatch(/netapi_enable_clients is empty.*has no certificate.*brine-master init/s);
  await sandbox.stop("api");
  await sandbox.dev("up");
  const { api: url } = await sandbox.status();
  expect(url).toMatch(/^https:\/\/127\.0\.0\.1:\d+\/salt$/);
  const options = { ca: sandbox.read("pki/master/api.crt"), headers: { "X-Auth-Token": token } };
  const response = await new Promise((resolve, reject) =>
    get(`${url}/minions`, options, resolve).on("error", reject),
  );
  expect((await response.toArray()).join("")).toContain("The client 'local' is disabled");
});
