import { afterAll, beforeAll, expect, test } from "vitest";
import { until } from "../../support/commands.ts";
import { gitRepository } from "../../support/git-repository.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { lines } from "./support.ts";

let sandbox: TestSandbox;

const python = { python_executable: "/usr/bin/python3" };
const returned = async (...argv: string[]) => (await sandbox.returns("-t", "60", "web1", ...argv)).web1;
const rackGrain = (rack: string) => `def rack(): return {'rack': '${rack}'}`;

beforeAll(async () => {
  sandbox = await TestSandbox.up({
    master: python,
    fleet: [{ id: "web1", config: python }],
    files: { "states/_grains/rack.py": rackGrain("r7") },
  });
});
afterAll(() => sandbox?.destroy());

test("the site's grains are targetable, and follow an edit by the next job", async () => {
  await until(async () => (await sandbox.runJson("cache.grains")).web1?.rack === "r7");
  sandbox.write("states/_grains/rack.py", rackGrain("r8"));
  expect(await returned("grains.get", "rack")).toBe("r8");
  expect(await sandbox.runJson("manage.up", "rack:r8", "grain")).toEqual(["web1"]);
});

test("modules come from the master with no sync, in Python and JavaScript, and are never stale", async () => {
  sandbox.write(
    "states/_modules/mine_too.py",
    "__virtualname__ = 'test'\ndef __virtual__(): return True\ndef echo(t): return 'site'",
  );
  expect(await returned("test.echo", "a")).toBe("site");
  sandbox.write("states/_modules/app.mjs", "export { version } from './lib/version.mjs';");
  for (const version of [1, 2]) {
    sandbox.write("states/_modules/lib/version.mjs", `export const version = () => ${version};`);
    expect(await returned("app.version")).toBe(version);
  }
  const { stdout } = await sandbox.call("web1", "--out=json", "test.echo", "a");
  expect(JSON.parse(stdout)).toEqual({ local: "site" });
});

test("the master checks a highstate with the site's states, and runs none of its functions", async () => {
  sandbox.write(
    "states/_states/note.py",
    "def kept(name): return dict(result=True, changes={}, comment='kept')",
  );
  sandbox.write("states/s.sls", "#!py\ndef run(): return {__salt__['test.echo']('a'): {'note.kept': []}}");
  expect(Object.values(await returned("state.apply", "s"))).toMatchObject([
    { name: "site", comment: "kept" },
  ]);
  const { stdout, code } = await sandbox.run("--out=json", "state.check", "mods=s");
  expect(stdout).toContain("test.echo");
  expect(code, stdout).toBe(0);
});

test("a site's runner runs on the master, and calls Brine's", async () => {
  sandbox.write("states/_runners/fleet.py", "def count(plus=0): return len(__salt__['manage.up']()) + plus");
  expect(await sandbox.runJson("fleet.count", "plus=2")).toBe(3);
  const { stdout, code } = await sandbox.run("salt.cmd", "test.ping");
  expect([stdout.trim(), code]).toEqual(["'salt.cmd' is not available.", 1]);
});

test("each job's pillar asks the sources and runners again, and a failure withholds all of it", async () => {
  sandbox.write("pillar/top.sls", "base: {'*': [peers]}");
  sandbox.write("pillar/peers.sls", "peers: {{ salt.saltutil.runner('cache.grains', tgt='web*') | list }}");
  sandbox.write("master.d/sources.conf", `ext_pillar: [cmd_yaml: cat ${sandbox.path("cmdb.yaml")}]`);
  expect((await sandbox.brine("-t", "60", "web1", "pillar.items")).stdout).toMatch(
    /ext_pillar cmd_yaml: .*exit code 1/,
  );
  for (const tier of ["gold", "lead"]) {
    sandbox.write("cmdb.yaml", `tier: ${tier}`);
    expect(await returned("pillar.items")).toEqual({ peers: ["web1"], tier });
  }
  sandbox.write(
    "pillar/peers.sls",
    "{{ salt.saltutil.runner('cache.grains', tgt='a:b', tgt_type='pillar') }}",
  );
  expect((await sandbox.run("pillar.check")).stdout).toContain("can't choose minions by their pillar");
  sandbox.write("pillar/peers.sls", "");
});

test("git serves files, modules and pillar, and the update runners fetch at once", async () => {
  const repository = gitRepository(sandbox.path("repository"));
  const commit = (n: number) =>
    repository.commit({
      "_modules/formula.py": `def n(): return [${n}, __pillar__['n']]`,
      "p/top.sls": "base: {'*': [n]}",
      "p/n.sls": `n: ${n}`,
    });
  commit(1);
  const sources = lines(
    `gitfs_remotes: ['${repository.url}']`,
    `ext_pillar: [git: ['master ${repository.url}']]`,
    "git_pillar_root: p",
  );
  sandbox.write("master.d/sources.conf", sources);
  for (const n of [2, 3]) {
    commit(n);
    expect([await sandbox.runJson("fileserver.update"), await sandbox.runJson("git_pillar.update")]).toEqual([
      true,
      true,
    ]);
    expect(await returned("formula.n")).toEqual([n, n]);
  }
});

test("with the master away, a minion has the grains that the site's code last gave", async () => {
  await sandbox.stop("master");
  const { stdout } = await sandbox.call("web1", "--out=json", "grains.get", "rack");
  expect(JSON.parse(stdout)).toEqual({ local: "r8" });
});
