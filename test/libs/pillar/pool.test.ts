import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { PillarPool, type PillarResult } from "../../../libs/pillar/pool/index.ts";
import { type Dict, fromPlain, toPlain, WholeFloat } from "../../../libs/python/index.ts";
import { type Files, scratchTree, topOf, writeFiles } from "./scratch-tree.ts";

vi.setConfig({ testTimeout: 90_000 });

let buildDir: string;
let worker: string;
let sharedPool: PillarPool;
const lines: string[] = [];
const log = { debug: (line: string) => lines.push(line), warn: (line: string) => lines.push(line) };

function bundle(name: string, contents: string): string {
  const outfile = join(buildDir, `${name}.cjs`);
  const stdin = { contents, resolveDir: join(import.meta.dirname, "../../../libs/pillar") };
  buildSync({ stdin, outfile, bundle: true, platform: "node" });
  return outfile;
}

beforeAll(() => {
  buildDir = mkdtempSync(join(tmpdir(), "brine-pool-"));
  worker = bundle("worker", 'require("./pool/worker.ts").runPillarWorker()');
  sharedPool = new PillarPool({ workerArgv: [worker], log });
}, 60_000);

afterAll(async () => {
  await sharedPool.close();
  rmSync(buildDir, { recursive: true });
});

function ownPool(workerArgv: string[]): PillarPool {
  const pool = new PillarPool({ workerArgv, log });
  onTestFinished(() => pool.close());
  return pool;
}

const minion = (id: string, grains: object = {}) => ({
  id,
  grains: fromPlain({ id, ...grains }) as Dict,
  grainsRevision: JSON.stringify(grains),
});
const fleet = (size: number) => Array.from({ length: size }, (_, at) => minion(`m${at}`));
const shown = (result: PillarResult) => ("error" in result ? result.error.message : toPlain(result.pillar));

function setUp(files: Files, pool = sharedPool) {
  const root = scratchTree({ "top.sls": topOf("main"), ...files });
  const config = fromPlain({ pillar_roots: { base: [root] } }) as Dict;
  const compile = async (...minions: ReturnType<typeof minion>[]) =>
    (await pool.compile(config, minions)).map(shown);
  lines.length = 0;
  return { root, config, compile };
}

describe("revision", () => {
  test("differs at once after every kind of change, and only then", async () => {
    const { root, config } = setUp({ "a.sls": "a: 1", "b.sls": "a: 2", ".git/index": "" });
    const at = (path: string) => join(root, path);
    const { atime, mtime } = statSync(at("a.sls"));
    const changes = [
      () => {
        writeFiles(root, { "a.sls": "a: 3" });
        utimesSync(at("a.sls"), atime, mtime);
      },
      () => writeFiles(root, { "deep/new.jinja": "" }),
      () => renameSync(at("deep"), at("moved")),
      () => rmSync(at("moved/new.jinja")),
      () => symlinkSync("a.sls", at("link.sls")),
      () => {
        symlinkSync("b.sls", at("next"));
        renameSync(at("next"), at("link.sls"));
      },
      () => config.set("pillar_merge_lists", true),
    ];
    const seen = new Set([await sharedPool.revision(config)]);
    for (const change of changes) {
      change();
      seen.add(await sharedPool.revision(config));
      writeFiles(root, { ".git/index": String(seen.size) });
      seen.add(await sharedPool.revision(config));
    }
    expect(seen.size).toBe(changes.length + 1);
  });

  test("follows a root that is a swapped link, and the folders of __env__", async () => {
    const home = scratchTree({ "v1/top.sls": "", "v2/top.sls": "", "envs/qa/top.sls": "" });
    symlinkSync("v1", join(home, "current"));
    const roots = { base: [join(home, "current")], __env__: [join(home, "envs/__env__")] };
    const config = fromPlain({ pillar_roots: roots }) as Dict;
    const seen = new Set([await sharedPool.revision(config)]);
    rmSync(join(home, "current"));
    symlinkSync("v2", join(home, "current"));
    seen.add(await sharedPool.revision(config));
    writeFiles(home, { "envs/qa/top.sls": "#" });
    expect(seen.add(await sharedPool.revision(config)).size).toBe(3);
  });
});

