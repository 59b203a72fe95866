import { describe, expect, test } from "vitest";
import { type Dict, dict } from "../../../libs/python/index.ts";
import { localClaims } from "../../../libs/site/index.ts";
import { needsMasterSettings } from "../../../services/minion/jobs/execute-calls.ts";
import { builtins } from "../../../services/minion/runtime/index.ts";
import { scratchMinion } from "../../support/scratch-minion.ts";

const modeOf = (fun: string, opts: Dict, kwargs = dict()) =>
  builtins.modeOf({ fun, args: [], kwargs }, localClaims(opts));

describe("returns", () => {
  test.each([
    ["test.false", [], {}, false, 0],
    ["test.retcode", [7], {}, true, 7],
    ["test.echo", [{ result: false }], {}, { result: false }, 1],
    ["nosuch.thing", [], {}, "'nosuch.thing' is not available.", 1],
    ["test.constructor", [], {}, "'test.constructor' is not available.", 1],
    [
      "test.ping",
      [],
      { colour: "red" },
      "ERROR executing 'test.ping': The following keyword arguments are not valid: colour=red",
      1,
    ],
    ["test.echo", [], {}, expect.stringMatching(/^Passed invalid arguments to test.echo: missing/), 1],
    ["test.exception", ["boom"], {}, "The minion function caused an exception: Error: boom", 1],
    ["test.cross_test", ["test.retcode"], {}, true, 0],
    ["pillar.get", ["a:b"], {}, 1, 0],
  ])("%s %j %j", async (fun, args, kwargs, value, retcode) => {
    const minion = await scratchMinion({ pillar: { a: { b: 1 } } });
    expect(await minion.run(fun, args, kwargs)).toMatchObject({ value, retcode, success: retcode === 0 });
  });

  test("pillar is fetched only when needed, from the environment asked for", async () => {
    const asked: unknown[] = [];
    const minion = await scratchMinion({
      host: { pillar: async (options) => dict({ n: asked.push(options) }) },
    });
    await minion.value("grains.get", ["os"]);
    await minion.value("pillar.get", ["n"], { pillarenv: "dev" });
    expect(asked).toEqual([{ pillarenv: "dev" }]);
  });
});

test("every function is documented, and sys describes it", async () => {
  const minion = await scratchMinion();
  expect(
    [...(await minion.context.catalog.listFunctions())].filter(([, { doc }]) => doc.length < 10),
  ).toEqual([]);
  expect(await minion.value("sys.list_functions", ["test.ech*"])).toEqual(["test.echo"]);
  expect(await minion.value("sys.argspec", ["test.retcode"])).toEqual({
    "test.retcode": { args: ["code"], defaults: [42], varargs: null, kwargs: null },
  });
});

test("a template isolates a command", async () => {
  expect(await modeOf("cmd.run", dict())).toBe("supervised");
  expect(await modeOf("cmd.run", dict(), dict({ template: "jinja" }))).toBe("isolated");
});

test("a template given by position isolates its call too", async () => {
  const call = { fun: "cp.get_file", args: ["salt://a", "/a", "base", false, "jinja"], kwargs: dict() };
  expect(await builtins.modeOf(call)).toBe("isolated");
});

test.each([
  ["state.apply", {}, true],
  ["match.compound", {}, true],
  ["mine.update", {}, true],
  ["mine.send", {}, true],
  ["cp.get_template", {}, true],
  ["slsutil.renderer", {}, true],
  ["cmd.script", { template: "jinja" }, true],
  ["cmd.run", { template: false }, false],
  ["test.arg", { template: "jinja" }, false],
  ["test.ping", {}, false],
  ["nosuch.thing", {}, false],
])("%s %j asks the master for its settings: %s", async (fun, kwargs, asks) => {
  expect(await needsMasterSettings([{ fun, args: [], kwargs: dict(kwargs) }])).toBe(asks);
});

describe("site modules", () => {
  const tree = {
    "site/shop.mjs": `
      export async function greet(name, times) {
        const { stdout } = await this.run(["echo", name]);
        return { said: stdout.repeat(times), owner: (await this.pillar()).owner, id: this.grains.id };
      }
      greet.params = ["name", { times: 1 }];
      greet.doc = "Greets.";
      export function fail() { throw new Error("no stock"); }`,
    "site/test.cjs": "exports.echo = function (...args) { return [args, this.kwargs]; };",
    "site/broken.js": "exports.a = (",
    "site/loop.js": "for (;;) {}",
  };
  const { "site/loop.js": _loop, ...loadable } = tree;

  test("finding one doesn't load it", async () => {
    const { context } = await scratchMinion({ tree });
    for (const name of ["loop.any", "sys.doc", "mine.update"]) {
      expect(await modeOf(name, context.opts)).toBe("isolated");
    }
  });

  test("they take arguments, reach the minion, and override built-in functions one by one", async () => {
    const minion = await scratchMinion({ tree: loadable, pillar: { owner: "bo" } });
    expect(await minion.value("shop.greet", ["a"], { times: 2 })).toEqual({
      said: "aa",
      owner: "bo",
      id: "test-minion",
    });
    expect(await minion.value("test.echo", [1], { a: 2 })).toEqual([[1], { a: 2 }]);
    expect(await minion.value("test.ping")).toBe(true);
    expect(await minion.value("sys.doc", ["shop.greet"])).toEqual({
      "shop.greet": "shop.greet(name, times=1)\n\nGreets.",
    });
  });

  test("failures name the file", async () => {
    const minion = await scratchMinion({ tree: loadable });
    expect(await minion.value("broken.a")).toMatch(/site\/broken.js failed to load at line 1/);
    expect(await minion.value("shop.fail")).toMatch(/shop.mjs failed: no stock/);
    expect(await minion.run("shop.none")).toMatchObject({ unknownFunction: true });
    expect(await minion.value("sys.list_modules")).toContain("shop");
    expect(minion.logged.join()).toContain("broken.js");
  });
});
