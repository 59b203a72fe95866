import { afterAll, beforeAll, expect, test } from "vitest";
import { readMessage } from "../../../libs/bus/index.ts";
import { logOut, readLogin } from "../../../libs/client/index.ts";
import { listTokens, subjectOf } from "../../../libs/protocol/index.ts";
import { overhear, plainClient } from "../../support/bus.ts";
import { runCommand, until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { Clients, codeOf, publish, runJob } from "./support.ts";

const PASSWORD = "correct-horse";
const MASTER = {
  login_attempts: 3,
  login_lockout_seconds: 3600,
  publisher_acl: { ci: ["test.ping"], dev: ["test.echo"] },
  external_auth: { file: { "^filename": "passwords", ann: ["test.ping"], "ops%": ["test.echo"] } },
};

let sandbox: TestSandbox;
let clients: Clients;

beforeAll(async () => {
  const passwords = `ann:${PASSWORD}:ops\nbob:${PASSWORD}\n`;
  sandbox = await TestSandbox.up({
    fleet: ["web1"],
    master: MASTER,
    files: { passwords },
    args: ["--standby"],
  });
  clients = new Clients(sandbox);
});
afterAll(async () => {
  await clients?.close();
  await sandbox?.destroy();
});

const logIn = (more = {}) =>
  clients.api.logIn({ eauth: "file", username: "ann", password: PASSWORD, ...more });
const ping = (token) => codeOf(publish(clients.api.as(token), "web1", "test.ping"));
const configure = (changes) => sandbox.write("master", JSON.stringify({ ...MASTER, ...changes }));

test("a login gives the user's and their groups' rules, until they log out", async () => {
  const { token, issuedAt, expiresAt, ...login } = await logIn({ lifeSeconds: 1e6 });
  expect(login).toMatchObject({
    user: "ann",
    via: "file",
    groups: ["ops"],
    perms: ["test.ping", "test.echo"],
  });
  expect(expiresAt - issuedAt).toBe(43_200_000);
  const ann = clients.api.as(token);
  const { jid, returns } = await runJob(ann, "web1", "test.echo", "hi");
  expect(returns).toEqual({ web1: "hi" });
  expect(await until(async () => (await sandbox.client.lookUp(jid)).job)).toMatchObject({
    user: "ann",
    via: "file",
  });
  await ann.ask(logOut, {});
  await ann.close();
  expect(await ping(token)).toBe("unauthenticated");
});

test("a token that has expired, or that the log shows of one, is worth nothing", async () => {
  const { token } = await logIn({ lifeSeconds: 0.2 });
  await until(async () => (await codeOf(clients.api.as(token).ask(readLogin, {}))) === "unauthenticated");
  const { id } = await logIn();
  for (const guess of ["", id]) expect(await ping(guess)).toBe("unauthenticated");
});

test("a wrong name, password or backend gets the same answer", async () => {
  const wrong = [
    { username: "nobody" },
    { password: "x" },
    { password: "" },
    { eauth: "pam" },
    { username: "*" },
  ];
  for (const each of wrong)
    await expect(logIn({ ...each, source: "192.0.2.1" })).rejects.toMatchObject({
      code: "unauthenticated",
      message: "The name, the password or the eauth backend is wrong.",
    });
});

test("guesses are cut off, even when made at once, and other addresses may still log in", async () => {
  const from = (source, password) => codeOf(logIn({ username: "bob", source, password }));
  const codes = await Promise.all(Array.from({ length: 8 }, (_, at) => from("192.0.2.2", `guess${at}`)));
  expect(codes.filter((code) => code === "throttled")).toHaveLength(5);
  expect(await from("192.0.2.2", PASSWORD)).toBe("throttled");
  expect(await from("192.0.2.3", PASSWORD)).toBe("done");
});

test("an admin issues, lists and revokes a token", async () => {
  const issued = await sandbox.key("--issue-token", "ci", "--expires", "2h");
  const token = issued.stdout.trim();
  expect(await ping(token)).toBe("done");
  expect(await codeOf(publish(clients.api.as(token), "web1", "test.echo", "x"))).toBe("denied");
  const listed = JSON.parse((await sandbox.key("--list-tokens", "--out=json")).stdout);
  const [id, entry] = Object.entries(listed).find(([, { user }]) => user === "ci");
  expect(Date.parse(entry.expires) - Date.parse(entry.issued)).toBe(7_200_000);
  expect(issued.stderr).toContain(id);
  expect((await sandbox.key("--revoke-token", id)).code).toBe(0);
  expect(await ping(token)).toBe("unauthenticated");
  expect((await sandbox.key("--revoke-token", "ci")).stderr).toContain("No token in force");
  expect((await sandbox.key("--issue-token", "typo")).stderr).toContain(
    'publisher_acl grants "typo" nothing',
  );
  expect((await sandbox.key("--issue-token", "ci", "--expires", "soon")).code).toBe(64);
});

test("no password or token reaches an operator who listens to everything, or a service's log", async () => {
  const listener = await plainClient(sandbox, "operator.creds");
  const heard = await overhear(listener, ">");
  const session = (await logIn()).token;
  const { token, id } = JSON.parse(
    (await sandbox.key("--issue-token", "ann", "--eauth", "file", "--out=json")).stdout,
  );
  await expect(sandbox.client.logIn({ eauth: "file", username: "ann", password: PASSWORD })).rejects.toThrow(
    "lacks the right",
  );
  expect(() => sandbox.client.as(token)).toThrow("lacks the right");
  for (const each of [session, token]) await runJob(clients.api.as(each), "web1", "test.ping");
  await listener.flush();
  await listener.close();
  expect(heard.map(({ subject }) => subject)).toContain(`brine.v1.log.fact.token.${id}`);
  const everything = [
    ...heard.map((message) => message.string()),
    sandbox.read("log/master.log"),
    sandbox.read("log/master-2.log"),
  ].join();
  for (const secret of [PASSWORD, session, token]) expect(everything).not.toContain(secret);
});

test("an edit of the rules holds at once, and a broken one closes everything and stops a start", async () => {
  const { token } = await logIn();
  const withRules = (ann) => configure({ external_auth: { file: { "^filename": "passwords", ann } } });
  withRules(["test.version"]);
  expect(await ping(token)).toBe("denied");
  withRules(["test.ping", "test.(oops"]);
  await expect(publish(clients.api.as(token), "web1", "test.ping")).rejects.toThrow(
    /can't be read.*tells an admin why/,
  );
  await expect(publish(sandbox.client, "web1", "test.ping")).rejects.toThrow(
    "external_auth (file) of ann, rule 2",
  );
  const started = await runCommand("brine-master", ["-c", sandbox.dir]);
  expect(started.code).toBe(1);
  expect(started.stdout + started.stderr).toContain('"test.(oops" is not a regular expression');
  configure({});
  expect(await ping(token)).toBe("done");
});

test("making an operator restricted skips what their jobs have not yet sent", async () => {
  await clients.issue("dev", "operator");
  await sandbox.stop("minion-web1");
  await until(async () => (await sandbox.runJson("manage.down")).length === 1);
  const { job } = await clients
    .with("dev.creds")
    .publish({ target: "web1", calls: [{ fun: "test.ping" }], queueSeconds: 600 });
  await clients.issue("dev", "restricted");
  expect((await sandbox.client.follow(job)).runs.get("web1").outcome).toBe("skipped");
});

test("sessions and revocations outlast a trim, a change of master and a restart; what has expired is trimmed", async () => {
  const [kept, dropped] = [await logIn(), await logIn()];
  await clients.api.as(dropped.token).ask(logOut, {});
  const brief = await logIn({ lifeSeconds: 0.2 });
  configure({ event_log_seconds: 1 });
  const bus = await plainClient(sandbox, "operator.creds");
  await until(async () => {
    // The log's last event is never trimmed.
    await ping(kept.token);
    return !(await readMessage(bus, { last_by_subj: subjectOf("token", brief.id) }));
  });
  await bus.close();
  configure({});
  const before = await sandbox.client.ask(listTokens, {});
  const leader = sandbox.read("log/master-2.log").includes("Leading") ? "master-2" : "master";
  async function expectTheSame() {
    expect(await until(() => sandbox.client.ask(listTokens, {}))).toEqual(before);
    expect(await ping(kept.token)).toBe("done");
    expect(await ping(dropped.token)).toBe("unauthenticated");
  }
  await sandbox.stop(leader);
  await expectTheSame();
  await sandbox.stop(leader === "master" ? "master-2" : "master");
  await sandbox.start(leader);
  await expectTheSame();
});
