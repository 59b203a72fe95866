import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { apply, minionWith } from "./tree.ts";

const nop = (id: string, ...args: string[]) =>
  `${id}: {test.succeed_without_changes: [${args.join(", ")}]}\n`;
const ids = (reply: { states: { __id__: string }[] }) => reply.states.map((state) => state.__id__).join(" ");

describe("a fault stops the run before it starts, and says where it is", () => {
  test.for([
    [
      "a trailing colon",
      "x:\n  test.nop:\n",
      /ID 'x' in SLS 'base:a' \(a.sls\) contains a short declaration/,
    ],
    [
      "two functions of a module",
      "x: {test.nop: [], test.other: []}",
      /'x' .*a.sls.* multiple state declarations/,
    ],
    ["two functions in a list", "x: {test: [nop, other]}", /Too many functions .* state 'x' .*a.sls/],

    ["a number as id", "7: test.nop", /ID '7' .*a.sls.* not formed as a string/],
    ["a body that is text", "x: nop", /ID 'x' .*a.sls.* is not a dictionary/],
    ["a requisite that is no list", nop("x", "require: y"), /require statement of state 'x' .*a.sls.* list/],
    ["a dotted requisite", nop("x", "require: [test.nop: y]"), /invalid requisite type 'test.nop'/],
    ["names that are no list", nop("x", "names: y"), /'names' argument .* state 'x' .*a.sls/],
    [
      "a require_in of nothing",
      nop("x", "require_in: [test: y]"),
      /Cannot extend ID 'y'.*a.sls.*require_in of 'x'/s,
    ],
    ["a missing include", "include: [gone]", /SLS gone in saltenv base is not available.*a.sls/],
    ["an include above the root", "include: [...b]", /goes beyond top level package/],
    ["a malformed exclude", "exclude: [{name: x}]", /Exclude Declaration .*a.sls/],
    ["a state that needs itself", nop("x", "require: [sls: a]"), /recursive requisite.*test: x \(a.sls\)/],
    [
      "a cycle through other kinds",
      nop("x", "onfail: [y]") +
        nop("y", "watch_any: [z]") +
        nop("z") +
        nop("w", "require: [x]", "onchanges_in: [z]"),
      /test: x \(a.sls\) -> test: y \(a.sls\) -> test: z \(a.sls\) -> test: w \(a.sls\) -> test: x/,
    ],
    [
      "a cycle behind a lost requisite",
      nop("x", "require: [y, gone]") + nop("y", "require: [x]"),
      /recursive/,
    ],
    ["two states that prereq each other", nop("x", "prereq: [y]") + nop("y", "prereq: [x]"), /recursive/],
  ] as const)("%s", async ([, sls, message]) => {
    const { call, root } = await minionWith({ "a.sls": sls, "first.sls": "touch <root>/ran: cmd.run" });
    const reply = await call("state.apply", "first,a");
    expect(reply).toMatchObject({ retcode: 1, value: [expect.stringMatching(message)] });
    expect(existsSync(join(root, "ran"))).toBe(false);
  });

  test("every failing file is reported", async () => {
    const { call } = await minionWith({
      "a.sls": "{{ nothing }}",
      "b/init.sls": "\n\nx: [",
      "c.sls": "#!mako",
    });
    expect((await call("state.apply", "a,b,c")).value).toEqual([
      expect.stringMatching(/^Rendering SLS 'base:a' failed: a.sls, line 1: .*nothing/),
      expect.stringMatching(/^Rendering SLS 'base:b' failed: b\/init.sls, line \d/),
      expect.stringMatching(/renderer 'mako' is not supported/),
    ]);
  });
});

test.for([
  "x: {cmd.run: [name {{ pillar.key }}]}",
  "x: {cmd.run: [{name: 'true'}, {provider: {{ pillar.key }} }]}",
  "x: {test.nop: [{umask: {{ pillar.key }} }]}",
  "x: {test.nop: [{retry: {tries: {{ pillar.key }} }}]}",
  "x: {test.nop: [{unless: [{fun: test.ping, token: {{ pillar.key }} }]}]}",
  "x: {module.run: [{name: test.ping}, {token: {{ pillar.key }} }]}",
  "{{ salt['grains.get']('os', token=pillar.key) }}",
  "{{ salt['test.ping'](token=pillar.key) }}",
  "x: [{{ pillar.key }}",
])("no pillar value shows in the failure of %s", async (sls) => {
  const { call } = await minionWith({ "a.sls": sls }, { pillar: { key: "hunter2" } });
  const reply = await call("state.apply", "a");
  expect(reply.retcode).not.toBe(0);
  expect(JSON.stringify(reply.value)).not.toContain("hunter2");
});

