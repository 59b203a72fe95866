import { statSync, symlinkSync, utimesSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { called, lines, reached, withFiles } from "./support.ts";

let sandbox: TestSandbox;

const MASTER = lines("nodegroups: {webs: 'G@role:web'}", "pillar_roots: {base: [pillar], dev: [pillar-dev]}");

beforeAll(async () => {
  sandbox = await TestSandbox.up({
    master: MASTER,
    fleet: [
      { id: "web1", grains: { role: "web", owner: "bob" } },
      { id: "db1", grains: { role: "db", owner: "ann" } },
      { id: "dev1", grains: { role: "web" }, config: { pillarenv: "dev" } },
    ],
    files: {
      "pillar/top.sls": lines(
        "base:",
        "  '*': [common, later]",
        "  webs: [{match: nodegroup}, web]",
        "  db1: [db]",
      ),
      "pillar/common.sls": lines(
        "owner: {{ grains.get('owner', 'nobody') }}",
        "release: one",
        "modules: {ssl: 1}",
        "port: 80",
        "net: {{ salt['network.calc_net']('10.1.2.3', '255.255.0.0') }}",
        "draw: {{ salt['random.get_str'](24, punctuation=False) | yaml_dquote }}",
      ),
      "pillar/later.sls": lines("modules:", "{% for name in [] %}", "  {{ name }}: 1", "{% endfor %}"),
      "pillar/web.sls": "{% import_yaml 'ports.yaml' as ports %}port: {{ ports.web }}\n",
      "pillar/ports.yaml": "web: 8080\n",
      "pillar/db.sls": "db_password: only-for-db1\n",
      "pillar-dev/top.sls": "dev: {dev1: [dev]}\n",
      "pillar-dev/dev.sls": "stage: dev\n",
    },
  });
});
afterAll(() => sandbox?.destroy());

describe("targets", () => {
  test("-I expects exactly the minions that it runs on", async () => {
    expect(await reached(sandbox, "-I", "owner:bob")).toEqual(["web1"]);
    expect(await reached(sandbox, "-C", "not I@owner:bob")).toEqual(["db1", "dev1"]);
  });

  test("a minion with a pillarenv of its own is targeted by the pillar that it sees", async () => {
    expect(await sandbox.returns("-I", "stage:dev", "pillar.items")).toEqual({ dev1: { stage: "dev" } });
    expect(await reached(sandbox, "-I", "release:one")).toEqual(["db1", "web1"]);
  });

  test("match.* knows the master's nodegroups", async () => {
    expect(await sandbox.returns("*", "match.compound", "N@webs and I@owner:bob")).toEqual({
      web1: true,
      db1: false,
      dev1: false,
    });
    expect(await called(sandbox, "dev1", "match.compound", "N@webs")).toBe(true);
  });
});

describe("what a minion gets", () => {
  test("a key that renders empty keeps the earlier mapping", async () => {
    expect(await sandbox.returns("web1", "pillar.item", "modules", "net")).toEqual({
      web1: { modules: { ssl: 1 }, net: "10.1.0.0/16" },
    });
  });

  test("only its own pillar, whatever id it claims", async () => {
    expect(await sandbox.returns("-L", "web1,db1", "pillar.get", "db_password")).toEqual({
      web1: "",
      db1: "only-for-db1",
    });
    await withFiles(sandbox, { "minions/web1/grains": "id: db1\n" }, async () => {
      expect(await sandbox.returns("web1", "pillar.get", "db_password")).toEqual({ web1: "" });
    });
    await sandbox.returns("web1", "saltutil.refresh_grains");
    const { stdout, code } = await sandbox.call("web1", "--id=db1", "pillar.items");
    expect(stdout).not.toContain("only-for-db1");
    expect(code).toBe(69);
  });
});

describe("it is never stale", () => {
  const ownersOf = (name: string) => sandbox.returns("-I", `owner:${name}`, "pillar.get", "owner");

  test("after an edit that keeps the file's size and time", async () => {
    const path = sandbox.path("pillar/common.sls");
    const { atime, mtime } = statSync(path);
    for (const release of ["two", "six", "one"]) {
      sandbox.write(
        "pillar/common.sls",
        sandbox.read("pillar/common.sls").replace(/(?<=release: )\w+/, release),
      );
      utimesSync(path, atime, mtime);
      expect(await sandbox.returns("-I", `release:${release}`, "pillar.get", "release")).toEqual({
        web1: release,
        db1: release,
      });
    }
  });

  test("after grains.set, as a job or through brine-call", async () => {
    await sandbox.returns("db1", "grains.set", "owner", "cy");
    expect(await ownersOf("cy")).toEqual({ db1: "cy" });
    await called(sandbox, "db1", "grains.set", "owner", "di");
    expect(await ownersOf("di")).toEqual({ db1: "di" });
    expect(await sandbox.returns("-G", "owner:di", "grains.get", "owner")).toEqual({ db1: "di" });
  });

  test("after a hand edit of the grains file, with no refresh", async () => {
    sandbox.write("minions/db1/grains", "role: db\nowner: ed\n");
    expect(await sandbox.returns("db1", "pillar.get", "owner")).toEqual({ db1: "ed" });
    sandbox.write("minions/db1/grains", "role: db\nowner: fay\n");
    // No job reaches db1 meanwhile, so only its own report can change the target.
    expect(await until(() => ownersOf("fay").then((found) => found.db1))).toBe("fay");
    sandbox.write("minions/db1/grains", "role: db\nowner: ann\n");
    expect(await sandbox.returns("db1", "saltutil.refresh_grains")).toEqual({ db1: true });
    expect(await ownersOf("ann")).toEqual({ db1: "ann" });
  });

  test("a drawn value holds for targets and jobs until refresh_pillar", async () => {
    const { web1: first } = await sandbox.returns("web1", "pillar.get", "draw");
    await sandbox.runJson("pillar.show_pillar", "web1", "owner=other");
    expect(await reached(sandbox, "-I", `draw:${first}`)).toEqual(["web1"]);
    expect(await sandbox.returns("web1", "saltutil.refresh_pillar")).toEqual({ web1: true });
    expect(await called(sandbox, "web1", "pillar.get", "draw")).not.toBe(first);
  });
});

describe("a pillar that fails", () => {
  test("names file, line and cause, leaves its minion undecided, and spares the others", () =>
    withFiles(sandbox, { "pillar/db.sls": "a: 1\nb: {{ no_such_name }}\n" }, async () => {
      const fault = /db\.sls, line 2.*no_such_name/;
      const job = await sandbox.brine("--static", "--out=json", "-L", "web1,db1", "pillar.get", "port");
      expect(JSON.parse(job.stdout)).toEqual({ web1: 8080, db1: expect.stringMatching(fault) });
      expect(job.code).toBe(1);
      for (const [target, minion] of [
        ["I@owner:bob", "web1"],
        ["not I@owner:bob", "dev1"],
      ]) {
        const { code, stdout, stderr } = await sandbox.brine(
          "--static",
          "--out=json",
          "-C",
          target,
          "test.ping",
        );
        expect({ code, returns: JSON.parse(stdout) }).toEqual({ code: 0, returns: { [minion]: true } });
        expect(stderr).toContain("db1");
        expect(stderr).toMatch(fault);
      }
      expect(await reached(sandbox, "db1")).toEqual(["db1"]);
      expect((await sandbox.brine("db1", "saltutil.refresh_pillar")).code).toBe(1);
      const check = await sandbox.run("--out=json", "pillar.check");
      expect(check.code).toBe(1);
      expect(JSON.parse(check.stdout)).toMatchObject({
        checked: 3,
        failures: { db1: expect.stringMatching(fault) },
      });
    }));

  const aliasBomb = Array.from({ length: 30 }, (_, at) =>
    at === 0
      ? "k0: &k0 [x, x, x, x]"
      : `k${at}: &k${at} [*k${at - 1}, *k${at - 1}, *k${at - 1}, *k${at - 1}]`,
  );

  test.each([
    ["an endless loop", "{% set l = [1] %}{% for i in l %}{% do l.append(i) %}{% endfor %}", /limit/],
    ["runaway recursion", "{% macro m() %}{{ m() }}{% endmacro %}a: {{ m() }}", /200/],
    ["an alias bomb", lines(...aliasBomb), /alias/i],
    [
      "a catastrophic regex",
      `a: {{ '${"a".repeat(60)}!' | regex_match('(a+)+$') }}`,
      /regular expression|regex/,
    ],
    ["an include that leaves the roots", "{% include '../master' %}", /leaves the root/],
    ["a link that leaves the roots", "include: [link]", /outside the roots/],
  ])("%s gets a clear error while other jobs are served", (name, text, cause) =>
    withFiles(sandbox, { "pillar/db.sls": text }, async () => {
      if (name.startsWith("a link")) symlinkSync(sandbox.path("master"), sandbox.path("pillar/link.sls"));
      const [failed, other] = await Promise.all([
        sandbox.returns("db1", "pillar.items"),
        sandbox.returns("web1", "pillar.get", "port"),
      ]);
      expect(failed.db1).toMatch(/(db|link)\.sls/);
      expect(failed.db1).toMatch(cause);
      expect(other).toEqual({ web1: 8080 });
    }),
  );
});

describe("brine-run", () => {
  test("pillar.explain lists the files that set a key, in order", async () => {
    expect(await sandbox.runJson("pillar.explain", "web1", "port")).toMatchObject({
      value: 8080,
      history: [
        { file: "common.sls", action: "set", value: 80 },
        { file: "web.sls", action: "overrode", value: 8080 },
      ],
    });
  });

  test("cache.pillar gives what targets see", async () => {
    expect(await sandbox.runJson("cache.pillar", "dev*")).toEqual({ dev1: { stage: "dev" } });
  });

  test("pillar.show_top and show_pillar, with keywords for grains", async () => {
    expect(await sandbox.runJson("pillar.show_top", "web1")).toEqual({ base: ["common", "later", "web"] });
    expect(await sandbox.runJson("pillar.show_pillar", "db1")).toMatchObject({ owner: "ann", port: 80 });
    expect(await sandbox.runJson("pillar.show_pillar", "db1", "role=web")).toMatchObject({
      owner: "ann",
      port: 8080,
    });
    expect(await sandbox.runJson("pillar.show_pillar", "new9", "owner=flo")).toMatchObject({ owner: "flo" });
    expect(await sandbox.run("pillar.show_pillar", "new9")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("not an accepted minion"),
    });
  });
});
