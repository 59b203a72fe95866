import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { ExtData, encode } from "@msgpack/msgpack";
import { expect, test } from "vitest";
import { type Files, scratchTree, topOf, writeFiles } from "../libs/pillar/scratch-tree.ts";
import { runCommand, until } from "../support/commands.ts";
import { gitRepository } from "../support/git-repository.ts";

const CACHE = "var/cache/salt/master/minions";
const LINUX = { kernel: "Linux", os_family: "Debian" };

/** A Salt master's files under a `root_dir`. `cached` has each minion's data.p. */
function saltMaster(cached: Record<string, object>, files: Files, config: object = {}) {
  const root = scratchTree(files);
  const roots = {
    file_roots: { base: [join(root, "salt")] },
    pillar_roots: { base: [join(root, "pillar")] },
  };
  writeFiles(root, { "etc/master": JSON.stringify({ root_dir: root, ...roots, ...config }) });
  for (const [id, data] of Object.entries(cached))
    writeFiles(root, { [`${CACHE}/${id}/data.p`]: encode({ grains: { ...LINUX, id }, ...data }) });
  const temporary = scratchTree();
  const check = (...options: string[]) =>
    runCommand("brine-master", ["check-salt", join(root, "etc"), ...options], { env: { TMPDIR: temporary } });
  return { root, temporary, check };
}

const listing = (folder: string) => execFileSync("find", [folder, "-printf", "%p %s %T@\n"]).toString();

test("it sorts a fleet, and ranks what blocks it", async () => {
  const ids = ["db1", "db2", "db3", "new", "odd", "torn", "vault", "web1", "win"];
  const { check, root } = saltMaster(
    {
      db1: {},
      db2: {},
      db3: {},
      odd: {},
      vault: { pillar: { secret: "cached" } },
      web1: { pillar: { databases: ["db1"], since: new ExtData(78, Buffer.from("20200101T00:00:00.0")) } },
      win: { grains: { kernel: "Windows" } },
      deleted: {},
    },
    {
      ...Object.fromEntries(ids.map((id) => [`etc/pki/master/minions/${id}`, "key"])),
      [`${CACHE}/torn/data.p`]: encode({ grains: LINUX }).subarray(0, 9),
      [`${CACHE}/db1/mine.p`]: encode({ address: { __saltmine_acl__: 1, __data__: ["192.0.2.7"] } }),
      "etc/master.d/more.conf": "worker_threads: 9\nnodegroups: {storage: 'db*'}",
      "etc/minion": "random_master: true",
      "pillar/top.sls": "base: {web1: [web], vault: [secret]}",
      "pillar/web.sls":
        "databases: {{ salt.saltutil.runner('mine.get', tgt='db*', fun='address') | list | json }}",
      "pillar/secret.sls": "secret: {{ salt['sdb.get']('sdb://a/b') }}",
      "salt/top.sls":
        "base: {'N@storage': [volume], db3: [old, after], web1: [web], odd: [odd], vault: [vault]}",
      "salt/volume.sls": "data: lvm.lv_present",
      "salt/old.sls": "#!mako",
      "salt/after.sls": "a: {test.nop: [require_in: [test: of_old], require: [test: of_old]]}",
      "salt/vault.sls": "{{ pillar.secret }}: x509.private_key_managed",
      "salt/odd.sls": "{{ salt['cmd.run']('true').split()[3] }}: test.nop",
      "salt/web.sls": `
{{ salt['mine.get']('kernel:Linux', 'address', 'grain').db1[0] }}: test.nop
salt-call test.ping: {cmd.run: [user: me, require: [pkg: ghost]]}`,
    },
  );
  const [json, text] = await Promise.all([check("--out=json"), check("--target", "G@id:db1 or web1")]);
  expect([json.code, json.stderr]).toEqual([1, ""]);
  const about = (minions: string[]) => ({ count: minions.length, minions });
  const blocker = (pattern: RegExp, minions: string[], freed: number) => ({
    blocker: expect.stringMatching(pattern),
    ...about(minions),
    freed,
  });
  expect(JSON.parse(json.stdout)).toEqual({
    whole: ["web1"],
    blocked: ["db1", "db2", "db3", "vault", "win"],
    undecided: ["new", "odd", "torn"],
    blockers: [
      blocker(/lacks lvm.lv_present/, ["db1", "db2", "db3"], 2),
      blocker(/lacks renderer:mako/, ["db3"], 2),
      blocker(/lacks x509.private_key_managed/, ["vault"], 2),
      blocker(/only on Linux/, ["win"], 3),
      blocker(/old.sls.*mako/, ["db3"], 4),
      blocker(/pillar fails: secret.sls, line 1.*sdb.get/, ["vault"], 5),
    ],
    doubts: [
      { doubt: expect.stringContaining("data.p can't be read"), ...about(["torn"]) },
      { doubt: expect.stringContaining("placeholder stood for cmd.run"), ...about(["odd"]) },
      { doubt: expect.stringContaining("no grains"), ...about(["new"]) },
    ],
    fails_in_salt_too: [{ fault: expect.stringContaining("pkg: ghost"), ...about(["web1"]) }],
    pillar_differs: [{ key: "since", ...about(["web1"]) }],
    ignored_keys: {
      [join(root, "etc/master.d/more.conf")]: ["worker_threads"],
      [join(root, "etc/minion")]: ["random_master"],
    },
    ignored_arguments: { "cmd.run:user": 1 },
    not_evaluated: { "cmd.run": 1 },
    warnings: [expect.stringMatching(/web.sls.* runs salt-call.*--link-salt-names/)],
  });
  // Those with no grains might match.
  expect(text.stdout).toMatch(/^1 of 4 minions would run whole. Blocked: 1. Undecided: 2.\n/);
  expect(text.stdout).toMatch(/1\. Brine lacks lvm.lv_present \(state\)\n +1 minion .*frees 1\): db1\n/);
});