test("short forms, and a module without a dot goes first", async () => {
  const reply = await apply("a: test.nop\nb:\n  module.wait: []\n  test: [nop]\n");
  expect(reply.states.map(({ key }) => key)).toEqual([
    "test_|-a_|-a_|-nop",
    "test_|-b_|-b_|-nop",
    "module_|-b_|-b_|-wait",
  ]);
});

test("includes may be globs, circular, relative and of another environment", async () => {
  const { call } = await minionWith(
    {
      "app/init.sls": `include: [.parts.*, {dev: extra}]\n${nop("app")}`,
      "app/parts/b.sls": `include: [app, ..lib]\n${nop("b")}`,
      "app/parts/a.sls": nop("a"),
      "app/lib.sls": nop("lib"),
    },
    { envs: { dev: { "extra.sls": nop("extra-{{ saltenv }}") } } },
  );
  expect(ids(await call("state.apply", "app"))).toBe("a lib b extra-dev app");
});

test("extend adds to requisites, replaces the rest, and finds a state by name", async () => {
  const { call } = await minionWith({
    "a.sls": "include: [b]\nextend: {named: {test.fail_without_changes: [comment: new, require: [z]]}}",
    "b.sls": nop("x", "name: named", "comment: old", "require: [y]") + nop("y") + nop("z"),
  });
  const reply = await call("state.apply", "a");
  expect(reply.summary).toBe("y:true z:true x:false");
  expect(reply.byId.x?.comment).toBe("new");
});

test("an excluded state takes its _in forms along, and may be their target", async () => {
  const sls = nop("x", "require_in: [test: y]") + nop("y", "watch_in: [test: z]") + nop("z");
  expect((await apply(sls, "exclude=[{id: x}, {id: z}]")).summary).toBe("y:true");
  expect((await apply(sls, "exclude=a*")).states).toEqual([]);
});

test("use and use_in lend arguments, but neither requisites nor what was lent", async () => {
  const { byId, summary } = await apply(
    nop("early", "use: [test: lender]") +
      nop("second", "use: [test: early]") +
      nop("own", "comment: mine", "use: [test: lender]") +
      nop("given") +
      nop("lender", "comment: lent", "use_in: [test: given]", "require: [gone]"),
  );
  expect(summary).toBe("early:true second:true own:true given:true lender:false");
  expect(["early", "second", "own", "given"].map((id) => byId[id]?.comment)).toEqual([
    "lent",
    "Success!",
    "mine",
    "lent",
  ]);
});

test("a negative order counts back from last, and without auto order names decide", async () => {
  const sls = nop("z", "order: last") + nop("y", "order: -1") + nop("c") + nop("b") + nop("x", "order: 1.5");
  expect(ids(await apply(sls))).toBe("x c b y z");
  const { call } = await minionWith({ "a.sls": sls }, { opts: { state_auto_order: false } });
  expect(ids(await call("state.apply", "a"))).toBe("b c x y z");
});

