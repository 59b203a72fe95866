import { afterAll, expect, test } from "vitest";
import { until } from "../support/commands.ts";
import { joinSandbox, type TestHost, useHosts } from "../support/hosts/index.ts";
import { TestSandbox } from "../support/sandbox.ts";

const OWN_CONFIG = `
config:
  file.managed:
    - name: /etc/brine/minion.d/rack.conf
    - contents: "grains: {rack: 7}"
    - makedirs: true
brine-minion:
  service.running:
    - watch: [{file: config}]
afterwards:
  file.managed:
    - name: /srv/afterwards
    - source: salt://afterwards.txt
`;

const PATCHED = `
when-needed: system.reboot
last:
  cmd.run:
    - name: cat /proc/sys/kernel/random/boot_id
`;

let sandbox: TestSandbox;
let web1: TestHost;
let web2: TestHost;

useHosts(async (network) => {
  sandbox = await TestSandbox.up({
    master: { lost_grace: 1, batch_lost_grace: 0 },
    files: { "states/own.sls": OWN_CONFIG, "states/patched.sls": PATCHED, "states/afterwards.txt": "served" },
  });
  web1 = await network.boot("web1", { checkout: true });
  web2 = await network.boot("web2", { checkout: true });
  for (const host of [web1, web2]) await joinSandbox(host, sandbox, network);
});
afterAll(() => sandbox?.destroy());

const runsOf = (jid) => sandbox.runJson("jobs.outcomes", jid);

/** The run, once it has returned. On a slow machine it may be `lost` for a while before. */
function returned(jid, minion) {
  const hasReturned = async () => {
    const run = (await runsOf(jid))[minion];
    return run.retcode !== null && run;
  };
  return until(hasReturned, `${minion} to return`, 200_000);
}

const statesOf = async (jid, minion) =>
  Object.values((await sandbox.runJson("jobs.lookup_jid", jid))[minion]);

test("a state run restarts its own minion through a watch, and goes on", async () => {
  const mainPid = () => web1.sh("systemctl show --value -p MainPID brine-minion");
  const before = await mainPid();
  const jid = await sandbox.publish("web1", "-t", "120", "state.apply", "own");
  expect((await returned(jid, "web1")).outcome).toBe("succeeded");
  expect((await statesOf(jid, "web1")).map(({ __id__ }) => __id__)).toEqual([
    "config",
    "brine-minion",
    "afterwards",
  ]);
  expect(await mainPid()).not.toBe(before);
  expect(await web1.read("/srv/afterwards")).toBe("served");
  expect(await sandbox.returns("web1", "-t", "120", "grains.get", "rack")).toEqual({ web1: 7 });
}, 300_000);

test("a rolling reboot waits for each host, through a crash of the master, and ends the host's other jobs", async () => {
  const bootIds = [await web1.bootId(), await web2.bootId()];
  const bystander = await sandbox.publish("web1", "-t", "120", "cmd.run", "touch /run/began; exec sleep 600");
  await until(() => web1.sh("ls /run/began"));
  web1.stayDown();
  const jid = await sandbox.publish("web*", "-t", "120", "-b", "1", "system.reboot");
  await until(() => !web1.pid, "web1 to go down", 200_000);
  await sandbox.kill("master");
  await sandbox.start("master");
  // Once the other job is closed, so would this one be, if it were any job.
  await sandbox.closed(bystander);
  const waiting = {
    web1: { outcome: "running", reason: "its host is rebooting" },
    web2: { outcome: "pending" },
  };
  expect(await runsOf(jid)).toMatchObject(waiting);
  expect(await web2.bootId()).toBe(bootIds[1]);

  const following = sandbox.run("--out=json", "jobs.follow", jid);
  await web1.powerOn();
  expect((await following).code).toBe(0);
  expect(await sandbox.runJson("jobs.lookup_jid", jid)).toEqual({ web1: true, web2: true });
  for (const host of [web1, web2]) expect(bootIds).not.toContain(await host.bootId());
  // A minion that systemd didn't answer in time leaves the command to systemd's own signal.
  const ended = { outcome: "killed", reason: expect.stringMatching(/its host was rebooting|SIGTERM/) };
  expect(await returned(bystander, "web1")).toMatchObject(ended);
}, 600_000);

test("a state run reboots as its last act, and only when the host needs it", async () => {
  const bootId = await web2.bootId();
  const apply = async (...argv) => {
    const jid = await sandbox.publish("web2", "-t", "120", "state.apply", "patched", ...argv);
    expect((await returned(jid, "web2")).outcome).toBe("succeeded");
    return statesOf(jid, "web2");
  };
  expect((await apply())[0].changes).toEqual({});
  await web2.sh("touch /run/reboot-required");
  expect((await apply("test=True"))[0].result).toBeNull();
  expect(await apply()).toMatchObject([{ changes: { reboot: true } }, { changes: { stdout: bootId } }]);
  expect(await web2.bootId()).not.toBe(bootId);
}, 600_000);

test("a host that refuses to reboot, or stays up, has failed", async () => {
  for (const [script, problem] of [
    ["echo Operation inhibited >&2; exit 1", "Operation inhibited"],
    ["exit 0", "it was still up after 0.2 s"],
  ]) {
    await web2.write("/usr/local/sbin/shutdown", `#!/bin/sh\n${script}\n`, "755");
    const jid = await sandbox.publish("web2", "-t", "120", "system.reboot", "timeout=0.2");
    expect((await returned(jid, "web2")).outcome).toBe("failed");
    expect((await sandbox.runJson("jobs.lookup_jid", jid)).web2).toContain(`has not rebooted: ${problem}`);
  }
}, 300_000);

test("the host's name and description are set", async () => {
  const description = `Rack "7", $HOME's`;
  expect(await web2.local.call("system.set_computer_desc", [description])).toBe(true);
  expect(await web2.local.call("system.get_computer_desc")).toBe(description);
  expect(await web2.local.call("system.set_computer_name", ["shop"])).toBe(true);
  expect(await web2.sh("hostname; cat /etc/hostname")).toBe("shop\nshop");
  expect(await web2.read("/etc/hosts")).toContain(`${web2.address} shop\n`);
});

test("a host that isn't back in time spends the error budget", async () => {
  web1.stayDown();
  const argv = ["web*", "-t", "120", "-b", "1", "--failhard", "system.reboot", "timeout=3", "--show-jid"];
  const { code, stdout, stderr } = await sandbox.brine(...argv);
  const [jid] = /\d{20}/.exec(stdout + stderr);
  const runs = await runsOf(jid);
  // On a slow machine the minion is still there to say so itself.
  const said = runs.web1.outcome === "lost" ? runs.web1.reason : "The host has not rebooted";
  expect([code, runs.web2.outcome]).toEqual([1, "skipped"]);
  expect(said).toMatch(/not back within \d s|has not rebooted/);
  expect(stdout).toContain(said);
}, 300_000);
