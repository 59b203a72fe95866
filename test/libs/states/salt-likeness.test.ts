import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compilePillar } from "../../../libs/pillar/public.ts";
import { localMinion } from "../../support/local-minion.ts";
import { apply, minionWith, scratchFolder, statesOf, writeFiles } from "./tree.ts";

const { cases } = JSON.parse(readFileSync(new URL("salt-likeness.json", import.meta.url), "utf8"));

test.each(cases)("$name is as in Salt", async ({ call, states, pillar, minion_config, salt }) => {
  const minion = localMinion({ files: states, config: { id: "web1", user: "root", ...minion_config } });
  writeFiles(join(minion.dir, "pillar/base"), pillar, "");
  const { value } = await minion.call(call.split(" "));
  if (call.includes("apply")) expect(statesOf(value)).toMatchObject(salt);
  else expect(value.map(({ __id__, got }) => ({ id: __id__, got }))).toEqual(salt);
});

async function evaluate(expression: string, grains = {}) {
  const files = { "a.sls": `a: {test.nop: [got: {{ (${expression}) | json }}]}`, empty: "", binary: "\0" };
  const { call, dir } = await minionWith(files, { grains, pillar: {} });
  const extra = `pillar={at: ${dir}/states/base}`;
  const low = (await call("state.show_low_sls", "a", extra)).value;
  return {
    got: low[0].got ?? low[0],
    lacks: (await call("state.check", "a", extra)).value.missing.template_calls,
  };
}

test.each([
  ["'k8s.get_labels' in salt", true, {}],
  ["salt.get('no.such') is none and salt.no.such is not defined", true, {}],
  ["'x509.read_certificate' in salt", false, { "x509.read_certificate": 1 }],
  ["salt['k8s.get_labels']()", expect.stringContaining("not available"), { "k8s.get_labels": 1 }],
  ["range(8) | random_shuffle(seed=42)", [1, 0, 5, 2, 7, 6, 4, 3], {}],
  ["range(30) | random_sample(3, 42)", [20, 3, 0], {}],
  ["[1] | random_shuffle('web1')", [1], { "filter:random_shuffle:text seed": 1 }],
  ["odict([('z', 1), ('a', 2)]) | yaml", "{z: 1, a: 2}", {}],
  [
    "['sh' | which is string, 'no-such' | which, 'root' | get_uid, 'no-such' | get_uid]",
    [true, null, 0, null],
    {},
  ],
  ["[(pillar.at ~ '/empty') | is_empty, (pillar.at ~ '/none') | is_empty]", [true, false], {}],
  ["[(pillar.at ~ '/binary') | is_bin_file, (pillar.at ~ '/binary') | is_text_file]", [true, false], {}],
  ["[(pillar.at ~ '/a.sls') | is_bin_file, (pillar.at ~ '/a.sls') | is_text_file]", [false, true], {}],
  ["[pillar.at | list_files | length, ((pillar.at ~ '/empty') | file_hashsum)[:8]]", [4, "e3b0c442"], {}],
])("%s", async (expression, got, lacks) => {
  expect(await evaluate(expression)).toEqual({ got, lacks });
});

test("which functions exist depends on the OS family", async () => {
  const asked = "['pkg.get_selections' in salt, 'pkg.group_install' in salt]";
  expect((await evaluate(asked, { os_family: "Debian" })).got).toEqual([true, false]);
  expect((await evaluate(asked, { os_family: "RedHat" })).got).toEqual([false, true]);
});

test("the check reports package states on a family that Brine can't manage", async () => {
  const { call } = await minionWith({ "a.sls": "vim: pkg.installed" }, { grains: { os_family: "Arch" } });
  expect((await call("state.check", "a")).value.missing.functions).toEqual({ "pkg.installed:Arch": 1 });
});

test("the yaml filter keeps the order of a state's context", async () => {
  const state =
    "<root>/f: {file.managed: [source: 'salt://t', template: jinja, context: {c: {z: {y: 1, b: 2}, a: 2}}]}";
  const { call, root } = await minionWith({
    "a.sls": state,
    t: "{{ c | yaml }} {{ {'z': 1, 'a': 2} | yaml }}",
  });
  await call("state.apply", "a");
  expect(readFileSync(join(root, "f"), "utf8")).toBe("{z: {y: 1, b: 2}, a: 2} {a: 2, z: 1}");
});

test("on the master, asking for a hidden setting fails instead of giving the default", async () => {
  const dir = scratchFolder();
  writeFiles(
    dir,
    { "top.sls": "base: {'*': [a]}", "a.sls": "a: {{ salt['config.get']('db.password', 1) }}" },
    "",
  );
  const config = { pillar_roots: { base: [dir] }, "db.password": "x" };
  await expect(compilePillar({ id: "a", grains: {}, config })).rejects.toThrow(/as a secret/);
});

test("pillar that finds status.time can call it", async () => {
  const dir = scratchFolder();
  const sls = "{% if 'status.time' in salt %}year: {{ salt['status.time']('%Y') }}{% endif %}";
  writeFiles(dir, { "top.sls": "base: {'*': [a]}", "a.sls": sls }, "");
  const pillar = await compilePillar({ id: "a", grains: {}, config: { pillar_roots: { base: [dir] } } });
  expect(pillar.year).toBeGreaterThan(2000);
});

test("a parallel state overlaps later ones, and those that require it wait", async () => {
  const { summary, byId } = await apply(`
waits: {cmd.run: [name: 'until [ -e <root>/go ]; do sleep 0.02; done; echo done > <root>/out', parallel: true]}
opens: {file.managed: [name: <root>/go]}
reads: {cmd.run: [name: cat <root>/out, require: [cmd: waits]]}
fails: {cmd.run: [name: 'exit 1', parallel: true]}`);
  expect(summary).toBe("waits:true+ opens:true+ reads:true+ fails:false+");
  expect(byId.reads.changes.stdout).toBe("done");
});
