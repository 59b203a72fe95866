import * as v from "valibot";
import { afterAll, beforeAll, expect, test } from "vitest";
import * as replies from "../../../libs/replies/index.ts";
import { TestApi } from "../../support/api.ts";
import { until } from "../../support/commands.ts";
import { gate } from "../../support/marks.ts";
import type { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;
let api: TestApi;
const tokens = {};

const STATES = `
fine: test.succeed_without_changes
{% if grains['id'] == 'vault' %}
broken: test.fail_without_changes
{% endif %}
{% if pillar.get('more') %}
changing: test.succeed_with_changes
{% endif %}`;

beforeAll(async () => {
  const users = {
    ann: [".*", "@runner", "@wheel"],
    dev: [{ "web*": ["test.echo", "cmd.run", "state.apply"] }],
    watcher: [{ "@runner": ["manage.status"] }],
  };
  ({ sandbox, api } = await TestApi.up({
    fleet: [{ id: "web1", grains: { roles: ["a", "b"], site: { rack: 7 } } }, "web2", "web3", "vault"],
    users,
    master: { nodegroups: { keyed: "I@key:hunter2" } },
    files: {
      "states/top.sls": "base: {'*': [site]}",
      "states/site.sls": STATES,
      "states/orch.sls":
        "ping: {salt.function: [name: test.ping, tgt: web1]}\nlast: test.fail_without_changes",
      "pillar/top.sls": "base: {vault: [key]}",
      "pillar/key.sls": "key: hunter2",
    },
  }));
  for (const name of Object.keys(users)) tokens[name] = await api.logIn(name);
  await sandbox.stop("minion-web3");
  await until(async () => (await get("/fleet")).offline.length === 1);
});
afterAll(() => sandbox?.destroy());

const send = (path, user = "ann", json = undefined) =>
  api.request(json ? "POST" : "GET", `/v1${path}`, { token: tokens[user], json });

async function get(...request) {
  const { status, body, text } = await send(...request);
  expect(status, text).toBe(200);
  return body;
}

const start = async (target, fun, line, more = {}, user = "ann") =>
  (await get("/jobs", user, { target, calls: [{ fun, line }], ...more })).jid;

async function closed(jid) {
  await until(async () => (await get(`/jobs/${jid}/progress`)).closed);
  return jid;
}
const run = async (...job) => closed(await start(...job));
const groupsOf = async (jid) => v.parse(replies.outputsSchema, await get(`/jobs/${jid}/outputs`)).groups;

test("a line of arguments is typed as on the command line, and a check publishes nothing", async () => {
  const jid = await run("web1", "test.arg", `'a b' 1 n=[2,x] "$HOME"`);
  expect((await get(`/jobs/${jid}`)).calls).toEqual([
    { fun: "test.arg", args: ["a b", 1, "$HOME"], kwargs: { n: [2, "x"] } },
  ]);
  const job = { target: "web*", calls: [{ fun: "test.echo", line: "hi" }] };
  await get("/check", "dev", job);
  expect((await send("/check", "dev", { ...job, target: "*" })).status).toBe(403);
  expect(await send("/jobs", "dev", { ...job, calls: [{ fun: "test.echo", line: "it's" }] })).toMatchObject({
    status: 400,
    body: { return: expect.stringContaining("No closing quotation") },
  });
  expect((await get("/jobs?fun=test.echo")).jobs).toEqual([]);
});

test("a rollout has its stages and its streamed output, for those who may see it", async () => {
  const { command, open } = gate(sandbox, "rollout");
  const batch = { sizes: "1,2", max_errors: 2 };
  const jid = await start("*", "cmd.run", `'echo so far; ${command}'`, { batch, stream: true });
  const path = `/jobs/${jid}/minions/vault/output`;
  await until(async () => (await get(path)).text === "so far\n");
  await until(async () => (await get(`/jobs/${jid}/progress`)).counts.running === 1);
  expect(v.parse(replies.progressSchema, await get(`/jobs/${jid}/progress`)).batch).toMatchObject({
    stages: [{ size: 1, counts: { running: 1 } }, { size: 2 }],
    max_errors: 2,
  });
  expect((await send(path, "dev")).status).toBe(404);
  open();
  await closed(jid);
  expect(await get(`/jobs/${jid}/progress`)).toMatchObject({
    roster: [
      { outcome: "not_connected", minions: ["web3"] },
      { outcome: "succeeded", minions: ["vault", "web1", "web2"] },
    ],
    batch: { stages: [{ counts: { succeeded: 1 } }, { counts: { succeeded: 2 } }] },
  });
  const listed = async (filter) => (await get(`/jobs?fun=cmd.run&${filter}`)).jobs.map((job) => job.jid);
  expect(await listed("outcome=failed&outcome=not_connected")).toEqual([jid]);
  expect(await listed("outcome=succeeded")).toEqual([jid]);
  expect(await listed("outcome=failed")).toEqual([]);
});

test("equal returns are one group, whatever their process ids, and unequal ones are not", async () => {
  expect(await groupsOf(await run("*", "cmd.run_all", "'echo same'"))).toEqual([
    { outcome: "not_connected", excerpt: expect.stringContaining("offline since"), minions: ["web3"] },
    { outcome: "succeeded", excerpt: expect.stringContaining("same"), minions: ["vault", "web1", "web2"] },
  ]);
  const groups = await groupsOf(await run("web[12]", "grains.get", "id"));
  expect(groups.map(({ excerpt, minions }) => [excerpt, minions])).toEqual([
    ["web1", ["web1"]],
    ["web2", ["web2"]],
  ]);
});

test("state runs are grouped by what failed or changed, and only a highstate is a host's last", async () => {
  const everywhere = await run("*", "state.apply", "");
  expect((await groupsOf(everywhere)).map(({ excerpt, minions }) => [excerpt, minions])).toEqual([
    ["Failed: broken", ["vault"]],
    [expect.stringContaining("offline"), ["web3"]],
    ["No changes", ["web1", "web2"]],
  ]);
  expect(
    v.parse(replies.shownReturnSchema, await get(`/jobs/${everywhere}/minions/vault/return`)),
  ).toMatchObject({
    states: [
      { id: "broken", outcome: "failed", sls: "site" },
      { id: "fine", outcome: "unchanged" },
    ],
  });
  const dry = await run("web1", "state.apply", "test=True 'pillar={more: 1}'");
  await run("web2", "state.apply", "site");
  const web1 = { minion: "web1", jid: dry, states: 2, would_change: 1 };
  expect(v.parse(replies.highstateListSchema, await get("/highstates")).highstates).toMatchObject([
    { minion: "vault", jid: everywhere, outcome: "failed", failed: 1 },
    web1,
    { minion: "web2", jid: everywhere, outcome: "succeeded" },
  ]);
  // The job that reached the vault is not dev's to see, even on web2.
  expect((await get("/highstates", "dev")).highstates).toMatchObject([web1]);
  expect((await get("/highstates?minion=vault", "dev")).highstates).toEqual([]);
});

test("an orchestration has its steps, and a step's job its cause", async () => {
  await sandbox.run("state.orchestrate", "orch");
  const { jid } = await until(async () => (await get("/jobs?fun=*orch*")).jobs[0]);
  const { steps } = v.parse(replies.progressSchema, await get(`/jobs/${await closed(jid)}/progress`));
  expect(steps).toMatchObject([
    { id: "ping", outcome: "succeeded", jids: [expect.any(String)] },
    { id: "last", outcome: "failed", jids: [] },
  ]);
  expect((await get(`/jobs/${steps[0].jids[0]}/reasons`)).caused_by).toEqual([
    `step ping of orchestration ${jid}`,
  ]);
});

test("a retry's preview counts each host by its latest attempt", async () => {
  const command = `'mkdir ${sandbox.path("once")} 2>&- && exit 3; true'`;
  const jid = await run("web[13]", "cmd.run", command);
  const path = `/jobs/${jid}/retry`;
  // The master refuses while the history lags.
  const counts = async () => (await until(() => get(path))).counts;
  expect(await counts()).toEqual({ failed: 1, not_connected: 1 });
  expect((await send(path, "dev")).status).toBe(403);
  await closed((await until(() => get(path, "ann", { failed: true }))).jid);
  expect(await counts()).toEqual({ succeeded: 1, not_connected: 1 });
});

test("a user learns only of their own minions and functions", async () => {
  const jid = await run("web* and not web2", "test.echo", "hi", { target_type: "compound" }, "dev");
  const minionsIn = async (user) =>
    (await get(`/jobs/${jid}/reasons`, user)).groups.flatMap((each) => each.minions);
  expect(await minionsIn("ann")).toContain("vault");
  expect(await minionsIn("dev")).toEqual(["web1", "web3", "web2"]);
  expect(await get("/fleet", "dev")).toMatchObject({
    connected: ["web1", "web2"],
    offline: [{ minion: "web3" }],
  });
  expect(await get("/fleet?target=vault,nobody&target_type=list", "dev")).toMatchObject({
    connected: [],
    unknown: [],
  });
  expect((await get("/fleet", "watcher")).connected).toContain("vault");
  const keyed = "/fleet?target=keyed&target_type=nodegroup";
  expect([(await get(keyed)).connected, (await get(keyed, "watcher")).connected]).toEqual([["vault"], []]);
  expect((await send("/fleet?target=key:hunter2&target_type=pillar", "dev")).status).toBe(403);
  const { functions } = v.parse(replies.functionListSchema, await get("/functions", "dev"));
  expect(functions.map(({ name, takes_test }) => [name, takes_test])).toEqual([
    ["cmd.run", false],
    ["state.apply", true],
    ["test.echo", false],
  ]);
  expect([await get("/rights", "dev"), await get("/rights", "watcher")]).toEqual([
    { runners: [] },
    { runners: ["manage.status"] },
  ]);
});

test("a host has its presence over time, and its grains", async () => {
  const stopped = { disconnected_at: expect.any(String), reason: expect.stringContaining("stopped") };
  for (const query of ["", "?from=2999-01-01T00:00:00Z"])
    expect((await get(`/minions/web3/presence${query}`, "dev")).stretches.at(-1)).toMatchObject(stopped);
  expect((await get("/minions/web3/presence?to=2001-01-01T00:00:00Z")).stretches).toEqual([]);
  expect((await get("/minions/vault/presence", "watcher")).stretches.at(-1).disconnected_at).toBeNull();
  expect((await send("/minions/vault/presence", "dev")).text).toBe(
    (await send("/minions/none/presence")).text,
  );
  expect(await get("/grains", "ann", { minions: ["web1"], names: ["roles", "site:rack", "none"] })).toEqual({
    minions: [{ minion: "web1", values: ["a, b", "7", null] }],
  });
});
