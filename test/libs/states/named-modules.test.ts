import { expect, test } from "vitest";
import { modulesNamedIn } from "../../../libs/sls/named-modules.ts";
import { minionWith } from "./tree.ts";

test.each([
  ["salt://a, /etc/salt/minion, salt-minion, pillar.get('salt:key')", []],
  [
    `salt['pillar.get']('a') salt.grains.get salt["cmd"].run x | is_empty`,
    ["pillar", "grains", "cmd", "file"],
  ],
  ["salt[name]", "all"],
  ["salt['pkg.' ~ name]", "all"],
  ["salt.get('cmd.run')", "all"],
  ["{% set s = salt-%}", "all"],
  ["{% if 'a.b' in salt:%}", "all"],
])("%s needs the modules %j", (text, modules) => {
  expect(modulesNamedIn(text)).toEqual(modules);
});

test("an import adds its modules to those of the file that imports it", async () => {
  const { call } = await minionWith({
    "m.jinja": "{% macro host() %}{{ salt.grains.get('id') }}{% endmacro %}",
    "a.sls": "{% from 'm.jinja' import host %}{{ host() }}-{{ salt['pillar.get']('x', 'none') }}: test.nop",
  });
  expect((await call("state.apply", "a")).summary).toBe("web01-none:true");
});
