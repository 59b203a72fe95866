import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { isAlive, until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { called, lines, rowsOf, withFiles } from "./support.ts";

let sandbox: TestSandbox;

const LARGE = createHash("shake256", { outputLength: 3_500_000 }).update("large").digest();

/** One field of each state's result on web1, by state id. */
async function applied(field: string, ...argv: string[]) {
  const { web1 } = await sandbox.returns("web1", "state.apply", ...argv);
  if (Array.isArray(web1) || typeof web1 === "string") throw new Error(String(web1));
  return Object.fromEntries(Object.values(web1).map((result) => [result.__id__, result[field]]));
}

beforeAll(async () => {
  sandbox = await TestSandbox.up({
    master: lines(
      "nodegroups: {webs: 'G@role:web'}",
      "file_roots: {base: [states], dev: [states-dev]}",
      "state_top: site.sls",
      "failhard: True",
      "file_ignore_glob: ['*.bak']",
      "file_ignore_regex: ['/\\.git$']",
    ),
    fleet: [
      { id: "web1", grains: { role: "web" } },
      { id: "db1", grains: { role: "db" } },
    ],
    files: {
      "pillar/site.sls": "base: {'*': [app]}\n",
      "states/site.sls": lines("base:", "  webs: [{match: nodegroup}, motd]", "  db1: [db]"),
      "states/db.sls": "db: test.nop\n",
      "states/motd.sls": lines(
        "{% from 'map.jinja' import paths with context %}",
        "motd:",
        "  file.managed:",
        "    - name: {{ paths.motd }}",
        "    - source: salt://motd.j2",
        "    - template: jinja",
        "    - makedirs: True",
      ),
      "states/map.jinja": lines(
        "{% import_yaml 'defaults.yaml' as defaults %}{% import_json 'defaults.json' as more %}",
        "{% set paths = salt['grains.filter_by']({'web': {'motd': pillar.out ~ defaults.slash ~ more.name}}, 'role') %}",
      ),
      "states/defaults.yaml": "\ufeffslash: /\r\n",
      "states/defaults.json": '{"name": "motd"}',
      "states/motd.j2": "{{ pillar.greeting }} from {{ grains.id }}\n",
      "states/halt.sls": lines("first: test.fail_without_changes", "second: test.nop"),
      "states/gate.sls": lines(
        "wait:",
        "  cmd.run:",
        "    - name: echo $$ > {{ pillar.out }}/{{ pillar.gate }}.pid; until [ -e {{ pillar.out }}/{{ pillar.gate }} ]; do sleep 0.05; done",
        "after:",
        "  file.managed: [{name: '{{ pillar.out }}/{{ pillar.gate }}.after'}, {contents: done}]",
      ),
      "states/large.bin": LARGE,
      "states/large.sls":
        "large: {file.managed: [{name: '{{ pillar.out }}/large'}, {source: 'salt://large.bin'}]}\n",
      "states/hello.sh": '#!/bin/sh\necho "{{ pillar.greeting }} $1"\n',
      "states/old.bak": "hidden",
      "states/.git/config": "hidden",
      "states-dev/db.sls": "in_dev: test.nop\n",
      "out/.keep": "",
    },
  });
  sandbox.write("pillar/app.sls", lines(`out: ${sandbox.path("out")}`, "greeting: hello"));
});
afterAll(() => sandbox?.destroy());

describe("state.apply", () => {
  test("the highstate follows the master's top file and nodegroups; test=True changes nothing", async () => {
    expect(await applied("result", "test=True")).toEqual({ motd: null });
    expect(existsSync(sandbox.path("out/motd"))).toBe(false);
    expect(await applied("result")).toEqual({ motd: true });
    expect(sandbox.read("out/motd")).toBe("hello from web1\n");
    expect(await applied("changes")).toEqual({ motd: {} });
  });

  test("pillar= overrides for one run, and the output shows the diff", async () => {
    const { stdout, code } = await sandbox.brine("web1", "state.apply", "pillar={greeting: bye}");
    expect(code).toBe(0);
    expect(stdout).toMatch(/-hello from web1\s+\+bye from web1.*Succeeded: 1 \(changed=1\)/s);
    await called(sandbox, "web1", "state.apply");
    expect(sandbox.read("out/motd")).toBe("hello from web1\n");
  });

  test("saltenv= chooses the tree", async () => {
    expect(await applied("result", "db", "saltenv=dev")).toEqual({ in_dev: true });
  });

  test("the master's failhard holds, and each result is a row", async () => {
    const jid = await sandbox.publish("web1", "state.apply", "db,halt");
    expect(await sandbox.closed(jid)).toEqual({ web1: "failed" });
    const query =
      "select sls, state_id, fun, result from brine.state_results where jid = $1 order by position";
    expect(await rowsOf(sandbox, query, [jid])).toEqual([
      { sls: "db", state_id: "db", fun: "test.nop", result: true },
      { sls: "halt", state_id: "first", fun: "test.fail_without_changes", result: false },
    ]);
  });

  async function startGated(gate: string) {
    const jid = await sandbox.publish("web1", "state.apply", "gate", `pillar={gate: ${gate}}`);
    return { jid, pid: await until(() => Number(sandbox.read(`out/${gate}.pid`))) };
  }

  test("one run at a time: a second is refused, and a queued one waits", async () => {
    const { jid } = await startGated("one");
    for (const refused of [
      await sandbox.brine("web1", "state.apply", "db"),
      await sandbox.call("web1", "state.apply", "db"),
    ]) {
      expect(refused.stdout).toContain(jid);
      expect(refused.code).toBe(1);
    }
    const queued = await sandbox.publish("web1", "state.apply", "db", "queue=True");
    await until(async () => (await sandbox.returns("web1", "state.running")).web1.length === 2);
    expect(await sandbox.outcomes(queued)).toEqual({ web1: "running" });
    sandbox.write("out/one", "");
    expect([await sandbox.closed(jid), await sandbox.closed(queued)]).toEqual([
      { web1: "succeeded" },
      { web1: "succeeded" },
    ]);
  });

  test("a killed run ends its command, runs no more, and blocks nobody", async () => {
    const { jid, pid } = await startGated("two");
    await sandbox.brine("web1", "saltutil.kill_job", jid);
    expect(await sandbox.closed(jid)).toEqual({ web1: "killed" });
    await until(() => !isAlive(pid));
    expect(await applied("result", "db")).toEqual({ db: true });
    expect(existsSync(sandbox.path("out/two.after"))).toBe(false);
  });
});

describe("the file server", () => {
  test("a file larger than a message arrives whole, and is fetched once", async () => {
    const hash = createHash("sha256").update(LARGE).digest("hex");
    const cachedInode = () => statSync(sandbox.path("minions/web1/var/cache/brine/minion/by-hash", hash)).ino;
    expect(await applied("result", "large")).toEqual({ large: true });
    const first = cachedInode();
    const copy = sandbox.path("out/copy");
    expect(await sandbox.returns("web1", "cp.get_file", "salt://large.bin", copy)).toEqual({ web1: copy });
    for (const path of [sandbox.path("out/large"), copy]) expect(readFileSync(path).equals(LARGE)).toBe(true);
    expect(cachedInode()).toBe(first);
  });

  test("cmd.script renders and runs a served script", async () => {
    expect(
      await sandbox.returns("web1", "cmd.script", "salt://hello.sh", "world", "template=jinja"),
    ).toMatchObject({
      web1: { retcode: 0, stdout: "hello world" },
    });
  });

  test("slsutil.renderer renders a served file or a string", async () => {
    expect(await sandbox.returns("web1", "slsutil.renderer", "salt://defaults.yaml")).toEqual({
      web1: { slash: "/" },
    });
    const text =
      "string={% import_yaml 'defaults.yaml' as d %}[{{ d.slash }}{{ n }}, {{ salt.match.compound('N@webs') }}]";
    expect(await called(sandbox, "web1", "slsutil.renderer", text, "n=1")).toEqual(["/1", true]);
  });

  test("the fileserver runners list what is served", async () => {
    expect(await sandbox.runJson("fileserver.update")).toBe(true);
    expect(await sandbox.runJson("fileserver.envs")).toEqual(["base", "dev"]);
    expect(await sandbox.runJson("fileserver.file_list", "saltenv=dev")).toEqual(["db.sls"]);
    expect(await sandbox.runJson("fileserver.dir_list")).toEqual([]);
  });

  test("nothing outside file_roots is served, nor what is ignored", async () => {
    symlinkSync(sandbox.path("pillar/app.sls"), sandbox.path("states/link"));
    for (const path of ["../pillar/app.sls", "link"]) {
      const { web1 } = await sandbox.returns("web1", "cp.get_file_str", `salt://${path}`);
      expect(web1).toContain("outside the roots");
    }
    for (const path of ["old.bak", ".git/config"]) {
      expect(await sandbox.returns("web1", "cp.get_file_str", `salt://${path}`)).toEqual({ web1: false });
    }
  });
});

describe("brine-run state.check", () => {
  const LACKING = lines(
    "{% set nodes = salt['consul.list_nodes']() %}{% set now = salt['cmd.run']('date') %}",
    "logs: lvm.lv_present",
    "data: lvm.lv_present",
    "conf: {file.managed: [{name: /etc/app.conf}, {no_such_option: 1}]}",
  );

  test("passes a tree that Brine can run, offline minions included", async () => {
    await sandbox.stop("minion-db1");
    const { code, stdout } = await sandbox.run("--out=json", "state.check");
    expect(JSON.parse(stdout)).toMatchObject({ checked: 2, ready: 2, states: 2, errors: [] });
    expect(code).toBe(0);
    expect(await sandbox.runJson("state.check", "role:db", "grain", "mods=db", "saltenv=dev")).toMatchObject({
      checked: 1,
      ready: 1,
      states: 1,
    });
    expect((await sandbox.run("state.check", "nobody")).code).toBe(2);
    expect((await sandbox.run("state.check", "saltenv=misspelt")).code).toBe(1);
  });

  test("adds up what Brine lacks, and groups the errors", () =>
    withFiles(
      sandbox,
      {
        "states/site.sls": "base: {'*': [lacking, python], db1: [loop]}\n",
        "states/lacking.sls": LACKING,
        "states/python.sls": "#!mako\n",
        "states/loop.sls": "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
      },
      async () => {
        const { code, stdout } = await sandbox.run("--out=json", "state.check");
        expect(JSON.parse(stdout)).toEqual({
          checked: 2,
          ready: 0,
          states: 6,
          without_states: { count: 0, minions: [] },
          errors: [
            { message: expect.stringContaining("python.sls"), count: 2, minions: ["db1", "web1"] },
            { message: expect.stringContaining("loop.sls"), count: 1, minions: ["db1"] },
          ],
          missing: {
            functions: { "lvm.lv_present": 4 },
            arguments: {},
            template_calls: { "consul.list_nodes": 2, "renderer:mako": 2 },
          },
          ignored: { "file.managed:no_such_option": 2 },
          not_evaluated: { "cmd.run": 2 },
        });
        expect(code).toBe(1);
      },
    ));

  test("reports a minion whose pillar fails", () =>
    withFiles(sandbox, { "pillar/app.sls": "{{ oops }}" }, async () => {
      expect((await sandbox.runJson("state.check", "db1")).errors).toEqual([
        { message: expect.stringMatching(/pillar.*app\.sls, line 1/), count: 1, minions: ["db1"] },
      ]);
    }));
});