describe("compile", () => {
  test("gives each of a fleet its own result, with values intact", async () => {
    const { config, compile } = setUp({ "main.sls": "me: {{ grains.id }}\n80: 2.0" });
    expect(await compile(...fleet(100))).toEqual(fleet(100).map(({ id }) => ({ me: id, 80: 2 })));
    const [result] = await sharedPool.compile(config, [minion("m0")]);
    expect(result && "pillar" in result && result.pillar.get(80)).toEqual(new WholeFloat(2));
  });

  test("what a template does to its grains reaches no other minion", async () => {
    const { compile } = setUp({
      "main.sls": "{% do grains.seen.append(grains.id) %}seen: {{ grains.seen }}",
    });
    const ids = ["a", "b", "c"];
    expect(await compile(...ids.map((id) => minion(id, { seen: [] })))).toEqual(
      ids.map((id) => ({ seen: [id] })),
    );
  });

  test("renders once a revision, and sees an edit or a new grain at once", async () => {
    const { root, compile } = setUp({
      "main.sls": "n: {{ grains.get('n', 0) }}\nr: x{{ salt.random.rand_int(1, 10**12) }}",
    });
    const [first, concurrent] = await Promise.all([compile(minion("m")), compile(minion("m"))]);
    expect([concurrent, await compile(minion("m"))]).toEqual([first, first]);
    expect(lines).toEqual(
      ["top.sls", "main.sls"].map((file) => `Rendering pillar file ${file} (base) for m`),
    );
    expect(await compile(minion("m", { n: 1 }))).toMatchObject([{ n: 1 }]);
    for (let round = 0; round < 10; round++) {
      writeFiles(root, { "main.sls": `n: ${round}` });
      expect(await compile(minion("m"))).toEqual([{ n: round }]);
    }
  });

  test("sees a file appear outside the roots when a template asked for it", async () => {
    const outside = scratchTree();
    const { config, compile } = setUp({
      "main.sls": `on_call: {{ salt.file.file_exists('${outside}/flag') }}`,
    });
    const before = await sharedPool.revision(config);
    expect(await compile(minion("m"))).toEqual([{ on_call: false }]);
    expect(await sharedPool.revision(config)).toBe(before);
    writeFiles(outside, { flag: "" });
    expect(await sharedPool.revision(config)).not.toBe(before);
    expect(await compile(minion("m"))).toEqual([{ on_call: true }]);
  });

  test("an error carries file and line, and a warning is logged once", async () => {
    const { config } = setUp({
      "top.sls": "base:\n  'a and': [x]\n  m0: [main]",
      "main.sls": "\n{{ nope }}",
    });
    const warnings = [expect.stringContaining("matches nobody")];
    expect(await sharedPool.compile(config, fleet(2))).toEqual([
      {
        error: { file: "main.sls", line: 2, message: expect.stringMatching(/^main\.sls, line 2: .*nope/) },
        warnings,
      },
      { pillar: new Map(), warnings },
    ]);
    expect(lines.filter((line) => line.includes("matches nobody"))).toHaveLength(1);
  });

  test("explain and showTop", async () => {
    const { config } = setUp({
      "top.sls": topOf("a", "b", "c", "d"),
      "lib.sls": "port: 1",
      "a.sls": "include: [{lib: {key: db}}]\ndb: {user: x}",
      "b.sls": "db:",
      "c.sls": "db: {port: 2}",
      "d.sls": "other: 1",
    });
    const reported = async (asked: ReturnType<PillarPool["showTop"]>) => {
      const answer = await asked;
      return "report" in answer ? toPlain(answer.report) : answer;
    };
    expect(await reported(sharedPool.explain(config, minion("m"), "db:port"))).toEqual({
      key: "db:port",
      found: true,
      value: 2,
      history: [
        { file: "lib.sls", env: "base", named_by: "a.sls", action: "set", value: 1 },
        { file: "c.sls", env: "base", named_by: "top.sls", action: "overrode", value: 2 },
      ],
    });
    expect(await reported(sharedPool.explain(config, minion("m"), "db"))).toMatchObject({
      history: ["set", "merged", "left empty", "merged"].map((action) => ({ action })),
    });
    expect(await reported(sharedPool.showTop(config, minion("m")))).toEqual({ base: ["a", "b", "c", "d"] });
  });
});

