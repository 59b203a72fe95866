import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FileRoots } from "../../../libs/roots/index.ts";
import { summarize } from "../../../libs/site/index.ts";
import { localMinion } from "../../support/local-minion.ts";
import { scratchTree } from "../pillar/scratch-tree.ts";
import { barePython, lines, outcomes, siteMinion } from "./support.ts";

const NOTE = lines(
  "def kept(name, text='hello'):",
  "    ret = __states__['file.managed'](name, contents=text + ' from ' + __env__)",
  "    ret['comment'] = [__low__['__id__'], 'test=%s' % __opts__['test']]",
  "    return ret",
  "def idle(name, **kwargs): return dict(name=name, result=True, changes={}, comment='idle')",
  "def mod_watch(name, sfun): return dict(result=True, changes={'did': 1}, comment='woke ' + sfun)",
  "def sloppy(name): return {'result': True}",
);

test("a state calls Brine's states, predicts, is idempotent and reacts", async () => {
  const path = join(scratchTree(), "note");
  const sls = `a: {note.kept: [name: ${path}]}\nb: {note.idle: [colour: red, watch: [note: a]]}`;
  const minion = await siteMinion({ "_states/note.py": NOTE, "s.sls": sls });
  const apply = async (kwargs = {}) => outcomes(await minion.value("state.sls", ["s"], kwargs));
  expect((await apply({ test: true }))[0]).toBe("a: null a\ntest=True");
  expect(await apply()).toEqual(["a: true a\ntest=False", "b: true woke idle"]);
  expect(readFileSync(path, "utf8")).toBe("hello from base\n");
  expect(await apply()).toEqual(["a: true a\ntest=False", "b: true idle"]);
});

test("a faulty state fails alone, with the cause, and the check finds what it can", async () => {
  const minion = await siteMinion({
    "_states/note.py": NOTE,
    "_states/dns.py": "\nimport absent_package",
    "top.sls": "base: {'*': [s]}",
    "s.sls": "a: note.sloppy\nb: dns.record\nc: {note.kept: [txt: x]}\nd: note.idle",
  });
  expect(outcomes(await minion.value("state.apply"))).toEqual([
    expect.stringMatching(/^a: false .*note\.py: sloppy must return .*'changes' is missing/),
    expect.stringMatching(/^b: false .*dns\.py, line 2: ModuleNotFoundError/s),
    expect.stringMatching(/^c: false .*'txt'/),
    "d: true idle",
  ]);
  expect(await minion.value("state.check")).toMatchObject({
    errors: [expect.stringContaining("dns.py, line 2")],
    missing: { functions: { "dns.record": 1 }, arguments: { "note.kept:txt": 1 } },
  });
});

test("a state module that an earlier state makes importable is loaded then", async () => {
  const dir = scratchTree();
  const minion = await siteMinion({
    "_states/late.py": `import sys\nsys.path.append('${dir}')\nfrom dep import f\ndef ok(name): return f()`,
    "s.sls": lines(
      "early: late.ok",
      `${dir}/dep.py: {file.managed: [contents: "def f(): return dict(result=True, changes={}, comment='')"]}`,
      "late: late.ok",
    ),
  });
  expect(Object.values(await minion.value("state.sls", ["s"])).map(({ result }) => result)).toEqual([
    false,
    true,
    true,
  ]);
});

test("#!py files see the run's facts, and an error has its line", async () => {
  const minion = await siteMinion({
    "a/b.sls": lines(
      "#!py",
      "def run():",
      "    name = '%s %s %s %s' % (__sls__, pillar['x'], salt['pillar.get']('x'), __salt__['cmd.run']('echo c'))",
      "    return {name: {'test.nop': []}}",
    ),
    "bad.sls": "#!py\ndef run():\n    return 1 / 0",
  });
  expect(outcomes(await minion.value("state.sls", ["a.b"], { pillar: { x: 5 } }))).toEqual([
    "a.b 5 5 c: true Success!",
  ]);
  expect(String(await minion.value("state.sls", ["bad"]))).toContain("bad.sls, line 3: ZeroDivisionError");
});

