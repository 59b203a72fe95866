import { X509Certificate } from "node:crypto";
import { existsSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { afterEach, beforeEach, expect, test } from "vitest";
import { which } from "../../../libs/host/system/index.ts";
import { until } from "../../support/commands.ts";
import { clusterAddresses, FINGERPRINT, Host, says, stop } from "./host.ts";

let host: Host;
beforeEach(() => {
  host = new Host();
});
afterEach(() => host.destroy());

const init = (...options: string[]) => host.run("brine-master", "init", "-c", "master", ...options);
const joinAs = (id: string, file = "master/join.json", dir = id) =>
  host.run("brine-minion", "join", file, "-c", dir, "--id", id);
const modeOf = (path: string): string => (statSync(host.path(path)).mode & 0o777).toString(8);

test("a key is accepted by its fingerprint, and no secret or data is open to other users", async () => {
  await host.serve();
  const joined = await joinAs("web01");
  const [fingerprint = ""] = FINGERPRINT.exec(joined.stdout) ?? [];
  expect(joined).toMatchObject({ code: 0, stdout: expect.stringContaining(`brine-key -a ${fingerprint}`) });
  const minion = host.start(["brine-minion", "-c", "web01"]);
  await says(minion, "waits to be accepted");
  expect((await host.brine("web01", "test.ping")).code).toBe(2);
  expect((await host.run("brine-key", "-c", "master", "-y", "-a", `00:${"11:".repeat(30)}22`)).code).toBe(1);
  await host.must("brine-key", "-c", "master", "-y", "-a", fingerprint);
  await host.answers("web01");
  expect((await host.brine("web01", "cmd.run", "echo journalled")).stdout).toContain("journalled");
  expect((await joinAs("web01")).stdout).toMatch(new RegExp(`${fingerprint}[^]*has accepted`));
  expect(await joinAs("web01", "master/join.json", "rival")).toMatchObject({
    code: 1,
    output: expect.stringContaining("Conflict: the id web01 belongs to another key"),
  });

  const files = readdirSync(host.dir, { recursive: true }).map(String);
  const secrets = files.filter((path) =>
    /(\.(key|creds|seed|defaults)|(join|authority|setup)\.json|journal)$/.test(path),
  );
  expect(secrets.length).toBeGreaterThanOrEqual(12);
  expect(secrets.filter((path) => modeOf(path) !== "600")).toEqual([]);
  const stores = [
    "master/var/lib/brine/broker",
    "master/var/lib/brine/jobcache",
    "master/var/lib/brine/master",
    "web01/var/lib/brine/minion",
  ];
  expect(stores.map(modeOf)).toEqual(["700", "700", "700", "700"]);
});

const hasIpv6 = Object.values(networkInterfaces()).some((all) =>
  all?.some(({ address }) => address === "::1"),
);

test("over IPv6, with auto_accept, one command joins and runs", async ({ skip }) => {
  skip(!hasIpv6, "needs ::1");
  host.write("master/master", "auto_accept: true");
  await host.serve("--host", "::1");
  const minion = host.startMinion("six");
  await host.answers("six");
  expect(minion.output).toContain("Connected to [::1]:");
});

test("a foreign CA, no TLS off loopback and another master are refused", async () => {
  const { master } = await host.serve();
  await host.must("brine-master", "init", "-c", "other", "--host", "127.0.0.1");
  const good = JSON.parse(host.read("master/join.json"));
  const refusal = async (changes: object): Promise<string> => {
    host.write("changed.json", JSON.stringify({ ...good, ...changes }));
    const { code, output } = await joinAs("m", "changed.json");
    expect(code).toBe(69);
    return output;
  };
  expect(await refusal({ ca: host.read("other/pki/master/ca.crt") })).toContain("not from this fleet's CA");
  // Refused before any packet is sent; the address is one kept for documentation.
  expect(await refusal({ ca: undefined, brokers: ["192.0.2.1:4222"] })).toContain("TLS is required");
  expect(await refusal({ enrolment: "x" })).toContain("changed.json is damaged");
  await stop(master);
  expect(await refusal({})).toContain("The broker answers, but no master does");
  host.write("m/minion", `master_finger: "${"ab:".repeat(31)}ab"`);
  expect(await refusal({})).toContain("another master than master_finger");
});

test("init again keeps every key and choice, and certifies new addresses", async () => {
  const url = "postgres://brine:secret@db.example.com/brine";
  expect((await init("--port", "5000", "--postgres", url)).output).not.toContain("secret");
  const kept = ["ca.key", "ca.crt", "broker.key", "authority.json", "jobcache.creds", "../../operator.creds"];
  const keys = (): string[] => kept.map((name) => host.read(`master/pki/master/${name}`));
  const preloaded = (): string | undefined => host.read("master/broker.conf").split("resolver_preload")[1];
  const before = [keys(), preloaded()];
  expect((await init("--host", "brine.example.com", "--host", "2001:db8::7")).code).toBe(0);
  expect([keys(), preloaded()]).toEqual(before);
  expect(JSON.parse(host.read("master/join.json")).brokers).toEqual([
    "brine.example.com:5000",
    "[2001:db8::7]:5000",
  ]);
  expect(host.read("master/master.defaults")).toContain(url);
  const certificate = new X509Certificate(host.read("master/pki/master/broker.crt"));
  expect(certificate.checkHost("brine.example.com") && certificate.checkIP("2001:db8::7")).toBeTruthy();
  // So that a host whose clock is behind takes it.
  expect(new Date(certificate.validFrom).getUTCFullYear()).toBe(2000);

  renameSync(host.path("master/pki/master/ca.key"), host.path("offline.key"));
  expect((await init()).code).toBe(0);
  expect((await init("--host", "new.example.com")).output).toContain("ca.key is missing");
  expect((await init("--cluster", "a,b,c")).output).toContain(
    "Minions know the broker as brine.example.com:5000",
  );
  rmSync(host.path("master/pki/master/authority.json"));
  expect((await init()).output).toContain("authority.json is missing");
});

test.for([
  ["--host a,,b", "is not a broker's address"],
  ["--host 0.0.0.0", "that a minion can connect to"],
  ["--host a:1 --host b:2", "One broker has one port"],
  ["--port 70000", "from 1 to 65535"],
  ["--cluster a,b", "three or five"],
  ["--cluster a,b,a", "one broker twice"],
  ["--postgres mysql://x", "--postgres takes a URL"],
  ["--user no-such-user", "no-such-user"],
])("init %s is refused, and writes nothing", async ([options = "", message = ""]) => {
  expect(await init(...options.split(" "))).toMatchObject({
    code: 64,
    output: expect.stringContaining(message),
  });
  expect(existsSync(host.path("master"))).toBe(false);
});

test("three brokers form a cluster over mutual TLS, and the doctor names one that is down", async () => {
  await init("--cluster", (await clusterAddresses()).join());
  host.write("master/master", "auto_accept: true");
  const brokers = [1, 2, 3].map((number) => host.startBroker(`broker-${number}`));
  await host.startMaster();
  host.startMinion("m");
  await host.answers("m");
  const check = async () =>
    JSON.parse((await host.run("brine-run", "-c", "master", "--out=json", "manage.doctor")).stdout).broker;
  expect((await check()).detail).toContain("copies of the log: 3");
  for (const broker of brokers.slice(2)) await stop(broker);
  const failing = await until(async () => {
    const finding = await check();
    return !finding.ok && finding;
  });
  expect(failing).toMatchObject({
    detail: expect.stringContaining("down or behind: broker-3"),
    remedy: expect.stringContaining("Start nats-server"),
  });
});

test("systemd takes the units, even from a folder with an awkward name", async ({ skip }) => {
  skip(!which("systemd-analyze"), "needs systemd-analyze");
  const dir = host.path("a b%c$d");
  const { broker } = await host.serve();
  await host.must("brine-master", "init", "-c", dir, "--host", "127.0.0.1");
  await host.must("brine-minion", "join", "master/join.json", "-c", dir, "--id", "m");
  await stop(broker);
  const units = readdirSync(`${dir}/systemd`).map((name) => `${dir}/systemd/${name}`);
  expect(units).toHaveLength(5);
  const { code, output } = await host.run("systemd-analyze", "verify", ...units);
  expect([code, output.split("\n").filter((line) => line.includes("brine-"))]).toEqual([0, []]);
  expect(host.read("a b%c$d/systemd/brine-master.service")).toContain('/a b%%c$$d"\n');
});
