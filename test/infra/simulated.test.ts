import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { assertRoomFor } from "../../infra/sandbox/simulated.ts";
import { ExchangeKey, NKey } from "../../libs/bus/index.ts";
import { changeKeys, listKeys, resolveTarget } from "../../libs/protocol/index.ts";
import { TestSandbox } from "../support/sandbox.ts";

test("more simulated minions than the host can connect are refused, with the remedy", () => {
  const limit = 20_000;
  expect(() => assertRoomFor(19_000, 1, limit)).not.toThrow();
  expect(() => assertRoomFor(50_000, 3, limit)).not.toThrow();
  expect(() => assertRoomFor(20_000, 1, limit)).toThrow(/limit is 20000.*ulimit.*--cluster/);
  expect(() => assertRoomFor(60_000, 3, limit)).toThrow(/21200 open files.*-Hn\) or simulate fewer/);
  expect(() => assertRoomFor(4500, 3, 4096)).toThrow(/4700 open files/);
  expect(() => assertRoomFor(30_000, 1, 1e6)).not.toThrow();
});

test("a cluster's brokers wait for their turn on a core once minions are simulated", async () => {
  const sandbox = await TestSandbox.up({ args: ["--cluster"] });
  onTestFinished(() => sandbox.destroy());
  const pid = readFileSync(sandbox.path("run/broker-2.pid"), "utf8").trim();
  const policy = () => execFileSync("chrt", ["--pid", pid], { encoding: "utf8" });
  expect(policy()).toContain("SCHED_OTHER");
  await sandbox.dev("up", "--simulate", "1");
  expect(policy()).toContain("SCHED_BATCH");
});

describe("in a sandbox", () => {
  let sandbox: TestSandbox;
  beforeAll(async () => {
    sandbox = await TestSandbox.up({ args: ["--simulate", "3"] });
  });
  afterAll(() => sandbox?.destroy());

  const keys = async () => (await sandbox.client.ask(listKeys, {})).keys;
  const accept = (key) => sandbox.client.ask(changeKeys, { action: "accept", keys: [key] }, 60_000);
  function offer(minion: string) {
    const key = NKey.generate("user");
    return { minion, publicKey: key.publicKey, exchangeKey: new ExchangeKey(key).publicKey };
  }

  test("a preview that omits the groups selects the same minions", async () => {
    const target = { type: "grain", expr: "role:db" };
    const whole = await sandbox.client.ask(resolveTarget, { target });
    expect([whole.matched, whole.selection.groups.length]).toEqual([["sim00002"], 2]);
    expect(await sandbox.client.ask(resolveTarget, { target, omitsGroups: true })).toEqual({
      ...whole,
      selection: { ...whole.selection, groups: [] },
    });
  });

  test("a key that an admin brings must be sound, and takes no other's id or key", async () => {
    const before = await keys();
    await expect(accept(offer("a b"))).rejects.toThrow("an id must be");
    await expect(accept({ ...offer("new"), publicKey: "U" })).rejects.toThrow("not a NATS user key");
    for (const exchangeKey of [new Uint8Array(3), new Uint8Array(32)])
      await expect(accept({ ...offer("new"), exchangeKey })).rejects.toThrow("not an X25519 public key");
    await expect(accept({ ...offer("new"), publicKey: before[0].publicKey })).rejects.toThrow(
      "already belongs to sim00001",
    );
    expect(await accept(offer("sim00001"))).toEqual({ changed: [] });
    expect(await keys()).toEqual(before);
  });

  test("a later up adds minions, leaves a deleted key deleted, and replaces the key of a removed folder", async () => {
    await sandbox.stop("simulator");
    await sandbox.client.ask(changeKeys, { action: "delete", keys: [(await keys())[0]] }, 60_000);
    rmSync(sandbox.path("minions/sim00002"), { recursive: true });
    await sandbox.dev("up", "--simulate", "5");
    const found = await sandbox.returns("-t", "60", "sim*", "grains.item", "id", "role", "environment");
    expect(found).toEqual({
      sim00002: { id: "sim00002", role: "db", environment: "prod" },
      sim00003: { id: "sim00003", role: "cache", environment: "prod" },
      sim00004: { id: "sim00004", role: "worker", environment: "prod" },
      sim00005: { id: "sim00005", role: "web", environment: "staging" },
    });
  });
});
