import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compilePillar } from "../../../libs/pillar/public.ts";
import { gitRepository } from "../../support/git-repository.ts";
import { barePython, lines } from "../site/support.ts";
import { type Files, scratchTree, topOf } from "./scratch-tree.ts";

const TREE = { "top.sls": topOf("a"), "a.sls": "app: {port: 1, password: hunter2}" };

function compile(config: object, { pillar = TREE as Files, roots = {} as Files, id = "web1" } = {}) {
  const folders = {
    pillar_roots: { base: [scratchTree(pillar)] },
    file_roots: { base: [scratchTree(roots)] },
  };
  const all = { ...folders, python_executable: barePython(), git_cachedir: scratchTree(), ...config };
  return compilePillar({ id, grains: { role: "web" }, config: all });
}

describe("a site's Python", () => {
  test("is a source, a renderer, a template's function and a runner", async () => {
    const roots = {
      "_pillar/cmdb.py": lines(
        "def ext_pillar(minion_id, pillar, step):",
        "    del pillar['app']['password']",
        "    token = __opts__['cmdb.token'] + __salt__['cmd.run']('echo !')",
        "    return {'app': {'port': pillar['app']['port'] + step}, 'who': [minion_id, __grains__['role'], token]}",
      ),
      "_modules/hashutil.py": "def md5_digest(text): return 'site'",
      "_runners/net.py": "def ip(n): return '10.0.0.%d' % n",
    };
    const pillar = {
      ...TREE,
      "top.sls": topOf("a", "b", "c"),
      "b.sls": "#!py\ndef run(): return {'b': __grains__['role']}",
      "lib.jinja": "{% set digest = salt.hashutil.md5_digest('x') %}",
      "c.sls":
        "{% from 'lib.jinja' import digest %}c: [{{ digest }}, {{ salt.saltutil.runner('net.ip', arg=[3]) }}]",
    };
    expect(
      await compile({ ext_pillar: [{ cmdb: { step: 2 } }], "cmdb.token": "t" }, { pillar, roots }),
    ).toEqual({
      app: { port: 3 },
      b: "web",
      c: ["site", "10.0.0.3"],
      who: ["web1", "web", "t!"],
    });
  });

  test("fails the pillar with its file and line, and no value", async () => {
    const roots = { "_pillar/cmdb.py": "def ext_pillar(m, pillar):\n    int(pillar['app']['password'])" };
    await expect(compile({ ext_pillar: [{ cmdb: [] }] }, { roots })).rejects.toThrow(
      /^ext_pillar cmdb: salt:\/\/_pillar\/cmdb.py, line 2: ValueError: .*'\*\*\*'$/,
    );
    const pillar = { ...TREE, "a.sls": "#!py\ndef run():\n    return missing" };
    await expect(compile({}, { pillar })).rejects.toMatchObject({ file: "a.sls", line: 3 });
    await expect(compile({ renderer_blacklist: ["py"] }, { pillar })).rejects.toThrow(/barred/);
  });

  test("isn't started for a pillar that names none of it", async () => {
    const roots = { "_modules/app.py": "def f(): pass" };
    const config = { python_executable: "/nonexistent", ext_pillar: [{ cmd_json: "echo {}" }] };
    expect(await compile(config, { roots })).toHaveProperty("app.port", 1);
  });
});

test("commands are merged in order, after the tree or before it", async () => {
  const ext_pillar = [
    { cmd_yaml: "echo 'app: {port: 2, host: %s}'" },
    { cmd_json: `echo '{"tier": "gold"}'` },
  ];
  expect(await compile({ ext_pillar })).toMatchObject({ app: { port: 2, host: "web1" }, tier: "gold" });
  const pillar = {
    "top.sls": "base: {'I@tier:gold': [a]}",
    "a.sls": "app: {port: {{ pillar.app.port * 4 }}}",
  };
  expect(await compile({ ext_pillar, ext_pillar_first: true }, { pillar })).toEqual({
    app: { port: 8, host: "web1" },
    tier: "gold",
  });
});

test.each([
  [{ cmd_yaml: "echo 'a: 1'; exit 3" }, /^ext_pillar cmd_yaml: its command ended with exit code 3/],
  [{ cmd_json: "echo hunter2" }, /output is no JSON: line 1: (?!.*hunter2)/],
  [{ cmd_yaml: "echo '[1]'" }, /must give a mapping, but gives a list/],
  [{ cmd_yaml: "echo a: %s" }, /characters that a shell acts on/],
  [{ file_tree: { root_dir: "/nonexistent" } }, /is not a folder/],
  [{ git: ["master file:///nonexistent"] }, /Can't fetch/],
  [{ vault: "path" }, /^ext_pillar vault: there is no such source/],
])("%j fails the whole pillar", async (source, message) => {
  await expect(compile({ ext_pillar: [source] }, { id: "a;b" })).rejects.toThrow(message);
});

test("file_tree gives a minion its own files over those of its nodegroups", async () => {
  const root_dir = scratchTree({
    "hosts/web1/tls/key.pem": "own\n",
    "hosts/web1/motd": "{{ grains.role }}\n",
    "hosts/web2/secret": "other",
    "nodegroups/webs/tls/key.pem": "shared\n",
    "nodegroups/webs/tls/ca": "ca\n",
    "nodegroups/dbs/secret": "other",
  });
  const config = (options: object) => ({
    nodegroups: { webs: "G@role:web", dbs: "db*" },
    ext_pillar: [{ file_tree: { root_dir, ...options } }],
  });
  expect(await compile(config({ keep_newline: ["tls/*.pem"] }), { pillar: {} })).toEqual({
    tls: { ca: "ca", "key.pem": "own\n" },
    motd: "{{ grains.role }}",
  });
  expect(await compile(config({ template: true, render_default: "jinja" }))).toHaveProperty("motd", "web");
});

test("git compiles each branch as a tree of its own, in the environment that the minion asks for", async () => {
  const [main, lent] = ["main", "lent"].map((name) => gitRepository(join(scratchTree(), name)));
  main.commit({ "p/top.sls": "{{ saltenv }}: {'*': [a]}", "p/a.sls": "include: [x.b]\napp: {port: 5}" });
  main.git("checkout", "-q", "-b", "dev");
  main.commit({ "p/a.sls": "app: {port: 6}" });
  lent.commit({ "b.sls": "b: {{ grains.role }}" });
  const git = [
    { [`__env__ ${main.url}`]: [{ root: "p" }] },
    { [`master ${lent.url}`]: [{ mountpoint: "x" }] },
  ];
  expect(await compile({ ext_pillar: [{ git }] })).toEqual({
    app: { port: 5, password: "hunter2" },
    b: "web",
  });
  expect(await compile({ ext_pillar: [{ git }], pillarenv: "dev" })).toEqual({ app: { port: 6 } });
  await expect(compile({ ext_pillar: [{ git }], pillarenv: "qa" })).rejects.toThrow(/no branch or tag 'qa'/);
});
