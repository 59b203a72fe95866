import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compilePillar, PillarError } from "../../../libs/pillar/public.ts";
import { type Files, scratchTree, topOf, writeFiles } from "./scratch-tree.ts";

function compileTree(files: Files, config: object = {}, lines: string[] = []) {
  const pillar_roots = { base: [scratchTree({ "top.sls": topOf("main"), ...files })] };
  const log = { debug: (line: string) => lines.push(line), warn: (line: string) => lines.push(`! ${line}`) };
  return compilePillar({ id: "web1", grains: { os: "Debian" }, config: { pillar_roots, ...config }, log });
}

describe("roots and environments", () => {
  function twoEnvironments(config: object) {
    const base = scratchTree({ "top.sls": topOf("a"), "a.sls": "from: base\nbase: {{ saltenv }}" });
    const dev = scratchTree({ "top.sls": "dev:\n  '*': [a]", "a.sls": "from: dev\ndev: {{ saltenv }}" });
    return compilePillar({ id: "m", config: { pillar_roots: { dev: [dev], base: [base] }, ...config } });
  }

  test.each([
    [{}, { from: "dev", base: "base", dev: "dev" }],
    [{ pillarenv: "dev" }, { from: "dev", dev: "dev" }],
    [{ pillarenv: "none" }, {}],
    [
      { saltenv: "dev", pillarenv_from_saltenv: true },
      { from: "dev", dev: "dev" },
    ],
    [{ pillar_source_merging_strategy: "none" }, { from: "base", base: "base" }],
  ])("with %j", async (config, pillar) => {
    expect(await twoEnvironments(config)).toEqual(pillar);
  });

  test("an earlier root shadows a later one, file by file", async () => {
    const base = [
      scratchTree({ "a.sls": "a: 1" }),
      scratchTree({ "top.sls": topOf("'*'"), "a.sls": "x: 2" }),
    ];
    writeFiles(base[1] ?? "", { "top.sls": topOf("'[ab]'"), "b.sls": "b: 2" });
    expect(await compilePillar({ id: "m", config: { pillar_roots: { base } } })).toEqual({ a: 1, b: 2 });
  });

  test("__env__ serves the pillarenv", async () => {
    const root = scratchTree({ "qa/top.sls": "{{ saltenv }}:\n  '*': [a]", "qa/a.sls": "a: 1" });
    const config = { pillar_roots: { __env__: [`${root}/__env__`] }, pillarenv: "qa" };
    expect(await compilePillar({ id: "m", config })).toEqual({ a: 1 });
  });

  test("state_top and renderer", async () => {
    const files = { "t.sls": '{"base": {"*": ["b"]}}', "b.sls": '{"n": {{ 1 + 1 }} }' };
    expect(await compileTree(files, { state_top: "salt://t.sls", renderer: "json_jinja" })).toEqual({ n: 2 });
  });
});

