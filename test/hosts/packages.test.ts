import { expect, test } from "vitest";
import { until } from "../support/commands.ts";
import { buildPackage, joinMaster, startMaster, type TestHost, useHosts } from "../support/hosts/index.ts";

// One fleet lives through these tests, in order.
let master: TestHost;
let web: TestHost;
let masterDeb: string;
let minionDeb: string;
let firstJid: string;

const network = useHosts(async (network) => {
  [master, web] = [await network.boot("master"), await network.boot("web01")];
  masterDeb = await buildPackage(network, "brine-master", "1");
  minionDeb = await buildPackage(network, "brine-minion", "1");
  await master.install(masterDeb);
  await web.install(minionDeb);
});

const SERVERS = ["brine-broker", "brine-master", "brine-jobcache"];
const show = (host: TestHost, unit: string, key: string) =>
  host.sh(["systemctl", "show", "--value", `--property=${key}`, unit]);
const pidsOf = (host: TestHost, units: string[]) =>
  Promise.all(units.map((unit) => show(host, unit, "MainPID")));
const keysOf = (host: TestHost) => host.sh("find /etc/brine/pki -type f | sort | xargs sha256sum");
const answers = () => until(() => master.sh("brine web01 test.ping"), "web01 to answer");
const publish = async (...argv: string[]) =>
  /\d{20}/.exec(await master.sh(["brine", "--async", "-t", "120", "web01", ...argv]))[0];
const outcomeOf = (jid: string) =>
  until(async () => {
    const { stdout } = await master.run(["brine-run", "--out=json", "jobs.outcomes", jid]);
    const { outcome } = JSON.parse(stdout).web01;
    return !["pending", "queued", "running", "lost"].includes(outcome) && outcome;
  }, `job ${jid} to end`);

test("an installation brings the service user, starts nothing, and takes no name of Node's", async () => {
  expect(await master.sh("getent passwd brine")).toContain("/usr/sbin/nologin");
  expect(await pidsOf(master, SERVERS)).toEqual(["0", "0", "0"]);
  expect(await pidsOf(web, ["brine-minion"])).toEqual(["0"]);
  expect((await web.run("command -v node || getent passwd brine")).stdout).toBe("");
});

test("set-up writes the very units that the packages hold, and the fleet runs under them", async () => {
  await startMaster(master);
  await joinMaster(web, master);
  for (const host of [master, web]) {
    await host.sh("cd /etc/brine/systemd; for unit in *; do diff $unit /usr/lib/systemd/system/$unit; done");
  }
  firstJid = await publish("cmd.run", "echo first-job");
  expect(await outcomeOf(firstJid)).toBe("succeeded");
}, 300_000);

test("the units confine the servers, and keep each from the others' secrets", async () => {
  const [broker, leader, jobcache] = await pidsOf(master, SERVERS);
  const can = async (pid: string, check: string) =>
    (
      await master.run(
        `nsenter -t ${pid} -m setpriv --reuid=brine --regid=brine --clear-groups test ${check}`,
      )
    ).code === 0;
  const whoCan = async (check: string) => {
    const allowed = await Promise.all([broker, leader, jobcache].map((pid) => can(pid, check)));
    return SERVERS.filter((_, at) => allowed[at]);
  };
  expect(await whoCan("-r /etc/brine/pki/master/authority.json")).toEqual(["brine-master"]);
  expect(await whoCan("-r /etc/brine/pki/master/broker.key")).toEqual(["brine-broker"]);
  expect(await whoCan("-r /etc/brine/pki/master/ca.key")).toEqual([]);
  expect(await whoCan("-w /var/lib/brine/broker")).toEqual(["brine-broker"]);
  expect(await whoCan("-w /var/lib/brine/jobcache")).toEqual(["brine-jobcache"]);
  expect(await master.sh(`ps -o user= -p ${broker},${leader},${jobcache}`)).toBe("brine\nbrine\nbrine");
  expect(await master.read(`/proc/${leader}/status`)).toMatch(/^CapBnd:\t0+$/m);
});

test("systemd starts a killed minion again", async () => {
  await web.sh("systemctl kill --kill-whom=main --signal=KILL brine-minion");
  await until(async () => (await show(web, "brine-minion", "NRestarts")) === "1");
  expect(await answers()).toContain("True");
});

test("the installed library can be imported, and the libraries that load late are there", async () => {
  await master.write(
    "/root/ping.mjs",
    `import { BrineClient } from "brine/client";
    import "brine/pillar";
    import "brine/targeting";
    const client = new BrineClient();
    const { job } = await client.publish({ target: "web01", calls: [{ fun: "test.ping" }] });
    console.log((await client.follow(job)).counts.succeeded);
    await client.close();`,
  );
  await master.sh("mkdir node_modules; ln -s /usr/lib/brine-master/current node_modules/brine");
  expect(await master.sh("node_modules/brine/node ping.mjs")).toBe("1");
  expect(await web.sh("brine-minion --help")).toContain("join");
  expect(await web.local.call("cmd.run", ["printf '\\244'"], { output_encoding: "iso8859_15" })).toBe("€");
});

