import { afterAll, beforeAll, expect, test } from "vitest";
import conformance from "../../conformance/acl.json" with { type: "json" };
import { TestApi } from "../../support/api.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { Clients, codeOf, runJob, runOn } from "./support.ts";

const { fleet, files, master } = conformance;
const cases = conformance.cases.map((each) => ({ ...each, ...each.instead }));
const inForm = (form) => cases.filter((each) => each.form === form);
const merged = (some) => Object.assign({}, ...some.map(({ acl }) => acl));
const logins = [...inForm("external_auth"), ...cases.filter((each) => each.same_through_api)];

let sandbox: TestSandbox;
let clients: Clients;
let api: TestApi;
const credentials = {};

beforeAll(async () => {
  const passwords = logins.map(({ user, groups }) => `${user}:pw:${groups.join(",")}\n`).join("");
  sandbox = await TestSandbox.up({
    fleet,
    files: { ...files, passwords },
    master: {
      timeout: 60,
      rest_cherrypy: { disable_ssl: true },
      netapi_enable_clients: master.netapi_enable_clients,
      nodegroups: master.nodegroups,
      publisher_acl_blacklist: master.publisher_acl_blacklist,
      publisher_acl: merged(inForm("publisher_acl")),
      external_auth: { file: { "^filename": "passwords", ...merged(logins) } },
    },
  });
  clients = new Clients(sandbox);
  api = await TestApi.of(sandbox);
  for (const { user } of inForm("publisher_acl"))
    credentials[user] ??= user === "root" ? [] : await clients.issue(user);
});
afterAll(async () => {
  await clients?.close();
  await sandbox?.destroy();
});

async function perform(steps = []) {
  for (const [command, ...words] of steps)
    if (command === "salt") await runJob(sandbox.client, ...words.filter((word) => word !== "wait=True"));
}

test.for(logins)("a login: $name", async ({ user, client, target, tgt_type, fun, args, kwargs, ...rest }) => {
  await perform(rest.before);
  const session = await clients.logIn(user);
  const calls = Array.isArray(fun)
    ? fun.map((each, at) => ({ fun: each, args: args[at] }))
    : [{ fun, args, kwargs }];
  const work =
    client === "local"
      ? session.publish({ target: { type: tgt_type, expr: target }, calls })
      : runOn(session, fun, kwargs, args);
  const code = await codeOf(work);
  await perform(rest.after);
  expect(code).toBe(rest.allowed ? "done" : "denied");
});

test.for(logins)("the API: $name", async ({ user, client, target, tgt_type, fun, args, kwargs, ...rest }) => {
  await perform(rest.before);
  const json = [{ client, tgt: target, tgt_type, fun, arg: args, kwarg: kwargs }];
  const { status } = await api.request("POST", "/", { token: await api.logIn(user), json });
  await perform(rest.after);
  expect(status).toBe(rest.allowed ? 200 : 401);
});

test.for(inForm("publisher_acl"))("the command: $name", async ({ user, target, fun, args, allowed }) => {
  const words = Array.isArray(fun)
    ? [fun.join(","), ...args.flatMap((each) => [",", ...each]).slice(1)]
    : [fun, ...args];
  const { code, stderr } = await sandbox.brine(
    ...credentials[user],
    "-t",
    "60",
    target,
    ...words.map(String),
  );
  expect({ code, stderr }).toEqual(
    allowed
      ? { code: 0, stderr: "" }
      : { code: 1, stderr: expect.stringMatching(/may not run|publisher_acl_blacklist/) },
  );
});

test("the master says which rules grant nothing", () => {
  for (const user of ["u04", "u15", "u21"])
    expect(sandbox.read("log/master.log")).toContain(
      `external_auth (file) of ${user}, rule 1 grants nothing`,
    );
});
