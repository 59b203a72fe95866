import { rmSync } from "node:fs";
import { afterAll, beforeAll, expect, it } from "vitest";
import { connectTo, connectToEnrol, readJoinFile } from "../../../libs/bus/index.ts";
import { loadMasterConfig, masterPaths } from "../../../libs/config/index.ts";
import { daemonConnectionName } from "../../../libs/protocol/index.ts";
import { RELEASES, releaseRoot } from "../../../scripts/releases.mjs";
import { joinMinion, keysOf, succeeds } from "../../releases/support.ts";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { lacksPostgres } from "../faults/fleet.ts";

let sandbox: TestSandbox;
let stopOld: () => Promise<unknown>;

beforeAll(async () => {
  sandbox = await TestSandbox.up({
    fleet: ["new"],
    master: { auto_accept: false },
    args: ["--database", "postgres"],
  });
  stopOld = await joinMinion(sandbox, releaseRoot(RELEASES[0]), "old");
  await succeeds(sandbox.key("-y", "-A"));
  await until(async () => (await sandbox.brine("-L", "new,old", "test.ping")).code === 0);
});
afterAll(async () => {
  await stopOld?.();
  await sandbox?.destroy();
});

const doctor = async () => (await sandbox.runJson("manage.doctor")).unknown_minions;
const connectedInSql = () => sandbox.sql("select minion from brine.minions where connected order by 1");

it.skipIf(lacksPostgres)(
  "has idle minions of any version ask again once the broker's store is gone",
  async () => {
    const reconnections = () => sandbox.read("log/minion-new.log").split("Connected to").length;
    const before = reconnections();
    await sandbox.stop("master");
    await sandbox.stop("broker");
    rmSync(masterPaths(loadMasterConfig(sandbox.dir)).brokerStore, { recursive: true });
    await sandbox.start("broker");
    await until(() => reconnections() > before, "a minion to connect before any master leads");
    // A holder of the join file that poses as a minion must not get the join file revoked.
    const join = readJoinFile(sandbox.path("join.json"));
    const poser = await connectToEnrol(join.brokers[0], join, (broker, options) =>
      connectTo(broker, { ...options, name: daemonConnectionName("poser", 1) }),
    );
    await sandbox.start("master");

    await until(async () => (await keysOf(sandbox, "-L")).minions_pre.length === 2, "both keys to turn up");
    expect(await doctor()).toMatchObject({
      ok: false,
      detail: expect.stringMatching(/(?=.*new at)(?=.*old at)/),
    });
    await until(async () => (await connectedInSql()).length === 0, "SQL to call neither connected");

    await succeeds(sandbox.key("-y", "-A"));
    await until(async () => (await sandbox.brine("-L", "new,old", "test.ping")).code === 0);
    await until(async () => (await connectedInSql()).length === 2, "SQL to call both connected");
    expect(await doctor()).toMatchObject({ ok: true });
    expect(poser.isClosed()).toBe(false);
    await poser.close();
  },
);
