// No quota, limit or restart of the broker costs the fleet its keys.
import { afterEach, describe, expect, it } from "vitest";
import { RELEASES, releaseRoot } from "../../../scripts/releases.mjs";
import { binOf, until } from "../../support/commands.ts";
import { Host, NO_NAMESPACES, type Running, says, stop } from "../production/host.ts";

const STORE = "master/var/lib/brine/broker";

let host: Host;
let broker: Running;
afterEach(() => host?.destroy());

/** Two minions log 2.5 MB each on a broker's disk of 16 MB. `root` is the installation that does so. */
async function fillSmallDisk(root?: string): Promise<Running> {
  host = await Host.isolated();
  await host.sh(`mkdir -p ${STORE} && mount -t tmpfs -o size=16m none ${STORE}`);
  host.write("master/master", "auto_accept: true");
  host.root = root;
  const serving = await host.serve();
  broker = serving.broker;
  const minions = ["a", "b"].map((id) => host.startMinion(id));
  for (const id of ["a", "b"]) await host.answers(id);
  const large = "head -c 2500000 /dev/zero | tr '\\0' x";
  for (const id of ["a", "b"]) await host.must("brine", "-c", "master", "--out=json", id, "cmd.run", large);
  host.root = undefined;
  // After each restart of the broker, a release's minions would store their returns again, and fill its disk.
  await Promise.all(minions.map(stop));
  await host.sh("rm -r [ab]/var/lib/brine/minion/spool");
  for (const id of ["a", "b"]) host.startMinion(id);
  return serving.master;
}

async function restartBroker(): Promise<void> {
  await stop(broker);
  broker = host.startBroker();
  await says(broker, "Server is ready");
}

async function expectBothKeys(): Promise<void> {
  const listed = await until(async () =>
    JSON.parse(await host.must("brine-key", "-c", "master", "-L", "--out=json")),
  );
  expect(listed.minions).toEqual(["a", "b"]);
}

async function doctor() {
  return JSON.parse((await host.run("brine-run", "-c", "master", "--out=json", "manage.doctor")).stdout);
}

/** Without it, only the log can bring a key back. */
const stopAccepting = () => host.write("master/master", "");

describe.skipIf(NO_NAMESPACES !== "")("a broker on a small disk", () => {
  it("keeps the keys over a restart, and the limit is what the disk can hold", async () => {
    await fillSmallDisk();
    stopAccepting();
    await restartBroker();
    await expectBothKeys();
    await host.answers("a");
    expect(await doctor()).toMatchObject({
      broker: { ok: true },
      log_space: { detail: expect.stringContaining("set by the broker's disk") },
    });
  });

  describe.each(RELEASES)("with the configuration and the log of %s", (release) => {
    it("keeps the keys over a restart once a master has lifted the log's limit", async () => {
      await stop(await fillSmallDisk(releaseRoot(release)));
      stopAccepting();
      const master = await host.startMaster();
      expect((await doctor()).broker).toMatchObject({
        ok: false,
        detail: expect.stringMatching(/may store only \d+ MiB/),
        remedy: expect.stringContaining("brine-master init"),
      });
      await restartBroker();
      // The broker's own quota shrinks with the free space, and may leave the master no room to write.
      await says(master, "Run brine-master init again");
      await host.must("brine-master", "init", "-c", "master");
      await restartBroker();
      await expectBothKeys();
      await host.answers("a");
    });

    /** A changed checksum keeps a broker of any version from opening the log, as a quota does one before 2.12.5. */
    async function shutLog(): Promise<void> {
      await stop(await fillSmallDisk(releaseRoot(release)));
      stopAccepting();
      await host.must("brine-master", "init", "-c", "master");
      await host.sh(`cd ${STORE}/jetstream/*/streams/BRINE; echo 0 > meta.sum`);
      await restartBroker();
    }

    it("stops the master rather than make a log anew, and one that can't see the store loses nothing", async () => {
      await shutLog();
      const { code, output } = await host.run("brine-master", "-c", "master");
      expect(code).not.toBe(0);
      expect(output).toMatch(/has not opened the event log in .*streams\/BRINE.*brine-master init/);

      const master = `${process.execPath} ${binOf("brine-master")} -c master`;
      const afar = host.start([
        "unshare",
        "--mount",
        "sh",
        "-c",
        `mount -t tmpfs none ${STORE} && exec ${master}`,
      ]);
      await says(afar, "Leading 2 minions");
      await stop(afar);
      await restartBroker();
      await says(await host.startMaster(), "Leading 2 minions");
      await host.answers("b");
    });
  });
});
