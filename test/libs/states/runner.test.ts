import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { type Dict, dict } from "../../../libs/python/index.ts";
import { apply, callOn, minionWith } from "./tree.ts";

const state =
  (fun: string) =>
  (id: string, ...args: string[]) =>
    `${id}: {test.${fun}: [${args.join(", ")}]}\n`;
const same = state("succeed_without_changes");
const changed = state("succeed_with_changes");
const broken = state("fail_without_changes");
const sources = same("ok") + changed("new") + broken("bad");

test("a result has Salt's fields", async () => {
  expect(await apply(changed("x", "name: y"))).toMatchObject({
    retcode: 0,
    value: {
      "test_|-x_|-y_|-succeed_with_changes": {
        name: "y",
        changes: { testing: { old: "Unchanged", new: "Something pretended to change" } },
        result: true,
        comment: "Success!",
        __sls__: "a",
        __run_num__: 0,
        start_time: expect.stringMatching(/^\d\d:\d\d:\d\d\.\d{6}$/),
        duration: expect.any(Number),
        __id__: "x",
      },
    },
  });
});

test.for([
  ["require_any: [bad, ok]", true, /Success/],
  ["require_any: [bad]", false, /^One or more requisite failed: a.bad$/],
  ["require: ['test: *o*']", false, /not found/],
  ["require: [test: '[no]??']", true, /Success/],
  ["watch: [ok]", true, /Success/],
  ["watch: [ok, new]", true, /Watch statement fired/],
  ["watch_any: [bad, new]", true, /Watch statement fired/],
  ["watch: [new], unless: 'true'", true, /unless condition is true/],
  ["onchanges_any: [bad, new]", true, /Success/],
  ["onchanges_any: [bad, ok]", false, /requisite failed/],
  ["onchanges: [ok]", true, /none of the onchanges reqs changed/],
  ["onfail: [ok, bad]", true, /Success/],
  ["onfail_any: [ok, new]", true, /onfail req did not change/],
  ["onfail_all: [ok, bad]", true, /onfail req did not change/],
  ["onfail_all: [bad]", true, /Success/],
  ["onchanges: [new], onfail: [ok]", true, /onfail req did not change/],
  ["prereq: [ok]", true, /No changes detected/],
  ["prereq: [ok, new]", true, /Success/],
  ["prereq: [bad]", false, /requisite failed: a.bad/],
  ["onlyif: ['true', 'false']", true, /^onlyif condition is false$/],
  ["onlyif: false", true, /^onlyif condition is false$/],
  ["onlyif: 'true', creates: /", true, /^onlyif condition is true\n\/ exists$/],
  ["creates: [/, /no/such/path]", true, /Success/],
  ["unless: 'test $A = 1', env: [A: 1]", true, /unless condition is true/],
  ["unless: 'test $A = 1', env: [A: 1], cmd_opts_exclude: [env]", true, /Success/],
  ["unless: 'exit 3', success_retcodes: [3]", true, /unless condition is true/],
  ["onlyif: [{fun: test.echo, args: ['']}]", true, /onlyif condition is false/],
  ["onlyif: [{fun: test.arg, a: 0, get_return: 'kwargs:a'}]", true, /onlyif condition is false/],
  ["onlyif: [{fun: test.arg, a: 1, get_return: 'kwargs:a'}]", true, /Success/],
  ["onlyif: [{fun: cmd.run, cmd: 'echo text; false'}]", true, /onlyif condition is false/],
  ["onlyif: [{fun: no.such}]", false, /'no.such' is not available/],
  ["unless: [7]", false, /state 'x' .*a.sls.*'unless' must be a command/],
  ["check_cmd: ['true', 'false']", false, /check_cmd determined the state failed/],
  ["comment: '__slot__:salt:test.arg(one, k=\"a, b\").kwargs.k ~ !'", true, /^a, b!$/],
  ["comment: '__slot__:salt:test.arg([1])'", false, /slot must read/],
  ["parallel: false, reload_modules: true", true, /Success/],
] as const)("{%s}", async ([args, result, comment]) => {
  expect((await apply(same("x", args) + sources)).byId.x).toMatchObject({
    result,
    comment: expect.stringMatching(comment),
  });
});

test.for([
  ["x: nosuch.fun", /^State 'nosuch.fun' was not found in SLS 'a'\n.*state 'x' .*a.sls/],
  ["x: {test: [{name: n}]}", /No function declared .* state 'x' .*a.sls/],
  ["x: constructor.name", /was not found/],
  [same("x", "aggregate: true", "provider: yum"), /argument 'aggregate', 'provider'.*state 'x' .*a.sls/],
  ["x: {test.show_notification: []}", /state 'x' .*a.sls.*missing required argument: 'text'/],
  [same("x", "watch: [file: ghost]"), /not found:\n +watch:\n +file: ghost\n.*state 'x' .*a.sls/],
] as const)("%s fails with its dependants, and the rest run", async ([sls, comment]) => {
  const reply = await apply(`${sls}\n${same("y", "require: [x]")}${same("z")}`);
  expect(reply).toMatchObject({ retcode: 2, summary: "x:false y:false z:true" });
  expect(reply.byId.x?.comment).toMatch(comment);
});

