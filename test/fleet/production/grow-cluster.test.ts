import { existsSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { until } from "../../support/commands.ts";
import { clusterAddresses, Host, says, stop } from "./host.ts";

const host = new Host();
afterAll(() => host.destroy());

test("one broker grows to three, with its keys and open jobs, and the fleet outlives the first", {
  timeout: 300_000,
}, async () => {
  const addresses = await clusterAddresses();
  const [first = ""] = addresses;
  host.write("master/master", "auto_accept: true");
  const { broker, master } = await host.serve("--host", first);
  const [web, away] = [host.startMinion("web"), host.startMinion("away")];
  for (const id of ["web", "away"]) await host.answers(id);
  await stop(away);
  await until(async () => (await host.json("brine-run", "manage.down")).includes("away"));
  await host.brine(
    "--async",
    "-t",
    "120",
    "--queue-for",
    "600",
    "away",
    "cmd.run",
    `echo ran >> ${host.path("queued")}`,
  );
  host.write("master/master", "auto_accept: false");

  const grow = () => host.admin("brine-master", "init", "--cluster", addresses.join());
  expect((await grow()).output).toContain("A master is running");
  await stop(master);
  expect(await grow()).toMatchObject({ code: 0, stdout: expect.stringContaining("The log is saved") });
  await stop(broker);
  // Another host has the config folder but not the saved log, and its master starts first.
  await host.sh("mkdir other && tar -C master --exclude=./var -c . | tar -C other -x");
  const brokers = [1, 2, 3].map((number) => host.startBroker(`broker-${number}`));
  const other = host.start(["brine-master", "-c", "other"]);
  await says(other, "have yet to get it from the master");
  await stop(other);
  await host.startMaster();
  await says(web, "Stored the fleet's present");
  await until(async () => {
    const { ok, detail } = (await host.json("brine-run", "manage.doctor")).broker;
    return ok && detail.includes("copies of the log: 3");
  });
  const back = host.start(["brine-minion", "-c", "away"]);
  await until(() => existsSync(host.path("queued")));
  await says(back, "Stored the fleet's present");

  for (const each of brokers.slice(0, 1)) await stop(each);
  for (const id of ["web", "away"]) await host.answers(id);
  expect(host.read("queued")).toBe("ran\n");
  expect((await host.admin("brine-master", "init", "--host", first)).output).toContain(
    "can't change a cluster's size",
  );
  await until(async () => (await host.admin("brine-master", "backup", "backup.tgz")).code === 0);
});
