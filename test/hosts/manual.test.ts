import { beforeEach, expect, test, vi } from "vitest";
import { buildPackage, type TestHost, useHosts } from "../support/hosts/index.ts";
import { eventually, follow, insist, MANUAL, passage } from "../support/hosts/manual.ts";

// One fleet lives through these tests, in order. Its hosts have no Node, and its commands are the manual's own.
vi.setConfig({ testTimeout: 600_000 });

const IDS = ["web01", "web02"];

let master: TestHost;
let webs: TestHost[];
let masterDeb: string;
let newerMinionDeb: string;
let partedJid: string;

const network = useHosts(async (network) => {
  masterDeb = await buildPackage(network, "brine-master", "1");
  const minionDeb = await buildPackage(network, "brine-minion", "1");
  newerMinionDeb = await buildPackage(network, "brine-minion", "2");
  webs = [];
  for (const id of IDS) webs.push(await network.boot(id, { layer: "nginx" }));
  await onWebs(`ln -s ${minionDeb}`);
  master = await bootServer("first");
});

beforeEach(({ onTestFailed }) =>
  onTestFailed(async () => {
    for (const host of [master, ...webs].filter((host) => host?.pid))
      console.error((await host.run("journalctl --lines=40 --identifier={node,nats-server}")).stdout);
  }),
);

/** A host for the servers, to which the name brine.example.com moves. */
async function bootServer(name: string): Promise<TestHost> {
  const host = await network.boot(name, { layer: "postgresql" });
  await host.sh(["ln", "-s", masterDeb]);
  await insist(host, "pg_isready");
  for (const each of [host, ...webs])
    await each.sh(`sed -i 's/ brine.example.com$//; /^${host.address} /s/$/ brine.example.com/' /etc/hosts`);
  return host;
}

/** The manual's commands have no `-t`, and on a busy machine a job or a minion may be slow to start. */
function bePatient(lostGrace = 120): Promise<void> {
  const settings = { timeout: 120, reconnect_grace: 120, lost_grace: lostGrace };
  return master.write("/etc/brine/master.d/patient.conf", JSON.stringify(settings));
}

const onWebs = (script: string) => Promise.all(webs.map((web) => web.sh(script)));
const byId = (value: string, ids = IDS) => Object.fromEntries(ids.map((id) => [id, value]));
const mainPid = (unit: string) => `$(systemctl show --value --property=MainPID ${unit})`;
const allAnswer = () => insist(master, "brine -t 10 '*' test.ping");
const ask = async (command: string) => JSON.parse(await insist(master, `${command} --out=json`));
const publish = async (...argv: string[]) => /\d{20}/.exec(await master.sh(["brine", "--async", ...argv]))[0];
const pages = () =>
  Promise.all(IDS.map((id) => master.sh(`exec 3<>/dev/tcp/${id}/8080; echo GET / >&3; cat <&3`)));

const open = (gate: string) => network.shared.write(`${gate}.open`, "");
const waitAt = (gate: string) => `until [ -e /mnt/shared/${gate}.open ]; do sleep 0.2; done`;
const mark = (name: string) => `hostname >> /mnt/shared/${name}.ran`;
/** A command that leaves a mark, and goes on until its gate is opened. */
const held = (name: string) => `${mark(name)}; echo began; ${waitAt(name)}; echo finished`;
const ranOn = (name: string) => network.shared.read(`${name}.ran`).trim().split("\n").sort();
const hasBegun = (name: string, ids = IDS) => eventually(() => expect(ranOn(name)).toEqual(ids));

/** The history lags the log, and a run may be `lost` until its minion is back. */
function comesTo(jid: string, outcomes: Record<string, unknown>) {
  const runs = Object.fromEntries(Object.entries(outcomes).map(([id, outcome]) => [id, { outcome }]));
  const matches = async () => expect(await ask(`brine-run jobs.outcomes ${jid}`)).toMatchObject(runs);
  return eventually(matches, `the outcomes of ${jid}`);
}

async function hasFinished(jid: string, ids = IDS): Promise<void> {
  await comesTo(jid, byId("succeeded", ids));
  expect(await ask(`brine-run jobs.lookup_jid ${jid}`)).toEqual(byId("began\nfinished", ids));
}

async function isHealthy(): Promise<void> {
  expect(await allAnswer()).toMatch(/^(web0[12]:\n {4}True\n){2}$/);
  await insist(master, "brine-run manage.doctor");
}

test("a master with PostgreSQL and two minions are installed and set up", async () => {
  await follow(master, "Install on the master");
  await bePatient();
  await follow(master, "Make the database", "Set up with it");
  // The hosts have no sshd, so the test carries the file.
  const [steps, joinFile] = passage("On the master").split(/^scp (\S+) web01:$/m);
  const printed = await master.sh(steps);
  expect(printed).toContain("brine.example.com:4222 (TLS");
  expect(printed).toMatch(/History: +PostgreSQL\n +Services run: as brine\n/);

  for (const web of webs) {
    const forThisHost = (comment: string) => passage(comment).replaceAll("web01", web.name);
    await follow(web, "Install on each managed host");
    await web.write("/root/join.json", await master.read(joinFile), "600");
    const [, fingerprint] = /Fingerprint: +(\S+)/.exec(await insist(web, forThisHost("On web01")));
    const accepting = forThisHost("Back on the master").replace("FINGERPRINT", fingerprint);
    expect(await insist(master, accepting)).toContain(`${web.name}:\n    True\n`);
  }
  for (const host of [master, ...webs]) expect((await host.run("command -v node nodejs")).stdout).toBe("");
  const pinged = "select distinct minion from brine.outcomes where outcome = 'succeeded' order by 1";
  await eventually(async () =>
    expect(await master.sh("runuser -u postgres -- psql -At brine", pinged)).toBe(IDS.join("\n")),
  );
});