describe("top files", () => {
  const files = {
    "top.sls": "base: {'*': [a]}\ndev: {'web*': [from_base]}\nqa: {'*': [q]}",
    "a.sls": nop("a"),
  };
  const envs = { dev: { "top.sls": "dev: {'web*': [from_dev]}\nbase: {'*': [b]}" }, qa: {} };
  const showTop = async (opts: Record<string, unknown>, ...words: string[]) =>
    (await (await minionWith(files, { envs, opts })).call("state.show_top", ...words)).value;

  test.for([
    [{}, { base: ["a"], dev: ["from_base"], qa: ["q"] }],
    [{ top_file_merging_strategy: "same" }, { base: ["a"], dev: ["from_dev"], qa: ["q"] }],
    [
      { top_file_merging_strategy: "merge_all" },
      { base: ["a", "b"], dev: ["from_base", "from_dev"], qa: ["q"] },
    ],
    [{ state_top_saltenv: "dev" }, { dev: ["from_dev"] }],
    [{ env_order: ["dev"] }, { dev: ["from_dev"] }],
    [{ saltenv: "base" }, { base: ["a"] }],
  ] as const)("with %j", async ([opts, expected]) => {
    expect(await showTop(opts)).toEqual(expected);
  });

  test("saltenv= reads only that environment's, unless it is locked", async () => {
    expect(await showTop({}, "saltenv=dev")).toEqual({ dev: ["from_dev"] });
    expect(await showTop({ lock_saltenv: true, saltenv: "base" }, "saltenv=dev")).toMatch(/lock_saltenv/);
  });

  test("includes, matchers, a whitelist and another top file", async () => {
    const { call } = await minionWith(
      {
        "top.sls": "include: [more]\nbase: {'role:db': [match: grain, a], 'G@role:db and (': [c]}",
        "more.sls": "base: {group: [match: nodegroup, b]}",
        "other.sls": "base: {'{{ grains.id }}': [c]}",
        ...Object.fromEntries(["a", "b", "c"].map((name) => [`${name}.sls`, nop(name)])),
      },
      { grains: { role: "db" }, opts: { nodegroups: { group: "L@web01" } } },
    );
    const reply = await call("state.highstate");
    expect(ids(reply)).toBe("a b");
    expect(reply.byId.a?.warnings).toEqual([expect.stringMatching(/top.sls: the target .* matches nobody/)]);
    expect(ids(await call("state.highstate", "whitelist=b"))).toBe("b");
    expect(ids(await call("state.top", "other.sls"))).toBe("c");
    expect((await call("state.show_states")).value).toEqual(["a", "b"]);
  });

  test("one that fails to render stops the run", async () => {
    const { call } = await minionWith({ "top.sls": "base: {{ oops }}" });
    expect(await call("state.apply")).toMatchObject({
      retcode: 1,
      value: [expect.stringMatching(/top.sls, line 1/)],
    });
  });
});

test("show_sls gives the states as rendered, and show_low_sls as compiled", async () => {
  const { call } = await minionWith({
    "a.sls": nop("x", "names: [p, q]") + nop("y", "require_in: [test: x]"),
  });
  const origin = { __sls__: "a", __env__: "base" };
  const fun = "succeed_without_changes";
  expect((await call("state.show_sls", "a")).value).toEqual({
    x: { test: [{ names: ["p", "q"] }, fun, { order: 10000 }], ...origin },
    y: { test: [{ require_in: [{ test: "x" }] }, fun, { order: 10001 }], ...origin },
  });
  const common = { state: "test", fun, ...origin };
  expect((await call("state.show_low_sls", "a")).value).toEqual([
    { ...common, __id__: "x", name: "p", order: 10000.0001, require: [{ test: "y" }] },
    { ...common, __id__: "x", name: "q", order: 10000.0002, require: [{ test: "y" }] },
    { ...common, __id__: "y", name: "y", order: 10001, require_in: [{ test: "x" }] },
  ]);
});

test.for(["require", "prereq"])("a chain of 10,000 by %s overflows nothing", async (kind) => {
  const links = Array.from(
    { length: 10_000 },
    (_, at) => `s${at}: {test.succeed_with_changes: [${kind}: [s${at + 1}]]}\n`,
  );
  const reply = await apply(`${links.join("")}s10000: test.succeed_with_changes`);
  expect(reply.retcode).toBe(0);
  expect(reply.states).toHaveLength(10_001);
  expect(reply.states[0]?.__id__).toBe(kind === "require" ? "s10000" : "s0");
});

test("a cycle of 10,000 is reported briefly", async () => {
  const links = Array.from({ length: 10_000 }, (_, at) => nop(`s${at}`, `require: [s${(at + 1) % 10_000}]`));
  expect((await apply(links.join(""))).value).toEqual([
    expect.stringMatching(/^.{0,900}9980 more -> test: s0/),
  ]);
});
