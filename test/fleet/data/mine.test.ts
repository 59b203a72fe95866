import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { runCommand, until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { called, lines, reached, withFiles } from "./support.ts";

let sandbox: TestSandbox;

const alias = (grain: string) => [{ mine_function: "grains.get" }, grain];
const read = async (reader: string, ...argv: string[]) =>
  (await sandbox.returns(reader, "mine.get", ...argv))[reader];

beforeAll(async () => {
  sandbox = await TestSandbox.up({
    master: { nodegroups: { caches: "I@tier:ca*" } },
    fleet: [
      {
        id: "redis1",
        grains: { environment: "dev", roles: ["redis"], site: "ams" },
        config: { mine_functions: { site: alias("site") }, mine_interval: 0.01 },
      },
      { id: "redis2", grains: { environment: "prod", roles: ["redis"], site: "fra" } },
      { id: "web1", grains: { environment: "dev", roles: ["web"] }, config: { module_dirs: ["../../site"] } },
    ],
    files: {
      "pillar/top.sls": "base: {'*': [mine], 'redis*': [cache]}\n",
      "pillar/cache.sls": "tier: cache\n",
      "pillar/mine.sls": lines(
        "mine_functions:",
        "  network.interfaces: []",
        "  who: [{mine_function: grains.get}, id]",
        "  in_group: [{mine_function: match.compound}, 'N@caches']",
        "  for_web: {mine_function: test.ping, allow_tgt: 'roles:web', allow_tgt_type: grain}",
      ),
      "site/app.mjs": lines(
        "export async function peers(name) {",
        "  return { from: this.id, peers: await this.call('mine.get', ['redis*', name]) };",
        "}",
      ),
    },
  });
  await until(async () => Object.keys(await sandbox.runJson("mine.get", "*", "who")).length === 3);
});
afterAll(() => sandbox?.destroy());

describe("the mine", () => {
  test("holds the functions of the configuration and of the pillar, under their aliases", async () => {
    expect(await read("web1", "*", "site,who")).toEqual({
      site: { redis1: "ams" },
      who: { redis1: "redis1", redis2: "redis2", web1: "web1" },
    });
    expect(await sandbox.runJson("mine.get", "*1", "site,in_group")).toEqual({
      site: { redis1: "ams" },
      in_group: { redis1: true, web1: false },
    });
    expect(await sandbox.runJson("cache.mine", "web1")).toMatchObject({ web1: { who: "web1" } });
  });

  test("a minion that has no grains matches no target on them, nor its negation", async () => {
    const dir = sandbox.path("minions/bare");
    const pki = "pki/minion/join.json";
    sandbox.write("minions/bare/minion", "id: bare\n");
    sandbox.write(`minions/bare/${pki}`, sandbox.read("join.json"));
    // brine-call asks to be accepted, and reports no grains.
    await runCommand("brine-call", ["-c", dir, "test.ping"]);
    expect((await sandbox.key("-y", "-a", "bare")).code).toBe(0);
    await called(sandbox, "bare", "mine.send", "network.interfaces");
    expect(await sandbox.runJson("cache.grains", "bare")).toEqual({ bare: null });
    const holders = async (target: string) =>
      Object.keys(await read("web1", target, "network.interfaces", "compound"));
    expect(await holders("G@environment:dev and G@roles:redis")).toEqual(["redis1"]);
    expect(await holders("not G@roles:redis")).toEqual(["web1"]);
    expect(await holders("b*")).toEqual(["bare"]);
  });

  test("a minion matches pillar only exactly, but through the master's nodegroups", async () => {
    const both = { redis1: "redis1", redis2: "redis2" };
    expect(await read("web1", "tier:cache", "who", "pillar")).toEqual(both);
    expect(await read("web1", "tier:c*", "who", "pillar")).toEqual({});
    expect(await read("web1", "I@tier:c* or J@tier:c. or web1", "who", "compound")).toEqual({ web1: "web1" });
    expect(await read("web1", "tier:c", "who", "pillar_pcre")).toContain("only exactly");
    expect(await read("web1", "N@caches", "who", "compound")).toEqual(both);
    expect(await sandbox.runJson("mine.get", "tier:c*", "who", "pillar")).toEqual(both);
  });

  test("allow_tgt and the master's mine_get limit who may read", async () => {
    expect(await sandbox.returns("-L", "web1,redis2", "mine.get", "redis1", "for_web")).toEqual({
      web1: { redis1: true },
      redis2: {},
    });
    await withFiles(sandbox, { "master.d/mine.conf": "mine_get: {'web.*': [wh.]}\n" }, async () => {
      expect(await sandbox.returns("-L", "web1,redis2", "mine.get", "redis1", "who,site")).toEqual({
        web1: { who: { redis1: "redis1" } },
        redis2: {},
      });
    });
  });

  test("mine_interval keeps entries fresh, and age=True says how fresh", async () => {
    await sandbox.returns("redis1", "grains.set", "site", "lon");
    await until(async () => (await sandbox.runJson("mine.get", "redis1", "site")).redis1 === "lon");
    expect(await sandbox.runJson("mine.get", "redis1", "site", "age=True")).toEqual({
      redis1: { value: "lon", age_seconds: expect.any(Number), updated: expect.stringMatching(/^\d{4}-/) },
    });
  });

  test("send, delete, flush and update change it at once", async () => {
    await sandbox.returns("redis2", "mine.send", "note", "mine_function=test.echo", "hello");
    expect(await read("web1", "*", "note")).toEqual({ redis2: "hello" });
    await sandbox.returns("redis2", "mine.delete", "note");
    expect(await read("web1", "*", "note")).toEqual({});
    await sandbox.returns("redis2", "mine.flush");
    expect(await read("web1", "redis2", "who")).toEqual({});
    await sandbox.returns("redis2", "mine.update");
    expect(await read("web1", "redis2", "who")).toEqual({ redis2: "redis2" });
  });

  test("a site module reads it, as a job and through brine-call", async () => {
    const expected = { from: "web1", peers: { redis1: "lon" } };
    expect(await sandbox.returns("web1", "app.peers", "site")).toEqual({ web1: expected });
    expect(await called(sandbox, "web1", "app.peers", "site")).toEqual(expected);
  });
});

describe("brine-call", () => {
  test("works with the daemon stopped, and its grains count for targets", async () => {
    await sandbox.stop("minion-redis2");
    expect(await called(sandbox, "redis2", "pillar.get", "tier")).toBe("cache");
    await called(sandbox, "redis2", "grains.append", "roles", "spare");
    await called(sandbox, "redis2", "mine.send", "note", "mine_function=test.echo", "kept");
    expect(await read("web1", "roles:spare", "note", "grain")).toEqual({ redis2: "kept" });
    expect(await sandbox.runJson("manage.down")).toContain("redis2");
  });

  test("with no broker it says so, and --local still works", async () => {
    await sandbox.dev("down");
    expect(await sandbox.call("redis2", "pillar.get", "tier")).toMatchObject({
      code: 69,
      stderr: expect.stringContaining("--local"),
    });
    expect(await called(sandbox, "redis2", "--local", "pillar.get", "tier")).toBe("cache");
    await called(sandbox, "redis2", "--local", "grains.set", "rack", "7");
  });
});

test("the mine outlives a restart of everything, and forgets a deleted minion", async () => {
  await sandbox.dev("up");
  expect(await read("web1", "*", "note")).toEqual({ redis2: "kept" });
  expect(await reached(sandbox, "-G", "rack:7")).toEqual(["redis2"]);
  expect((await sandbox.key("-y", "-d", "redis2")).code).toBe(0);
  expect(await read("web1", "*", "note")).toEqual({});
  expect(await sandbox.runJson("mine.get", "redis*", "who")).toEqual({ redis1: "redis1" });
});
