import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { dict, toPlain } from "../../../libs/python/index.ts";
import { checkHighstate } from "../../../libs/states/index.ts";
import { minionWith } from "./tree.ts";

const files = {
  "top.sls": "base: {'*': [py, filtered, calls, states]}",
  "py.sls": "#!mako",
  "filtered.sls": "{{ 1 | no_such_filter }}",
  "calls.sls": `
{% for host in salt['consul.list_nodes']() %}{% endfor %}
{% do salt.consul.list_nodes() %}
{% do salt['cmd.run']('touch <root>/called') %}
{{ salt['pillar.get']('name') }}: test.nop`,
  "states.sls": `
touch <root>/applied: {cmd.run: [user: me, aggregate: true]}
volumes: {lvm.lv_present: [names: [a, b]]}
needy: {test.nop: [require: [file: ghost]]}
call: {module.run: [lvm.lvcreate: [x]]}
mode: {file.managed: [name: /x, makedirs: maybe, source: 'salt://t', template: jinja]}`,
  t: "{{ salt['etcd.get']('x') }}",
};

const report = {
  states: 7,
  errors: [
    expect.stringMatching(/py.sls.*renderer 'mako'/),
    expect.stringMatching(/filtered.sls, line 1.*no_such_filter/),
    expect.stringMatching(/require of state 'needy' .*states.sls.* file: ghost/),
    expect.stringMatching(/state 'mode' .*states.sls.*'makedirs' must be/),
  ],
  missing: {
    functions: { "lvm.lv_present": 2, "module.run:lvm.lvcreate": 1 },
    arguments: { "cmd.run:aggregate": 1 },
    template_calls: {
      "consul.list_nodes": 2,
      "etcd.get": 1,
      "filter:no_such_filter": 1,
      "renderer:mako": 1,
    },
  },
  ignored: { "cmd.run:user": 1 },
};

test("state.check goes on past each fault, evaluates calls, and runs no state", async () => {
  const { call, root } = await minionWith(files, { pillar: { name: "web" } });
  expect((await call("state.check")).value).toEqual({ ...report, not_evaluated: {} });
  expect(["called", "applied"].map((name) => existsSync(join(root, name)))).toEqual([true, false]);
  expect((await call("state.check", "calls")).value).toMatchObject({ states: 1, errors: [] });
});

async function checkOffline(tree: Record<string, string>) {
  const { host, root } = await minionWith(tree);
  const facts = { id: "web01", grains: dict(), pillar: dict({ name: "web" }), opts: dict() };
  const checked = await checkHighstate({
    ...facts,
    files: host.files,
    catalog: host.catalog,
  });
  return { root, checked: toPlain(checked) };
}

test("without the minion, an impure call is listed and not made", async () => {
  const { root, checked } = await checkOffline(files);
  expect(checked).toEqual({ ...report, not_evaluated: { "cmd.run": 1 } });
  expect(existsSync(join(root, "called"))).toBe(false);
});

test("an error that a placeholder may have caused says so", async () => {
  const { checked } = await checkOffline({
    "top.sls": "base: {'*': [a]}",
    "a.sls": "{{ salt['cmd.run']('x').split()[3] }}",
  });
  expect(checked).toMatchObject({ errors: [expect.stringMatching(/placeholder stood for cmd.run/)] });
});