test("nginx gets its config and a drop-in, and restarts only when one of them changes", async () => {
  const path = "/srv/salt/nginx.sls";
  const nginxPids = () => onWebs(`echo ${mainPid("nginx")}`);
  await master.write(path, passage(path));
  const untouched = await nginxPids();
  expect(await follow(master, "See what would change")).toContain("Service is set to be restarted");
  expect(await nginxPids()).toEqual(untouched);

  await follow(master, "Apply it");
  expect(await pages()).toEqual(["Hello from web01", "Hello from web02"]);
  for (const limits of await onWebs(`cat /proc/${mainPid("nginx")}/limits`))
    expect(limits).toMatch(/open files +4000 /);
  const restarted = await nginxPids();
  expect(await follow(master, "Apply it")).not.toContain("changed=");
  expect(await nginxPids()).toEqual(restarted);

  await master.write(path, passage(path).replace("Hello", "Welcome"));
  await follow(master, "Apply it");
  expect(await pages()).toEqual(["Welcome from web01", "Welcome from web02"]);
});

test("a rolling reboot takes a host down only when the other has started all its services", async () => {
  // It starts after nginx and stops before it, so between its "up" and its "down" the host serves.
  const note = (word: string) => `/bin/sh -c 'echo %H ${word} >> /mnt/shared/witness'`;
  const witness = `[Unit]
    Requires=nginx.service
    After=nginx.service
    RequiresMountsFor=/mnt/shared
    [Service]
    Type=oneshot
    RemainAfterExit=yes
    ExecStart=${note("starting")}
    ExecStart=/bin/sh -c '[ -e /run/first-boot ] || ${waitAt("boot")}'
    ExecStart=${note("up")}
    ExecStop=${note("down")}
    [Install]
    WantedBy=multi-user.target`;
  for (const web of webs) await web.write("/etc/systemd/system/witness.service", witness);
  await onWebs("touch /run/first-boot; systemctl enable --now witness");
  network.shared.write("witness", "");
  const seen = () => network.shared.read("witness").trim().split("\n");
  const turnOf = (id: string) => ["down", "starting", "up"].map((word) => `${id} ${word}`);
  const bootIds = await Promise.all(webs.map((web) => web.bootId()));

  const rollout = master.run(passage("Reboot one host at a time"));
  await eventually(() => expect(seen()).toContain("web01 starting"));
  // The minion is back, but its host has yet to finish starting.
  await insist(master, "brine -t 10 web01 test.ping");
  expect(seen()).toEqual(["web01 down", "web01 starting"]);
  open("boot");
  expect(await rollout).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/web01:\n +True.*web02:\n +True/s),
  });
  expect(seen()).toEqual(IDS.flatMap(turnOf));
  for (const web of webs) expect(bootIds).not.toContain(await web.bootId());
  expect(await pages()).toEqual(["Welcome from web01", "Welcome from web02"]);
});

test("Brine upgrades its minions, and neither that run nor a running command is disturbed", async () => {
  const keys = () => onWebs("find /etc/brine/pki -type f | sort | xargs sha256sum");
  const nodes = () => onWebs(`readlink /proc/${mainPid("brine-minion")}/exe`);
  await allAnswer();
  const [oldKeys, oldNodes] = [await keys(), await nodes()];
  const jid = await publish("*", "cmd.run", held("upgrade"));
  await hasBegun("upgrade");

  const path = "/srv/salt/upgrade.sls";
  await master.write(path, `${passage(path)}/root/after:\n  file.managed: [{contents: went on}]\n`);
  await master.sh(["ln", "-s", newerMinionDeb]);
  await follow(master, "Upgrade the minions", "Keep the file out of your backups");
  expect(await onWebs("dpkg-query --show brine-minion; cat after")).toEqual(
    IDS.map(() => "brine-minion\t2\nwent on"),
  );
  for (const node of await nodes()) expect(oldNodes).not.toContain(node);
  for (const [at, web] of webs.entries()) await web.sh(["test", "-x", oldNodes[at]]);
  expect(await keys()).toEqual(oldKeys);

  await comesTo(jid, byId("running"));
  open("upgrade");
  await hasFinished(jid);
  expect(ranOn("upgrade")).toEqual(IDS);
});