describe("guards", () => {
  const endless = "{% for y in range(99999) %}{% for z in range(99999) %}{% endfor %}{% endfor %}";
  const aliases = Array.from({ length: 12 }, (_, at) => `a${at + 1}: &a${at + 1} [${`*a${at},`.repeat(9)}]`);
  const forBad = (text: string) => `{% if grains.id.startswith('bad') %}\n${text}\n{% endif %}\nok: true`;

  test.each([
    ["an endless loop", endless, /endless|time limit/],
    ["runaway recursion", "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", /recurs/],
    ["an alias bomb", ["a0: &a0 x", ...aliases].join("\n"), /aliases expand/],
    ["a catastrophic regex", `{{ '${"a".repeat(60)}!' | regex_match('(a+)+$') }}`, /time limit/],
    ["an include that leaves the roots", "include: [../../x]", /outside the roots/],
  ])("%s fails only its minion", async (_, text, cause) => {
    const { compile } = setUp({ "main.sls": forBad(text) });
    const [bad, good] = await compile(minion("bad"), minion("good"));
    expect(bad).toMatch(/^main\.sls/);
    expect(bad).toMatch(cause);
    expect(good).toEqual({ ok: true });
  });

  test("a fleet doesn't wait out a limit once a minion, and a mended file works at once", async () => {
    const { root, compile } = setUp({ "main.sls": `{{ '${"a".repeat(60)}!' | regex_match('(a+)+$') }}` });
    const results = await compile(...fleet(300));
    expect(results.filter((message) => /time limit/.test(String(message)))).toHaveLength(300);
    expect(results.filter((message) => /not tried/.test(String(message))).length).toBeGreaterThan(250);
    writeFiles(root, { "main.sls": "ok: true" });
    expect(await compile(minion("m299"))).toEqual([{ ok: true }]);
  });

  test("a worker that runs out of memory fails only that minion", async () => {
    const hog =
      "{% set l = [] %}{% for n in range(40) %}{% do l.append(('x' * 2000000 ~ n) | upper) %}{% endfor %}";
    const { compile } = setUp({ "main.sls": forBad(hog) }, ownPool(["--max-old-space-size=32", worker]));
    expect(await compile(minion("a"), minion("bad"), minion("b"))).toEqual([
      { ok: true },
      expect.stringMatching(/^main\.sls: .*memory limit/),
      { ok: true },
    ]);
  });

  test("a worker that can't start, and a closed pool, give errors", async () => {
    const pool = ownPool([join(buildDir, "absent.cjs")]);
    const { compile } = setUp({}, pool);
    expect(await compile(minion("a"))).toEqual([expect.stringMatching(/could not start/)]);
    await pool.close();
    expect(await compile(minion("b"))).toEqual(["The master is shutting down."]);
  });

  test("the worker ends when its parent is killed", async () => {
    const { root } = setUp({ "main.sls": "" });
    const script = `new (require("./pool/index.ts").PillarPool)({ workerArgv: [process.argv[2]], log: { debug() {} } })
      .compile(new Map([["pillar_roots", new Map([["base", [process.argv[3]]]])]]), [{ id: "m", grains: new Map(), grainsRevision: "" }])
      .then(() => console.log("ready"))`;
    const parent = spawn(process.execPath, [bundle("parent", script), worker, root]);
    onTestFinished(() => void parent.kill("SIGKILL"));
    await once(parent.stdout, "data");
    const child = readFileSync(`/proc/${parent.pid}/task/${parent.pid}/children`, "utf8").trim();
    expect(child).toMatch(/^\d+$/);
    parent.kill("SIGKILL");
    const isRunning = () => {
      try {
        return !/\) Z /.test(readFileSync(`/proc/${child}/stat`, "utf8"));
      } catch {
        return false;
      }
    };
    await expect.poll(isRunning, { timeout: 30_000 }).toBe(false);
  });
});