test("a watch doesn't turn a failure into a success", async () => {
  expect((await apply(changed("new") + broken("x", "watch: [new]"))).summary).toBe("new:true+ x:false");
});

test("a prereq may name a state and also what that state requires", async () => {
  const sls = changed("conf", "require: [pkg]") + changed("pkg") + same("stop", "prereq: [conf, pkg]");
  expect((await apply(sls)).summary).toBe("stop:true pkg:true+ conf:true+");
});

test("a listener fires once, and one that can't react or has no source fails", async () => {
  const reply = await apply(
    `${same("x", "listen: [test: new, test: also, test: ghost]") + changed("new") + changed("also")}` +
      "<root>/f: {file.absent: [listen: [new]]}",
  );
  expect(reply.summary).toMatch(/ listener_x:true\+ listener_\S+f:false listen_ghost:false$/);
});

test("an _in form with a bare id that selects nothing gives a warning", async () => {
  const reply = await apply(same("x", "require_in: [ghost]"));
  expect(reply.byId.x).toMatchObject({ result: true, warnings: [expect.stringMatching(/id: ghost/)] });
});

test("failhard in the configuration yields to a state's own, and to test mode", async () => {
  const files = { "a.sls": broken("soft", "failhard: false") + broken("hard") + same("after") };
  const { call } = await minionWith(files, { opts: { failhard: true } });
  expect((await call("state.apply", "a")).summary).toBe("soft:false hard:false");
  expect((await call("state.test", "a")).summary).toBe("soft:false hard:false after:true");
});

test("onfail_stop: False lets a handled failure pass", async () => {
  expect((await apply(broken("x") + same("y", "onfail: [x]", "onfail_stop: false"))).retcode).toBe(0);
  expect((await apply(broken("x") + broken("y", "onfail: [x]", "onfail_stop: false"))).retcode).toBe(2);
});

test("retry repeats until the state succeeds, and only says so in test mode", async () => {
  const command = "echo >> <root>/tries; test $(wc -l < <root>/tries) = 3";
  const { call, root } = await minionWith({
    "a.sls": `x: {cmd.run: [name: '${command}', retry: {attempts: 5, interval: 0}]}`,
  });
  expect((await call("state.test", "a")).byId.x?.comment).toMatch(
    /retried every 0 seconds .* maximum of 5 times/,
  );
  const { x } = (await call("state.apply", "a")).byId;
  expect(x).toMatchObject({
    result: true,
    comment: expect.stringMatching(/^Attempt 1: .*\nAttempt 2: .*"False".*\nCommand/),
  });
  expect(readFileSync(join(root, "tries"), "utf8")).toBe("\n\n\n");
});

test("umask holds for one state", async () => {
  const before = process.umask(0o022);
  const { call, root } = await minionWith({
    "a.sls":
      "touch <root>/a: {cmd.run: [umask: 077]}\n<root>/b: {file.managed: [umask: 027]}\n<root>/c: file.managed",
  });
  await call("state.apply", "a");
  process.umask(before);
  expect(["a", "b", "c"].map((name) => statSync(join(root, name)).mode & 0o777)).toEqual([
    0o600, 0o640, 0o644,
  ]);
});

test.skipIf(process.getuid?.() !== 0)(
  "runas is the default user of a state's commands (needs root)",
  async () => {
    const reply = await apply("x: {module.run: [cmd.run: [id -un, cwd: /], runas: nobody]}");
    expect(reply.byId.x?.changes).toEqual({ "cmd.run": "nobody" });
  },
);

test("a killed job starts no further state, even while it waits to retry", async () => {
  const controller = new AbortController();
  const sls = "touch <root>/tried; false: {cmd.run: [retry: {interval: 3600}]}\ntouch <root>/later: cmd.run";
  const { call, root } = await minionWith({ "a.sls": sls }, { signal: controller.signal });
  const running = call("state.apply", "a");
  await vi.waitUntil(() => existsSync(join(root, "tried")), { timeout: 60_000 });
  controller.abort();
  expect((await running).retcode).toBe(2);
  expect(existsSync(join(root, "later"))).toBe(false);
});