test("the job of a host that is cut off is lost, until its return arrives", async () => {
  await bePatient(1);
  const job = master.run(["brine", "--show-jid", "web01", "cmd.run", held("parted")]);
  await hasBegun("parted", ["web01"]);
  await webs[0].sh("ip link set eth0 down");
  const { stdout, stderr } = await job;
  expect(stdout).toMatch(/\[Lost\].*stopped answering the broker's pings/s);
  // The broker's ping settings bound how long that takes.
  const brokerConfig = await master.read("/etc/brine/broker.conf");
  const setting = (key: string) => Number(new RegExp(`${key}\\D+(\\d+)`).exec(brokerConfig)[1]);
  const noticedWithin = setting("ping_interval") * (setting("ping_max") + 2);
  expect(noticedWithin).toBeLessThan(30);
  expect(MANUAL).toContain(`The broker notices within ${noticedWithin} s`);

  [partedJid] = /\d{20}/.exec(stdout + stderr);
  await comesTo(partedJid, { web01: "lost" });
  await bePatient();
  open("parted");
  await webs[0].sh("ip link set eth0 up");
  await hasFinished(partedJid, ["web01"]);
});

test("a backup under load is restored on a fresh host, runs no job again and strands no minion", async () => {
  await allAnswer();
  const minionPids = await onWebs(`echo ${mainPid("brine-minion")}`);
  const running = await publish("*", "cmd.run", held("running"));
  const rollout = await publish("*", "-b", "1", "cmd.run", held("rollout"));
  await hasBegun("running");
  await hasBegun("rollout", ["web01"]);

  const names = ["running", "rollout"];
  const runOneMore = () => {
    names.push(`load${names.length}`);
    return master.sh(["brine", "*", "cmd.run", mark(names.at(-1))]);
  };
  let isBackedUp = false;
  const load = async () => {
    while (!isBackedUp) await runOneMore();
  };
  const backUp = () =>
    follow(master, "Back up").finally(() => {
      isBackedUp = true;
    });
  const [, saved] = await Promise.all([load(), backUp()]);
  for (const part of ["/srv/salt (file_roots)", "The job history, from PostgreSQL"])
    expect(saved).toContain(part);
  await master.sh("cp brine-backup.tgz /mnt/shared");

  // The backup knows nothing of these: a new job, and the second turn of the rollout.
  await runOneMore();
  open("rollout");
  await hasFinished(rollout);
  await master.destroy();

  master = await bootServer("second");
  await follow(master, "Install on the master");
  await master.sh("cp /mnt/shared/brine-backup.tgz .");
  expect(
    await follow(
      master,
      "Make the database",
      "Or restore into a new database",
      "Start the restored services",
    ),
  ).toContain("The job history is restored into PostgreSQL.");
  await allAnswer();
  open("running");
  await hasFinished(running);
  // web02 may send its return again, which corrects the verdict.
  await comesTo(rollout, { web01: "succeeded", web02: expect.stringMatching(/^(lost|succeeded)$/) });
  await eventually(async () => expect(await ask("brine-run jobs.active")).toEqual({}));
  expect(await follow(master, "Apply it")).not.toContain("changed=");
  expect(names.map(ranOn)).toEqual(names.map(() => IDS));
  expect(await onWebs(`echo ${mainPid("brine-minion")}`)).toEqual(minionPids);
  await isHealthy();
});

test("a rotation visits no host, and voids the old join file", async () => {
  const [web] = webs;
  const joinWith = (file: string) => web.run(`brine-minion join ${file} --id web03 -c /root/web03`);
  const jid = await publish("*", "cmd.run", held("rotation"));
  await hasBegun("rotation");
  expect(await insist(master, passage("Begin a rotation"))).toContain(
    "Every minion and operator has caught up.",
  );
  await insist(master, passage("Finish it"));
  await allAnswer();
  open("rotation");
  await hasFinished(jid);

  const refusal = {
    code: 69,
    stderr: expect.stringMatching(/This join file is refused: .*the CA was rotated/),
  };
  await eventually(async () => expect(await joinWith("join.json")).toMatchObject(refusal));
  expect(await ask("brine-key -L")).toMatchObject({ minions: IDS, minions_pre: [] });
  await web.write("/root/new.json", await master.read("/etc/brine/join.json"), "600");
  await eventually(async () =>
    expect((await joinWith("new.json")).stdout).toContain("The key waits to be accepted"),
  );
  await isHealthy();
});

test("the rotation's own backup is restored on the same host, which keeps its history", async () => {
  expect(
    await follow(master, "Set the present fleet aside", "Restore", "Start the restored services"),
  ).toContain("PostgreSQL has a job history already, which is kept.");
  await isHealthy();
  await hasFinished(partedJid, ["web01"]);
});

test("a person works without sudo, and a retired host leaves only its history", async () => {
  await master.install("sudo");
  await master.sh("useradd --create-home --shell /bin/bash ann");
  await follow(master, "As an admin");
  await master.write("/home/ann/.profile", passage("As ann, in the shell's profile"));
  expect(await insist(master, "runuser --login ann -c 'brine web01 test.ping'")).toContain("True");

  await follow(webs[0], "On web01, if it still exists");
  await follow(master, "Then on the master");
  expect((await ask("brine-key -L")).minions).toEqual(["web02"]);
  await hasFinished(partedJid, ["web01"]);
});
