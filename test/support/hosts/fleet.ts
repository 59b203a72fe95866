import { readFileSync } from "node:fs";
import { loadMasterConfig, masterPaths } from "../../../libs/config/index.ts";
import { until } from "../commands.ts";
import type { TestSandbox } from "../sandbox.ts";
import type { Finished, TestHost } from "./host.ts";
import type { TestNetwork } from "./network.ts";

/** Set-up as the manual has it, on hosts that have Brine's commands: the checkout's, or the packages'. */

type Operate = (command: string, ...argv: string[]) => Promise<Finished>;

/** Installs the broker, and runs the servers under their units. `options` go to `brine-master init`. */
export async function startMaster(host: TestHost, ...options: string[]): Promise<void> {
  await host.install("nats-server");
  await host.sh("systemctl disable --now nats-server");
  await host.sh(["brine-master", "init", "--host", host.name, ...options]);
  await host.sh("systemctl enable --now /etc/brine/systemd/brine-{broker,master,jobcache}.service");
  await until(() => host.sh("brine-key -L; echo up"), `the master on ${host.name}`);
  await until(() => host.sh("brine-run jobs.list_jobs; echo up"), `the jobcache on ${host.name}`, 200_000);
}

/** Runs a minion under its unit, with the host's name as its id, and waits until it answers. */
export async function joinMaster(host: TestHost, master: TestHost): Promise<void> {
  await join(host, await master.read("/etc/brine/join.json"), (...argv) => master.run(argv));
}

/** As `joinMaster`, for a master that runs on this machine. */
export async function joinSandbox(host: TestHost, sandbox: TestSandbox, network: TestNetwork): Promise<void> {
  const joinFile = readFileSync(masterPaths(loadMasterConfig(sandbox.dir)).join, "utf8");
  for (const broker of JSON.parse(joinFile).brokers) await network.forward(host, Number(/\d+$/.exec(broker)));
  await join(host, joinFile, (command, ...argv) => sandbox.spawn(command, argv).done);
}

async function join(host: TestHost, joinFile: string, operate: Operate): Promise<void> {
  await host.write("/root/join.json", joinFile, "600");
  const printed = await until(() => host.sh(["brine-minion", "join", "join.json", "--id", host.name]));
  const fingerprint = /Fingerprint: +(\S+)/.exec(printed)[1];
  await until(async () => (await operate("brine-key", "-y", "-a", fingerprint)).code === 0, "an acceptance");
  await host.sh("systemctl enable --now /etc/brine/systemd/brine-minion.service");
  await until(
    async () => (await operate("brine", host.name, "test.ping")).code === 0,
    `${host.name} to answer`,
  );
}