test("with gitfs, gpg and Python it changes none of Salt's files, and leaves nothing behind", async () => {
  const remote = gitRepository(join(scratchTree(), "remote"));
  remote.commit({
    "app.sls": "{{ pillar.word }}: {site.done: [require: [test: plain]]}\nx: {test.nop: [name: plain]}",
  });
  const { root, temporary, check } = saltMaster(
    { web1: { pillar: { word: "plain" } } },
    {
      "salt/top.sls": topOf("app"),
      "salt/_states/site.py": "def done(name): pass",
      "pillar/top.sls": topOf("a"),
    },
    { fileserver_backend: ["roots", "gitfs"], gitfs_remotes: [remote.url] },
  );
  const home = ["--homedir", join(root, "etc/gpgkeys")];
  mkdirSync(home[1], { mode: 0o700 });
  const gpg = (...args: string[]) =>
    execFileSync("gpg", [...home, "--batch", ...args], { input: "plain", stdio: "pipe" }).toString();
  gpg("--passphrase", "", "--quick-generate-key", "Pillar", "future-default");
  const sealed = gpg("--armor", "--auto-key-locate", "local", "--encrypt", "--recipient", "Pillar");
  execFileSync("gpgconf", [...home, "--kill", "all"]);
  await until(() => !listing(root).includes("S.gpg-agent"));
  writeFiles(root, { "pillar/a.sls": `#!yaml|gpg\nword: ${JSON.stringify(sealed)}` });
  const before = listing(root);
  const { code, stdout } = await check();
  expect([code, stdout]).toEqual([
    0,
    "1 of 1 minion would run whole. Blocked: 0. Undecided: 0.\n\nWould run whole:\n  web1\n",
  ]);
  expect(listing(root)).toBe(before);
  expect(listing(temporary)).not.toContain("brine-check-salt");
});

test("a key that decides the highstate blocks every minion", async () => {
  const files = { "salt/top.sls": topOf("a"), "salt/a.sls": "a: test.nop" };
  const { code, stdout } = await saltMaster({ web1: {} }, files, {
    master_tops: { ext_nodes: "enc" },
  }).check();
  expect([code, stdout]).toEqual([1, expect.stringContaining("1. Brine ignores master_tops (config key)")]);
});

test.each([
  [{}, {}, [], 1, /minions holds no minion.*--cache/],
  [{ a: {} }, { cache: "redis" }, [], 1, /cache: redis/],
  [{ a: {} }, {}, ["--target", "b"], 2, /None of Salt's minions matches/],
  [{ a: {} }, {}, ["--target", "a and"], 2, /Bad target/],
])("it says what is wrong with %j, %j and %j", async (cached, config, options, exitCode, message) => {
  const { code, stderr } = await saltMaster(cached, {}, config).check(...options);
  expect([code, stderr]).toEqual([exitCode, expect.stringMatching(message)]);
});
