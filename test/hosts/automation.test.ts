import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, expect, test, vi } from "vitest";
import { binOf } from "../support/commands.ts";
import { joinSandbox, type TestHost, useHosts } from "../support/hosts/index.ts";
import { eventually, passage, readPage } from "../support/hosts/manual.ts";
import { TestSandbox } from "../support/sandbox.ts";

// One fleet lives through these tests, in order. Its files and commands are those of the page.
vi.setConfig({ testTimeout: 900_000 });

const PAGE = readPage("automation");
const IDS = ["db01", "web01", "web02"];
const FOLDERS = { "/etc/brine/": "", "/srv/salt/": "states/", "/srv/pillar/": "pillar/" };
const DAY_MS = 86_400_000;

/** The shop's programs and its service say on one list what they do. Only the page's version works. */
const SHOP_PROGRAM = `#!/bin/sh
echo "$(hostname) \${0##*/} $1" >> /mnt/shared/witness
[ "$1" = 2.10 ]`;
const SHOP_UNIT = `[Unit]
RequiresMountsFor=/mnt/shared
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'echo %H up >> /mnt/shared/witness'
ExecStop=/bin/sh -c 'echo %H down >> /mnt/shared/witness'
[Install]
WantedBy=multi-user.target`;

let sandbox: TestSandbox;
let apiUrl: string;
const hosts: Record<string, TestHost> = {};

const network = useHosts(async (network) => {
  // The page's commands have no `-t`, and on a busy machine a job or a minion may be slow to start.
  const patience = { timeout: 120, reconnect_grace: 120, lost_grace: 120 };
  sandbox = await TestSandbox.up({ master: { ...patience, rest_cherrypy: { host: "127.0.0.1" } } });
  apiUrl = (await sandbox.status()).api;
  sandbox.write("api.crt", sandbox.read("pki/master/api.crt"));
  for (const [, path] of PAGE.matchAll(/^# (\/\S+)$/gm)) {
    const [folder, place] = Object.entries(FOLDERS).find(([folder]) => path.startsWith(folder));
    // The schedule comes last, so that a run at its real time finds the same drift.
    if (place !== "pillar/") sandbox.write(path.replace(folder, place), passage(path, PAGE));
  }
  for (const id of IDS) {
    const host = await network.boot(id, { checkout: true });
    await host.write(`/usr/local/bin/shop-${id === "db01" ? "migrate" : "install"}`, SHOP_PROGRAM, "755");
    await host.write("/etc/systemd/system/shop.service", SHOP_UNIT);
    await host.sh("systemctl enable --now shop");
    hosts[id] = host;
  }
});
afterAll(() => sandbox?.destroy());

/** Types commands into a shell on the master, where `brine` and `brine-run` print JSON. Each must succeed. */
async function type(commands: string): Promise<string> {
  const programs = { brine: "--static --out=json", "brine-run": "--out=json", "brine-key": "" };
  const functions = Object.entries(programs).map(
    ([name, options]) => `${name}() { "${process.execPath}" "${binOf(name)}" ${options} "$@"; }\n`,
  );
  // No proxy and no .curlrc of this machine applies.
  const env = { PATH: process.env.PATH, HOME: sandbox.dir, BRINE_CONFIG_DIR: sandbox.dir };
  const argv = ["--norc", "-ec", functions.join("") + commands];
  return (await promisify(execFile)("bash", argv, { cwd: sandbox.dir, env })).stdout;
}

const ask = async (comment: string) => JSON.parse(await type(passage(comment, PAGE)));
const witnessed = () => network.shared.read("witness").trim().split("\n");
const comesTo = (query: string, rows: unknown[]) =>
  eventually(async () => expect(await sandbox.sql(query)).toEqual(rows), query);

/** Waits until each start of a minion has had its highstate. */
function highstatesComeTo(minions: string[]) {
  const query = `select run.minion, run.outcome from brine.reactions join brine.outcomes run using (jid)
    where tag = 'salt/minion/' || run.minion || '/start' order by 1`;
  const runs = minions.map((minion) => ({ minion, outcome: "succeeded" }));
  return comesTo(query, runs);
}

let deployments = 0;

/** Sends the page's hook, and gives the command that follows its deployment. */
async function sendHook(version?: string): Promise<string> {
  network.shared.write("witness", "");
  const issue = passage("Once, on the master: a token that can only send this hook", PAGE);
  let post = passage("In CI, with that token and a copy of /etc/brine/pki/master/api.crt", PAGE);
  post = post.replace(/https:\/\/[^/]+/, apiUrl);
  if (version) post = post.replace('"2.10"', () => JSON.stringify(version));
  expect(JSON.parse(await type(issue + post))).toEqual({ success: true });

  deployments += 1;
  const decided = "select outcome from brine.reactions where tag = 'salt/netapi/hook/deploy'";
  await comesTo(decided, Array(deployments).fill({ outcome: "published" }));
  const { jid } = (await ask("Find the deployment's jid")).at(-1);
  return passage("Follow the deployment to its end", PAGE).replace("JID", jid);
}

test("a host that joins gets its highstate", async () => {
  expect(await ask("See that the reactors are in force")).toHaveLength(2);
  for (const id of IDS) await joinSandbox(hosts[id], sandbox, network);
  await highstatesComeTo(IDS);
  for (const id of IDS) expect(await hosts[id].read("/etc/motd")).toBe(`Brine manages ${id}.\n`);
});

test("a webhook deploys to the database, then to one web host at a time, with a reboot", async () => {
  const bootIds = () => Promise.all(IDS.map((id) => hosts[id].bootId()));
  const before = await bootIds();
  await type(await sendHook());
  const turnOf = (id: string) => [`${id} shop-install 2.10`, `${id} down`, `${id} up`];
  expect(witnessed()).toEqual(["db01 shop-migrate 2.10", ...turnOf("web01"), ...turnOf("web02")]);
  expect((await bootIds()).map((bootId) => before.includes(bootId))).toEqual([true, false, false]);
  await highstatesComeTo(["db01", "web01", "web01", "web02", "web02"]);
});

test("a migration that fails leaves the web hosts alone, and its version stays one word", async () => {
  const version = "2.11: $(hostname) #";
  await expect(type(await sendHook(version))).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Run failed on minions: db01"),
  });
  expect(witnessed()).toEqual([`db01 shop-migrate ${version}`]);
});