describe("a run's settings", () => {
  test("test mode comes from the configuration, unless the job says otherwise", async () => {
    const { call } = await minionWith({ "a.sls": changed("x-{{ opts.test }}") }, { opts: { test: true } });
    expect((await call("state.apply", "a")).summary).toBe("x-True:null+");
    expect((await call("state.apply", "a", "test=False")).summary).toBe("x-False:true+");
  });

  test("pillar= reaches templates, states and calls, and lasts for one run", async () => {
    const { call } = await minionWith(
      { "a.sls": "{% do pillar.a.update({'b': 0}) %}x: {module.run: [pillar.get: [a]]}" },
      { pillar: { a: { b: 1, c: 2 } } },
    );
    expect((await call("state.apply", "a", "pillar={a: {d: 3}}")).byId.x?.changes).toEqual({
      "pillar.get": { b: 0, c: 2, d: 3 },
    });
    await call("state.apply", "a");
    expect((await call("pillar.get", "a")).value).toEqual({ b: 1, c: 2 });
  });

  test("pillarenv chooses the pillar, reload_pillar fetches it again, and its failure stops the run", async () => {
    const sls = `${same("x", "reload_pillar: true")}y: {module.run: [pillar.get: [seen]]}`;
    const { host } = await minionWith({ "a.sls": sls });
    let fetches = 0;
    const pillar = async (options?: { pillarenv?: string }): Promise<Dict> => {
      if (!options?.pillarenv) throw new Error("p.sls, line 1: bad");
      return dict({ seen: `${options.pillarenv} ${++fetches}` });
    };
    const reply = await callOn({ ...host, pillar }, ["state.apply", "a", "pillarenv=qa"]);
    expect(reply.byId.y?.changes).toEqual({ "pillar.get": "qa 2" });
    expect(await callOn({ ...host, pillar }, ["state.apply", "a"])).toMatchObject({
      retcode: 5,
      value: [expect.stringMatching(/^Pillar failed to render/), "p.sls, line 1: bad"],
    });
  });

  test("each file is asked for once in a run", async () => {
    const managed = "{% from 'm.jinja' import m %}<root>/{{ sls }}: {file.managed: [source: 'salt://f']}";
    const { host } = await minionWith({
      "a.sls": managed,
      "b.sls": managed,
      "m.jinja": "{% set m = 1 %}",
      f: "",
    });
    const locate = vi.spyOn(host.files, "locate");
    expect((await callOn(host, ["state.apply", "a,b"])).retcode).toBe(0);
    expect(locate.mock.calls.map(([, path]) => path)).toEqual(["a.sls", "m.jinja", "b.sls", "f"]);
  });

  test("terse, mock, single, high and the questions", async () => {
    const { call } = await minionWith({ "a.sls": sources });
    expect((await call("state.apply", "a", "terse=True")).summary).toBe("new:true+ bad:false");
    expect((await call("state.apply", "a", "mock=True")).summary).toBe("ok:true new:true bad:true");
    expect((await call("state.single", "test.succeed_with_changes", "x", "test=True")).summary).toBe(
      "x:null+",
    );
    expect(await call("state.single", "no.such", "x")).toMatchObject({
      retcode: 1,
      value: [expect.stringMatching(/no.such/)],
    });
    expect((await call("state.high", "{x: {test: [nop]}}")).summary).toBe("x:true");
    expect((await call("state.sls_id", "ghost", "a")).value).toMatch(/No matches for ID 'ghost'/);
    expect((await call("state.sls_exists", "a")).value).toBe(true);
    expect((await call("state.sls_exists", "b")).value).toBe(false);
    expect((await call("state.id_exists", "ok,ghost", "a")).value).toBe(false);
  });

  test("state.disable refuses a file or a function until state.enable", async () => {
    const { call } = await minionWith({ "a.sls": same("x") });
    await call("state.disable", "a,test.*");
    expect((await call("state.apply", "a")).value).toEqual([expect.stringMatching(/currently disabled/)]);
    await call("state.enable", "a");
    expect((await call("state.list_disabled")).value).toEqual(["test.*"]);
    expect((await call("state.apply", "a")).summary).toBe("x:false");
  });
});

test("in any graph without a cycle, each state runs once, after its requisites, and failure passes down", async () => {
  const { host } = await minionWith({});
  const node = fc.record({
    fails: fc.boolean(),
    order: fc.nat(5),
    needs: fc.array(fc.nat(), { maxLength: 3 }),
  });
  const property = fc.asyncProperty(fc.array(node, { minLength: 1, maxLength: 12 }), async (nodes) => {
    const needs = nodes.map((each, at) => (at === 0 ? [] : each.needs.map((pick) => `s${pick % at}`)));
    const data = nodes.map(({ fails, order }, at) => [
      `s${at}`,
      { test: [fails ? "fail_without_changes" : "nop", { order }, { require: needs[at] }] },
    ]);
    const { states, byId } = await callOn(host, ["state.high", JSON.stringify(Object.fromEntries(data))]);
    expect(states).toHaveLength(nodes.length);
    for (const [at, { fails }] of nodes.entries()) {
      const requisites = (needs[at] ?? []).map((id) => byId[id]);
      for (const requisite of requisites)
        expect(requisite?.__run_num__).toBeLessThan(byId[`s${at}`]?.__run_num__ ?? 0);
      expect(byId[`s${at}`]?.result).toBe(!fails && requisites.every((requisite) => requisite?.result));
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 100 });
});
