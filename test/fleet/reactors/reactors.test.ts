import { existsSync, rmSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { sendEvent } from "../../../libs/protocol/index.ts";
import { dict, globMatches } from "../../../libs/python/index.ts";
import conformance from "../../conformance/reactor.json" with { type: "json" };
import { TestApi } from "../../support/api.ts";
import { until } from "../../support/commands.ts";
import type { TestSandbox } from "../../support/sandbox.ts";

/** Brine resumes an orchestration, and has no reactor on minions. The beacons go on sending, so they come last. */
const cases = conformance.cases
  .filter(({ name }) => name !== "caller-on-a-minion")
  .map((each) => ({ ...each, ...each.instead }))
  .map((each) => (each.name.startsWith("master-restarts") ? { ...each, effects: [["one", "two"]] } : each))
  .toSorted((a, b) => Number(a.name === "beacons") - Number(b.name === "beacons"));

const OWN_FILES = {
  "states/echo.sls":
    "say:\n  local.test.echo:\n    - tgt: {{ data.get('tgt', 'db01') }}\n    - arg: [{{ tag }}]\n",
  "states/relay.sls": "pass on:\n  local.event.send:\n    - tgt: db01\n    - arg: [own/echo/relayed]\n",
  "states/loop.sls": "again:\n  runner.event.send:\n    - args:\n      - tag: own/loop\n",
  "states/returned.sls": `{% if data.fun == 'test.echo' and data.return == 'hand over' %}
tell:
  runner.event.send:
    - tag: own/returned
    - data: {{ {'from': data.id, 'up': salt.saltutil.runner('manage.present') | length} | json }}
{% endif %}`,
  "states/secret.sls":
    "hand on:\n  local.test.echo:\n    - tgt: web02\n    - args: [text: {{ data.data.pillar.password }}]\n",
  "pillar/db.sls": "password: hush-hush-4711\n",
  "plain/a.sls": "unknown: runner.no.such\n",
};
const OWN_REACTORS = [
  { "own/echo/*": "salt://echo.sls", "own/secret": "salt://secret.sls" },
  {
    "own/relay": ["salt://relay.sls"],
    "own/loop": ["salt://loop.sls"],
    "own/plain": ["{ROOT}/plain/a*.sls"],
  },
  { "salt/job/*/ret/web01": ["salt://returned.sls"] },
];
const reactors = [...cases.flatMap(({ reactor }) => reactor), ...OWN_REACTORS];

let sandbox: TestSandbox;
let api: TestApi;
const listening = new AbortController();
/** Of the events that minions and hooks sent: the tag of each, and the tag and the file of each decision. */
const heard = { tags: [], decided: [], jids: [] };
const placed = (text: string): string => text.replaceAll("{ROOT}", sandbox.dir);
const send = (tag, data = {}) => sandbox.client.ask(sendEvent, { tag, data: dict(data) });

beforeAll(async () => {
  const fleet = conformance.fleet.map((minion) =>
    minion.config?.beacons ? minion : { ...minion, config: {} },
  );
  const master = { nodegroups: conformance.master.nodegroups, reactor_max_depth: 3 };
  ({ sandbox, api } = await TestApi.up({ fleet, master, settings: { webhook_disable_auth: true } }));
  const files = Object.assign({}, conformance.files, OWN_FILES, ...cases.map(({ files }) => files));
  for (const [path, text] of Object.entries(files)) sandbox.write(path, placed(text));
  await send("own/echo/past");
  const started = "select from brine.events where tag = 'salt/minion/web02/start'";
  await until(async () => (await sandbox.sql(started)).length > 0, "web02's first start");
  sandbox.write("master.d/reactor.conf", placed(JSON.stringify({ reactor: reactors })));
  expect(await sandbox.runJson("reactor.list")).toContainEqual({ "own/echo/*": ["salt://echo.sls"] });
  await sandbox.client.listenToEvents(listening.signal, ({ event }) => {
    if (event.tag) heard.tags.push(event.tag);
    for (const { trigger, reactions } of event.decisions ?? []) {
      heard.decided.push(`${trigger.tag} ${trigger.file}`);
      heard.jids.push(...reactions.map(({ jid }) => jid));
    }
  });
});
afterAll(() => {
  listening.abort();
  return sandbox?.destroy();
});

const count = (items, item) => items.filter((each) => each === item).length;

/** Waits until these reactors have answered each event that was heard, and all that they began has ended. */
async function settled(entries): Promise<void> {
  const isAnswered = (tag) =>
    entries
      .flatMap((entry) => Object.entries(entry))
      .flatMap(([pattern, files]) => (globMatches(pattern, tag) ? files : []))
      .every((file) => count(heard.decided, `${tag} ${file}`) >= count(heard.tags, tag));
  await until(() => heard.tags.every(isAnswered), "a decision on each event");
  const ended = `select from brine.reactions as reaction left join brine.job_totals using (jid)
    where id = any ($1) and ended_at is not null and (reaction.jid is null or closed_at is not null)`;
  const jids = [...heard.jids];
  await until(async () => (await sandbox.sql(ended, [jids])).length === jids.length, "the reactions to end");
}

async function perform([command, ...given]): Promise<unknown> {
  if (command === "http") return api.request("POST", given[0].path, given[0]);
  // The one pause in a trigger is for an event to be sent.
  if (command === "sleep") return until(() => heard.tags.includes("while/down"), "the event");
  const words = given.map(placed);
  if (command === "salt") return sandbox.brine(...words);
  if (command === "salt-key") return sandbox.key(...words);
  if (command === "touch") return sandbox.write(words[0].slice(sandbox.dir.length + 1), "");
  return command === "wait" ? until(() => existsSync(words[0])) : sandbox[command](words[0]);
}

const reactionsTo = (tag, atLeast) =>
  until(async () => {
    const rows = await sandbox.sql("select * from brine.reactions where tag = $1 order by id", [tag]);
    return rows.length >= atLeast && rows.every(({ ended_at }) => ended_at) && rows;
  }, `the reactions to ${tag}`);

describe("beyond Salt's cases", { timeout: 240_000 }, () => {
  test("jobs.explain gives the chain, and a new reactor leaves the past alone", async () => {
    await send("own/relay");
    const [[first], [second]] = [await reactionsTo("own/relay", 1), await reactionsTo("own/echo/relayed", 1)];
    expect((await sandbox.runJson("jobs.explain", second.jid)).caused_by).toEqual([
      expect.stringMatching(`^say in salt://echo.sls, reacting to the event own/echo/relayed .*${first.jid}`),
      expect.stringMatching("^pass on in salt://relay.sls, reacting to the event own/relay "),
    ]);
    const joined = "select source, minion, jid, data from brine.events where event_id = $1";
    expect(await sandbox.sql(joined, [second.event_id])).toEqual([
      { source: "minion", minion: "db01", jid: first.jid, data: {} },
    ]);
    expect(await reactionsTo("own/echo/past", 0)).toEqual([]);
  });

  test("a loop is stopped, and the history says so", async () => {
    await send("own/loop");
    await reactionsTo("own/loop", 4);
    const history = await sandbox.runJson("reactor.history", "tag=own/l*");
    expect(history.map(({ outcome }) => outcome)).toEqual(["succeeded", "succeeded", "succeeded", "stopped"]);
    expect(history[3]).toMatchObject({
      detail: expect.stringMatching(/reactor_max_depth.*salt:\/\/loop.sls/),
    });
  });

  test("an action that can't be carried out is on record", async () => {
    await Promise.all([send("own/echo/nobody", { tgt: "no such: minion" }), send("own/plain")]);
    expect(await reactionsTo("own/echo/nobody", 1)).toMatchObject([
      { outcome: "no_minions", target: "no such: minion", jid: null },
    ]);
    expect(await reactionsTo("own/plain", 1)).toMatchObject([
      { outcome: "failed", fun: "runner.no.such", detail: expect.stringContaining("no.such") },
    ]);
  });

  test("a template gets a job's return, and may ask the master", async () => {
    await sandbox.brine("web01", "test.echo", "hand over");
    const told = "select source, data from brine.events where tag = 'own/returned'";
    expect(await until(async () => (await sandbox.sql(told))[0])).toEqual({
      source: "runner",
      data: { from: "web01", up: 3 },
    });
  });

  test("a secret in an event reaches the reaction's minion, and not the history", async () => {
    await sandbox.brine("db01", "event.send", "own/secret", "with_pillar=[password]");
    const [{ jid }] = await reactionsTo("own/secret", 1);
    await sandbox.closed(jid);
    expect(await sandbox.runJson("jobs.lookup_jid", jid)).toEqual({ web02: "hush-hush-4711" });
    const stored = await sandbox.sql(
      "select calls from brine.job_arguments union all select data from brine.events",
    );
    expect(JSON.stringify(stored)).not.toContain("hush-hush");
  });

  test("reactor.test shows the actions and the faults", async () => {
    const { code, stdout } = await sandbox.run(
      "--out=json",
      "reactor.test",
      "half/broken",
      "{}",
      "minion=web01",
    );
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      "salt://reactor/broken.sls": [{ error: expect.stringContaining("reactor/broken.sls, line 5") }],
      "salt://reactor/absent.sls": [{ error: expect.stringContaining("no such file") }],
      "salt://reactor/good.sls": [{ id: "good", fun: "local.cmd.run", tgt: "db01" }],
    });
  });
});

/** What is on record for those whose trace can't show it. */
const RECORDS = {
  "template-fails-beside-a-good-one": ["half/broken", ["failed", "failed", "published"]],
  "data-becomes-yaml": ["raw/data", ["published"]],
  "minion-forges-a-webhook-tag": ["salt/netapi/hook/forged", []],
};

test.for(cases)("$name", { timeout: 240_000 }, async ({ name, reactor, trigger, effects, ...more }) => {
  const { before = [], repeats } = more;
  const trace = () => {
    const lines = sandbox.read("trace").split("\n").filter(Boolean).sort();
    return repeats ? [...new Set(lines)] : lines;
  };
  for (const step of before) await perform(step);
  rmSync(sandbox.path("trace"), { force: true });
  for (const step of trigger) await perform(step);
  await until(() => trace().length >= effects.flat().length, "the effects");
  const [tag, outcomes] = RECORDS[name] ?? [];
  if (tag)
    expect((await reactionsTo(tag, outcomes.length)).map(({ outcome }) => outcome).sort()).toEqual(outcomes);
  if (tag) expect(heard.tags.includes(tag)).toBe(outcomes.length > 0);
  await settled(reactor);
  expect(trace()).toEqual(effects.flat().sort());
});