test("a nightly highstate reports drift, and changes nothing", async () => {
  const report = /^```sql\n(.*?)^```/ms.exec(PAGE)[1];
  const silent = IDS.map((minion) => ({ minion, run: "no run", state_id: null, changes: null }));
  await comesTo(report, silent);
  await hosts.web02.write("/etc/motd", "Edited by hand.\n");

  // Berlin's clock, read as if it were UTC, so that every day has 24 hours.
  const berlinNow = () => Date.parse(`${new Date().toLocaleString("sv", { timeZone: "Europe/Berlin" })}Z`);
  const before = berlinNow();
  for (const file of ["drift.sls", "top.sls"])
    sandbox.write(`pillar/${file}`, passage(`/srv/pillar/${file}`, PAGE));
  await ask("Hand out the schedule");
  const nextRuns = await ask("See when it next runs");
  for (const id of IDS) {
    const { next_fire_time } = nextRuns[id];
    expect(next_fire_time).toMatch(/^\d{4}-\d\d-\d\dT03:(3\d:\d\d|40:00)$/);
    const due = Date.parse(`${next_fire_time.slice(0, 10)}T03:30:00Z`);
    expect(due).toBeGreaterThanOrEqual(before);
    expect(due - DAY_MS).toBeLessThanOrEqual(berlinNow());
  }

  await ask("Run it now");
  const changes = expect.objectContaining({ diff: expect.stringContaining("-Edited by hand.") });
  await comesTo(report, [{ minion: "web02", run: "succeeded", state_id: "/etc/motd", changes }]);
  expect(await hosts.web02.read("/etc/motd")).toBe("Edited by hand.\n");
});

test("the service beacon tells when a unit stops", async () => {
  const told = `select data #> '{shop,running}' as running from brine.events
    where tag = 'salt/beacon/db01/service/shop' order by sequence`;
  await type("brine db01 beacons.add service '[{services: {shop: {onchangeonly: True}}}]'");
  await comesTo(told, [{ running: true }]);
  await hosts.db01.sh("systemctl stop shop");
  await comesTo(told, [{ running: true }, { running: false }]);
});
