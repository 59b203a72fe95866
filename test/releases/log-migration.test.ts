// A master lifts the size limit of a log that a release wrote, and a kill at that moment loses nothing.
import { cpSync, readdirSync, readFileSync, rmSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { RELEASES, releaseRoot } from "../../scripts/releases.mjs";
import { Host, type Running, says, stop } from "../fleet/production/host.ts";

describe.each(RELEASES)("the log that release %s wrote", (release) => {
  let host: Host;
  let stream: string;
  const store = () => host.path("master/var/lib/brine/broker");
  const settings = () => JSON.parse(readFileSync(join(stream, "meta.inf"), "utf8"));

  async function startBroker(): Promise<Running> {
    const broker = host.startBroker();
    await says(broker, "Server is ready");
    return broker;
  }

  beforeAll(async () => {
    host = new Host();
    host.write("master/master", "auto_accept: true");
    host.root = releaseRoot(release);
    const { master, broker } = await host.serve();
    const minion = host.startMinion("m");
    await host.answers("m");
    // Between an install and the master's restart, this tree's commands meet the release's master.
    host.root = undefined;
    await host.answers("m");
    for (const each of [minion, master, broker]) await stop(each);
    host.write("master/master", "");
    const account = readdirSync(join(store(), "jetstream")).find((name) => name.startsWith("A"));
    stream = join(store(), "jetstream", account, "streams/BRINE");
    cpSync(store(), host.path("written"), { recursive: true, preserveTimestamps: true });
  });
  afterAll(() => host?.destroy());

  function putBack(): void {
    rmSync(store(), { recursive: true });
    cpSync(host.path("written"), store(), { recursive: true, preserveTimestamps: true });
    expect(settings().max_bytes).toBeGreaterThan(0);
  }

  async function expectItWhole(): Promise<void> {
    const broker = await startBroker();
    const master = await host.startMaster();
    expect(master.output).toContain("Leading 1 minions");
    expect(settings().max_bytes).toBe(-1);
    await stop(master);
    await stop(broker);
  }

  it.each(["master", "broker", "master and broker"])(
    "survives kill -9 of the %s as its settings change",
    async (who) => {
      putBack();
      const running = { broker: await startBroker(), master: host.start(["brine-master", "-c", "master"]) };
      const victims = who.split(" and ").map((name) => running[name]);
      const watcher = watch(stream, (_, file) => {
        if (file.startsWith("meta")) for (const { child } of victims) child.kill("SIGKILL");
      });
      await Promise.all(victims.map(({ done }) => done));
      watcher.close();
      await stop(running.master);
      await stop(running.broker);
      await expectItWhole();
    },
  );

  it.each([
    ["its settings emptied", () => ({ "meta.inf": "" })],
    [
      "new settings and the old checksum",
      () => ({ "meta.inf": JSON.stringify({ ...settings(), max_bytes: -1 }) }),
    ],
    ["its checksum emptied", () => ({ "meta.sum": "" })],
  ])("survives a kill that leaves %s", async (_, leftBehind) => {
    putBack();
    for (const [file, text] of Object.entries(leftBehind())) writeFileSync(join(stream, file), text);
    await expectItWhole();
  });
});