test("grains decide templates and top files, under the configured ones, and a failed one is reported", async () => {
  const files = {
    "_grains/rack.py": lines(
      "import salt.modules.cmdmod",
      "__salt__ = {'cmd.run': salt.modules.cmdmod._run_quiet}",
      "def rack(grains): return {'rack': __salt__['cmd.run']('echo r7'), 'row': 1, 'who': grains['id']}",
      "def faulty(): raise OSError('no sensor')",
    ),
    "top.sls": "base: {'G@rack:r7': [s], 'N@absent': [s]}",
    "s.sls": "{{ grains.who }} {{ grains.row }}: test.nop",
  };
  const minion = await siteMinion(files, { grains: { row: 2 } });
  expect(outcomes(await minion.value("state.apply"))).toEqual(["test-minion 2: true Success!"]);
  expect(await minion.value("state.check")).toMatchObject({
    errors: ["Some grains are missing. salt://_grains/rack.py, line 4: OSError: no sensor"],
    warnings: [expect.stringContaining("'N@absent' matches nobody")],
  });
});

test("a run has the code of the environments that it uses, and of no other", async () => {
  const version = (name: string) => ({ "_modules/app.py": `def version(): return '${name}'` });
  const sls = { "s.sls": "{{ salt.app.version() }}: test.nop" };
  const files = new FileRoots({
    base: [scratchTree({ ...version("base"), ...sls })],
    dev: [scratchTree({ ...version("dev"), ...sls, "_grains/g.py": "def g(): return {}" })],
  });
  const minion = await siteMinion({}, { files });
  expect(Object.keys(await minion.value("state.show_sls", ["s"]))).toEqual(["base"]);
  expect(Object.keys(await minion.value("state.show_sls", ["s"], { saltenv: "dev" }))).toEqual(["dev"]);
  expect((await minion.value("state.check", ["s"], { saltenv: "dev" })).errors).toEqual([
    expect.stringContaining("salt://_grains/g.py?saltenv=dev is not run"),
  ]);
});

test("a template runs the site's runners on its own host", async () => {
  const minion = await siteMinion({
    "_runners/hosts.py": "def ip(n, net='10'): return __salt__['salt.cmd']('test.echo', '%s.%s' % (net, n))",
    "s.sls": "h{{ salt.saltutil.runner('hosts.ip', arg=[4], net=9) }}: test.nop",
  });
  expect(Object.keys(await minion.value("state.show_sls", ["s"]))).toEqual(["h9.4"]);
  expect(await minion.value("saltutil.runner", ["manage.up"])).toMatch(/manage.up is not available here/);
});

test("brine-call --local goes by the site's grains and overrides, and its JSON holds no print", async () => {
  const files = {
    "_grains/rack.py": "print('noise')\ndef rack(): return {'rack': 'r7'}",
    "_modules/hashutil.py": "def md5_digest(text): return 'site version'",
    "top.sls": "base: {'*': [s], 'G@rack:r7': [extra]}",
    "s.sls": "{% if grains.get('rack') == 'r7' %}{{ salt['hashutil.md5_digest']('x') }}: test.nop{% endif %}",
    "extra.sls": "rack-firewall: test.nop",
  };
  const minion = localMinion({ files, config: { python_executable: barePython() } });
  const { value, exit } = await minion.call(["state.show_lowstate"]);
  expect([value.map(({ __id__ }) => __id__), exit]).toEqual([["site version", "rack-firewall"], 0]);
});

test("a _modules that can't be served is no empty one", () => {
  const root = scratchTree();
  symlinkSync(scratchTree(), join(root, "_modules"));
  expect(summarize(new FileRoots({ base: [root] }), "base").modules).not.toEqual([]);
});