describe("refusals", () => {
  test.each<[string, number | undefined, RegExp]>([
    ["#!mako\na: 1", 1, /renderer 'mako' is not supported/],
    ["#!mako|yaml\na: 1", 1, /'mako'/],
    ["#!stateconf -o yaml . jinja\n", 1, /'stateconf'/],
    ["#!yaml|jinja\na: 1", 1, /needs text/],
    ["a: 1\nb: {{ salt['cmd.run']('true') }}", 2, /cmd\.run/],
    ['#!json\n{\n"a": }', 3, /expected/],
    ["include:\n  - a:\n    key: b", undefined, /indented under it/],
    ["include: [../secret]", undefined, /outside the roots/],
    ["include: [/etc/secret]", undefined, /outside the roots/],
    ["{% include '../secret.sls' %}", 1, /root/],
  ])("%j", async (text, line, reason) => {
    const error = await compileTree({ "main.sls": text }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(PillarError);
    expect(error).toMatchObject({ file: "main.sls", line, reason: expect.stringMatching(reason) });
  });

  test("a link out of the roots", async () => {
    const home = scratchTree({ "root/top.sls": topOf("a"), "root/a.sls": "include: [b]", secret: "k: v" });
    symlinkSync("../secret", join(home, "root/b.sls"));
    const compiled = compilePillar({ id: "m", config: { pillar_roots: { base: [join(home, "root")] } } });
    await expect(compiled).rejects.toThrow(/a\.sls: b\.sls leads through a symbolic link/);
  });

  test.each([
    [{ ext_pillar: ["git"] }, /'ext_pillar' must be a mapping/],
    [{ pillar_source_merging_strategy: "deep" }, /'pillar_source_merging_strategy' must be one of/],
    [{ jinja_sls_env: { line_statement_prefix: "%" } }, /line_statement_prefix is not supported/],
    [{ allow_undefined: true }, /allow_undefined is not supported/],
    [{ renderer_blacklist: ["jinja"] }, /'jinja' is barred/],
    [{ pillar_roots: { base: [5] } }, /pillar_roots must map/],
    [{ pillar_roots: null }, /needs config\.pillar_roots/],
  ])("the configuration %j", async (config, message) => {
    await expect(compileTree({ "main.sls": "" }, config)).rejects.toThrow(message);
  });

  test("input of the wrong shape", async () => {
    for (const input of [undefined, { id: 1 }, { id: "m" }, { id: "m", grains: [], config: {} }]) {
      await expect(compilePillar(input as never)).rejects.toThrow(/^compilePillar /);
    }
  });
});

describe("secrets", () => {
  test.each([
    "key: hunter2\n  bad: indent",
    "key: 'hunter2",
    "key: *hunter2",
    "key: !hunter2 x",
    "key: !!int hunter2",
    "hunter2",
    '#!json\n{"key": hunter2}',
    "{{ salt['grains.get']('a', nope='hunter2') }}",
    "{{ salt['slsutil.merge']('hunter2', {}) }}",
    "{{ 'hunter2' + 1 }}",
    "{{ 'hunter2'.nope() }}",
    "{{ 'a: b: hunter2' | load_yaml }}",
  ])("the error for %j shows no value", async (text) => {
    const error = await compileTree({ "main.sls": text }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(PillarError);
    expect(error.message).not.toContain("hunter2");
  });

  test("templates see the configuration without its secrets", async () => {
    const config = {
      postgres: "host=db password=hunter2",
      vault: { url: "https://v", auth: { token: "hunter2" } },
      mirrors: ["https://me:hunter2@m"],
      "smtp.password": "hunter2",
      pillar_opts: true,
    };
    const main = "o: {{ opts | json }}\np: {{ salt['config.get']('postgres', 'hidden') }}";
    const pillar = await compileTree({ "main.sls": main }, config);
    expect(pillar).toMatchObject({
      o: { vault: { url: "https://v" } },
      p: "hidden",
      master: { pillar_opts: true },
    });
    expect(JSON.stringify(pillar)).not.toContain("hunter2");
  });
});

test("nothing that a template or a caller changes reaches the next compile", async () => {
  const root = scratchTree({
    "top.sls": topOf("static", "a"),
    "static.sls": "seen: {static: []}\ninclude:\n  - b: {defaults: {given: []}}",
    "b.sls": "{% do given.append(1) %}given: {{ given }}",
    "data.yaml": "items: []",
    "map.jinja": "{% set shared = [] %}",
    "a.sls": `{% import_yaml 'data.yaml' as data %}{% from 'map.jinja' import shared %}
{% set lists = [data['items'], shared, grains.roles, opts.custom, pillar.setdefault('p', [])] %}
{% for list in lists %}{% do list.append(grains.id) %}{% endfor %}
seen: { {{ grains.id }}: {{ lists }} }`,
  });
  const config = { pillar_roots: { base: [root] }, custom: [] };
  for (const id of ["a", "b"]) {
    const pillar = await compilePillar({ id, grains: { id, roles: [] }, config });
    expect(pillar).toEqual({ given: [1], seen: { static: [], [id]: Array(5).fill([id]) } });
    (pillar.seen as { static: string[] }).static.push("changed");
  }
});

test("the include '.' is the init file of the folder", async () => {
  const files = {
    "top.sls": topOf("db.backup"),
    "db/backup.sls": "include: [.]\nb: 2",
    "db/init.sls": "a: 1",
  };
  expect(await compileTree(files)).toEqual({ a: 1, b: 2 });
});

test("templates read and render other files of the roots, and none outside", async () => {
  const home = scratchTree({ "root/top.sls": topOf("a"), "root/x.yaml": "n: {{ n }}", secret: "k: v" });
  const compileA = (text: string) => {
    writeFiles(home, { "root/a.sls": text.replaceAll("HOME", home) });
    return compilePillar({ id: "m", config: { pillar_roots: { base: [join(home, "root")] } } });
  };
  const reads = `rendered: {{ salt.slsutil.renderer('HOME/root/x.yaml', n=2) }}
raw: {{ salt.file.read('HOME/root/x.yaml') | json }}
found: {{ [salt.pillar.file_exists('x.yaml'), salt.file.directory_exists('HOME/secret')] }}`;
  expect(await compileA(reads)).toEqual({ rendered: { n: 2 }, raw: "n: {{ n }}", found: [true, false] });
  await expect(compileA("{{ salt.file.read('HOME/root/../secret') }}")).rejects.toThrow(/outside the roots/);
  await expect(compileA("{{ salt.slsutil.renderer(tplpath) }}")).rejects.toThrow(/levels of recursion/);
});

test("the log names each file, what templates log, and targets that match nobody", async () => {
  const lines: string[] = [];
  const top = "base:\n  'web* and': [x]\n  lost: [{match: nodegroup}, x]\n  '*': [main]";
  await compileTree({ "top.sls": top, "main.sls": "{% do salt.log.error('careful') %}" }, {}, lines);
  expect(lines).toEqual([
    "Rendering pillar file top.sls (base) for web1",
    expect.stringMatching(/^! top\.sls: the target 'web\* and' matches nobody/),
    expect.stringMatching(/^! top\.sls: the target 'lost' matches nobody/),
    "Rendering pillar file main.sls (base) for web1",
    "! main.sls, for web1: careful",
  ]);
});

describe("files as people save them", () => {
  const clean = "#!jinja|yaml\n{% if grains.os %}\nmotd: |\n  café\n  {{ grains.os }}\n{% endif %}\n";
  const littleEndian = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le");
  const savers: Record<string, (text: string) => string | Uint8Array> = {
    "a byte order mark": (text) => `\ufeff${text}`,
    CRLF: (text) => text.replaceAll("\n", "\r\n"),
    CR: (text) => text.replaceAll("\n", "\r"),
    "UTF-16LE": littleEndian,
    "UTF-16BE": (text) => littleEndian(text).swap16(),
  };

  test.each(Object.entries(savers))("with %s", async (_, save) => {
    const files = { "top.sls": save(topOf("main")), "main.sls": save(clean) };
    expect(await compileTree(files)).toEqual({ motd: "café\nDebian\n" });
  });

  test.each(["match:grain", "match:\u00a0grain"])(
    "the top file option %j is not taken for a name",
    async (item) => {
      const files = { "top.sls": `base:\n  'os:Debian':\n    - ${item}\n    - main` };
      await expect(compileTree(files)).rejects.toThrow(/plain space after its colon/);
    },
  );

  test("Latin-1 and tabs are named", async () => {
    await expect(compileTree({ "main.sls": Buffer.from(clean, "latin1") })).rejects.toThrow(
      /main\.sls, line 4.*UTF-8/,
    );
    await expect(compileTree({ "main.sls": "a:\n\tb: 1" })).rejects.toThrow(/main\.sls, line 2.*tab/);
  });
});
