import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { statesOf } from "../libs/states/tree.ts";
import { localMinion } from "../support/local-minion.ts";

describe("an unknown keyword", () => {
  const leak = "{{ salt['test.echo']('a', bad=pillar.pw) }}";
  const files = {
    "leak.sls": leak,
    "managed.sls": "<root>/f: {file.managed: [source: salt://leak.sls, template: jinja]}",
    "module.sls": "m: {module.run: [test.echo: [a, bad: {{ pillar.pw }}]]}",
  };

  test.each([
    ["cp.get_template", "salt://leak.sls", "<root>/f"],
    ["cp.get_file", `salt://${leak}`, "<root>/f", "template=jinja"],
    ["cmd.run", `echo ${leak}`, "template=jinja"],
    ["cmd.script", "salt://leak.sls", "template=jinja"],
    ["cmd.exec_code", "sh", `echo ${leak}`, "template=jinja"],
    ["slsutil.renderer", "salt://leak.sls"],
    ["state.apply", "leak"],
    ["state.apply", "managed"],
    ["state.apply", "module"],
    ["state.check", "leak"],
  ])("is named without its pillar value by %s %s", async (...argv) => {
    const { root, call } = localMinion({ files, pillar: { pw: "hunter2" } });
    const shown = JSON.stringify((await call(argv.map((word) => word.replace("<root>", root)))).value);
    expect(shown).toContain("keyword arguments are not valid: bad");
    expect(shown).not.toContain("hunter2");
  });

  test("is named without its value when a site module passes it", async () => {
    const site = "exports.f = async function () { return this.call('test.ping', [], await this.pillar()); };";
    const modules = localMinion({ files: { "site.cjs": site } });
    const config = { module_dirs: [join(modules.dir, "states")] };
    const { call } = localMinion({ config, pillar: { pw: "hunter2" } });
    expect((await call(["site.f"])).value).toBe(
      "ERROR executing 'site.f': The following keyword arguments are not valid: pw",
    );
  });

  test("is shown with the value that the operator gave", async () => {
    expect((await localMinion({}).call(["test.ping", "colour=red"])).value).toMatch(/not valid: colour=red$/);
  });
});

describe("pillar=", () => {
  const pillar = { a: { x: 1, y: 2, list: [1] } };
  const template = "{{ pillar.a.x }} {{ salt['pillar.get']('a:y', 'gone') }} {{ pillar.a.list | join }}";

  test.each([
    [{}, "9 2 2", { x: 9, y: 2, list: [2] }],
    [{ pillar_merge_lists: true }, "9 2 12", { x: 9, y: 2, list: [1, 2] }],
    [{ pillar_source_merging_strategy: "overwrite" }, "9 gone 2", { x: 9, list: [2] }],
  ])("merges alike everywhere, with %j", async (config, rendered, a) => {
    const files = { t: template, "s.sls": `s: {test.nop: [name: "${template}"]}` };
    const { root, call } = localMinion({ files, pillar, config });
    const value = async (...argv: string[]) => (await call([...argv, "pillar={a: {x: 9, list: [2]}}"])).value;
    expect(statesOf(await value("state.apply", "s"))).toMatchObject([{ name: rendered }]);
    expect(await value("cmd.run", `echo ${template}`, "template=jinja")).toBe(rendered);
    expect(readFileSync(await value("cp.get_template", "salt://t", join(root, "f")), "utf8")).toBe(rendered);
    expect(await value("pillar.items")).toEqual({ a });
  });
});

test.each([
  [{ pillarenv: "base" }, ["saltenv=dev"], "base"],
  [{ pillarenv: "base" }, ["pillarenv=dev"], "dev"],
  [{ pillarenv: "base", pillarenv_from_saltenv: true }, ["saltenv=dev"], "dev"],
  [{ pillarenv: "base", saltenv: "dev", pillarenv_from_saltenv: true }, [], "base"],
  [{ environment: "base", pillarenv_from_saltenv: true }, [], "base"],
])("with %j and %j, a state run and pillar.get both see the pillar of %s", async (settings, words, env) => {
  const states = localMinion({ files: { "s.sls": "{{ pillar.env }}: test.nop" } });
  const roots = [join(states.dir, "states")];
  const config = { ...settings, file_roots: { base: roots, dev: roots } };
  const { call } = localMinion({ config, pillar: { env: "base" }, pillarEnvs: { dev: { env: "dev" } } });
  expect(statesOf((await call(["state.apply", "s", ...words])).value)).toMatchObject([{ __id__: env }]);
  expect((await call(["pillar.get", "env", ...words])).value).toBe(env);
});