test("Salt's names lead to the commands that are installed, whatever their version", async () => {
  await master.sh("brine --link-salt-names links");
  expect(await master.sh("ls links")).toBe("salt\nsalt-key\nsalt-master\nsalt-run");
  expect(await master.sh("readlink links/salt")).toBe("/usr/lib/brine-master/current/bin/brine.cjs");
});

test("an upgrade renews set-up's copy of a unit, drops unused code, and starts nothing that was stopped", async () => {
  await web.sh("systemctl stop brine-minion; readlink /usr/lib/brine-minion/current > oldest");
  await web.install("--reinstall", minionDeb);
  await web.sh(`cd /usr/lib/brine-minion
    echo '# older' | tee -a current/units/brine-minion.service /etc/brine/systemd/brine-minion.service`);
  await until(async () => (await web.run("readlink /proc/[0-9]*/exe | grep -Ff oldest")).code === 1);
  await web.install("--reinstall", minionDeb);
  await web.sh("diff /{etc/brine/systemd,usr/lib/systemd/system}/brine-minion.service");
  expect((await web.run("ls /usr/lib/brine-minion | grep -Ff oldest")).stdout).toBe("");
  expect(await pidsOf(web, ["brine-minion"])).toEqual(["0"]);
});

test("an upgrade of the servers restarts all but the broker", async () => {
  const before = await pidsOf(master, SERVERS);
  await master.install("--reinstall", masterDeb);
  const after = await pidsOf(master, SERVERS);
  expect(after.map((pid, at) => pid === before[at])).toEqual([true, false, false]);
  expect(after).not.toContain("0");
});

test("a purge stops the services and keeps keys and data, with which a new installation goes on", async () => {
  for (const [host, name, deb, units] of [
    [master, "brine-master", masterDeb, SERVERS],
    [web, "brine-minion", minionDeb, ["brine-minion"]],
  ] as const) {
    const keys = await keysOf(host);
    expect(await host.sh(["apt-get", "purge", "--yes", name])).toContain("keys and data are kept");
    expect(await pidsOf(host, [...units])).toEqual(units.map(() => "0"));
    expect(await host.sh("find /usr/lib /usr/bin /etc/systemd -name 'brine*'")).toBe("");
    await host.install(deb);
    await host.sh(["systemctl", "enable", "--now", ...units]);
    expect(await keysOf(host)).toBe(keys);
  }
  await answers();
  expect(await until(() => master.sh(["brine-run", "jobs.lookup_jid", firstJid]))).toContain("first-job");
}, 300_000);

async function makePackage(name: string, script?: string): Promise<void> {
  const control = `Package: ${name}\nVersion: 1\nArchitecture: all\nMaintainer: Test\nDescription: a test\n`;
  await web.write(`/root/${name}/DEBIAN/control`, control);
  const wait = `#!/bin/sh\ntouch /mnt/shared/${name}\nuntil [ -e /root/${name}.free ]; do sleep 0.1; done\n`;
  if (script) await web.write(`/root/${name}/DEBIAN/${script}`, wait, "755");
  await web.sh(`dpkg-deb -Znone --build ${name} /srv/${name}.deb`);
}

const installing = (name: string) => ({ name, sources: [{ [name]: `/srv/${name}.deb` }] });

/** A time limit ends a job in the same way, but not at a moment that a test can choose. */
async function interrupt(name: string, script: string): Promise<void> {
  await makePackage(name, script);
  const jid = await publish(
    "state.single",
    "pkg.installed",
    name,
    `sources=${JSON.stringify(installing(name).sources)}`,
  );
  await until(() => network.shared.read(name) === "", `the ${script} to run`);
  await master.sh(["brine", "-t", "100", "web01", "saltutil.term_job", jid]);
  expect(await outcomeOf(jid)).toBe("killed");
  await web.sh(`touch ${name}.free`);
}

test("packages can be installed after a job was ended while dpkg configured one", async () => {
  await interrupt("configuring", "postinst");
  await makePackage("next");
  expect(await web.local.state("pkg.installed", installing("next"))).toMatchObject({ result: true });
  expect(await web.sh("dpkg --audit")).toBe("");
});

test("a file that was cut off while unpacking is named, and its own state mends it", async () => {
  await interrupt("unpacking", "preinst");
  await makePackage("blocked");
  const names = ["blocked", "unpacking", "blocked"];
  expect(await web.local.run(names.map((name) => ["pkg.installed", installing(name)]))).toMatchObject([
    { result: false, comment: expect.stringContaining("The installation of unpacking was interrupted") },
    { result: true },
    { result: true },
  ]);
  expect(await web.sh("dpkg --audit")).toBe("");
});
