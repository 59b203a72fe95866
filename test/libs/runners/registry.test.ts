import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { principalOf, runOnMaster } from "../../../libs/protocol/index.ts";
import { fromPlain, toPlain } from "../../../libs/python/index.ts";
import { RUNNERS, runRunner } from "../../../libs/runners/index.ts";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;
let jid: string;

async function run(fun, kwargs = {}, options = {}) {
  const result = await runRunner(RUNNERS.get(fun), { kwargs: fromPlain(kwargs) }, sandbox.client, options);
  return { ...result, value: toPlain(result.value) };
}
const value = async (fun, kwargs) => (await run(fun, kwargs)).value;

async function onMaster(right, fun, kwargs = {}) {
  const reply = await sandbox.client.ask(runOnMaster(right), { fun, args: [], kwargs: fromPlain(kwargs) });
  return { ...reply, value: toPlain(reply.value) };
}

beforeAll(async () => {
  sandbox = await TestSandbox.up({ fleet: ["web1", "web2", "007"] });
  jid = await sandbox.publish("web1", "test.echo", "hi");
  await sandbox.closed(jid);
});
afterAll(() => sandbox?.destroy());

describe("from plain code", () => {
  test("a runner gives its value and its warnings", async () => {
    expect(await value("jobs.lookup_jid", { jid })).toEqual({ web1: "hi" });
    expect(await value("manage.up", { tgt: "web*" })).toEqual(["web1", "web2"]);
    expect(await value("fileserver.envs")).toEqual(["base"]);
    expect(await run("jobs.outcomes", { jid: "1".repeat(20) })).toEqual({
      value: {},
      warnings: [expect.stringContaining("No job has the jid")],
    });
  });

  test("jobs.follow and state.event give values as they come", async () => {
    const updates = [];
    const followed = await run("jobs.follow", { jid }, { onValue: (each) => updates.push(toPlain(each)) });
    expect(followed).toMatchObject({ value: { web1: "succeeded" }, failed: false });
    expect(updates.at(-1)).toEqual({ minion: "web1", outcome: "succeeded", retcode: 0, return: "hi" });

    const stop = new AbortController();
    const events = [];
    await run(
      "state.event",
      { tagmatch: "salt/job/*/ret/web2" },
      {
        signal: stop.signal,
        onListening: () => void sandbox.client.publish({ target: "web2", calls: [{ fun: "test.ping" }] }),
        onValue(each) {
          events.push(toPlain(each));
          stop.abort();
        },
      },
    );
    expect(events).toMatchObject([
      { tag: expect.stringMatching(/ret\/web2$/), data: { id: "web2", return: true } },
    ]);
  });

  test("a principal that lacks a runner's right is refused before any request", async () => {
    const reader = { principal: principalOf("read", "ann") };
    const host = { ask: () => expect.unreachable() };
    const barred = Array.from(RUNNERS).filter(([, { right }]) => right !== "read" && right !== "history");
    for (const [, runner] of barred)
      await expect(runRunner(runner, {}, host, reader)).rejects.toThrow(
        `"ann" lacks the right to ${runner.right}`,
      );
    expect(
      barred
        .map(([fun]) => fun)
        .sort()
        .join(" "),
    ).toBe(
      "cache.pillar event.send jobs.cancel jobs.retry key.accept key.accept_dict key.delete key.delete_dict key.reject " +
        "key.reject_dict pillar.explain pillar.show_pillar reactor.test state.check state.orch state.orch_show_sls " +
        "state.orchestrate state.orchestrate_high state.orchestrate_resume state.orchestrate_show_sls " +
        "state.orchestrate_single state.sls",
    );
  });
});

describe("in the master", () => {
  test("runners that aren't its own ask its routes, and the jobcache", async () => {
    expect((await onMaster("read", "manage.up", { tgt: "web*" })).value).toEqual(["web1", "web2"]);
    expect((await onMaster("read", "jobs.lookup_jid", { jid })).value).toEqual({ web1: "hi" });
    expect(await onMaster("operate", "jobs.retry", { jid })).toMatchObject({ value: {}, failed: true });
    expect((await onMaster("operate", "jobs.cancel", { jid })).warnings).toEqual([
      expect.stringContaining("closed already"),
    ]);
    await expect(onMaster("read", "state.event")).rejects.toThrow("can't run here");
  });

  test("a runner, and each request that it makes, has only the rights that the subject proves", async () => {
    await expect(onMaster("read", "pillar.show_pillar")).rejects.toThrow("lacks the right to operate");
    await expect(onMaster("operate", "key.delete", { match: "*" })).rejects.toThrow(
      "lacks the right to administer",
    );
    await sandbox.stop("minion-007");
    await until(async () => (await value("manage.down")).length === 1);
    await expect(onMaster("operate", "manage.down", { removekeys: true })).rejects.toThrow(
      "lacks the right to administer",
    );
    expect((await onMaster("administer", "key.accept", { match: "007" })).value).toEqual({
      minions: ["007"],
    });
  });
});

describe("key.*", () => {
  test("listings have Salt's shapes", async () => {
    const none = { minions_pre: [], minions_rejected: [], minions_denied: [] };
    expect(await value("key.list_all")).toEqual({
      minions: ["007", "web1", "web2"],
      ...none,
      local: ["master.pub"],
    });
    expect(await value("key.list", { match: "pre" })).toEqual({ minions_pre: [] });
    expect(await value("key.name_match", { match: ["web?", "ghost"] })).toEqual({
      minions: ["web1", "web2"],
    });
    const fingerprint = expect.stringMatching(/^([0-9a-f]{2}:){31}[0-9a-f]{2}$/);
    expect(await value("key.finger", { match: "web1,master.pub" })).toEqual({
      minions: { web1: fingerprint },
      local: { "master.pub": fingerprint },
    });
    await expect(run("key.list", { match: "some" })).rejects.toThrow("'match' must be accepted, unaccepted");
    expect(await sandbox.runJson("key.name_match", "007")).toEqual({ minions: ["007"] });
  });

  test("a change gives the matching ids by their state afterwards", async () => {
    const match = "007";
    expect(await value("key.accept", { match: "ghost", include_denied: true })).toEqual({});
    expect(await value("key.reject", { match })).toEqual({ minions: [match] });
    expect(await value("key.reject", { match, include_accepted: true })).toEqual({
      minions_rejected: [match],
    });
    const fingerprint = (await value("key.finger", { match })).minions_rejected[match];
    await expect(run("key.accept", { match, fingerprint })).rejects.toThrow("Add include_rejected=True");
    expect(
      await value("key.accept_dict", { match: { minions_pre: [match] }, include_rejected: true }),
    ).toEqual({});
    expect(
      await sandbox.runJson("key.accept_dict", "{minions_rejected: ['007']}", "include_rejected=True"),
    ).toEqual({ minions: [match] });
    expect(await value("key.reject_dict", { match: { minions: [match] }, include_accepted: true })).toEqual({
      minions_rejected: [match],
    });
    expect(await value("key.delete_dict", { match: { minions_rejected: [match] } })).toEqual({});
    expect(await value("key.name_match", { match: "*" })).toEqual({ minions: ["web1", "web2"] });
  });
});

test("the history's runners need no master", async () => {
  await sandbox.stop("master");
  expect(await value("jobs.exit_success", { jid })).toEqual({ web1: true });
});
