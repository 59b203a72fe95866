import { cpSync, existsSync, rmSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort } from "../../../infra/sandbox/layout.ts";
import { Authority } from "../../../libs/authority/index.ts";
import {
  connectTo,
  connectToEnrol,
  enrol,
  NKey,
  readBusProfile,
  readJoinFile,
  sealWithMaster,
} from "../../../libs/bus/index.ts";
import { headers } from "../../../libs/bus/nats-internals.ts";
import { releaseRoot } from "../../../scripts/releases.mjs";
import { until } from "../../support/commands.ts";
import { Host, type Running, says, stop } from "./host.ts";

/** One fleet, which release 7bed45e set up. The tests run in order. */

const host = new Host();
let servers: { broker: Running; master: Running };
let web: Running;
let metricsPort: number;

function asOldRelease<T>(work: () => T): T {
  host.root = releaseRoot("7bed45e");
  const result = work();
  host.root = undefined;
  return result;
}

const joinAs = (id: string, file: string) => host.run("brine-minion", "join", file, "-c", id, "--id", id);
const rotate = (...argv: string[]) => host.admin("brine-master", "rotate", ...argv);
const issue = (name: string, expires: string) =>
  host.must(
    "brine-key",
    "-c",
    "master",
    "--issue-join-file",
    name,
    "--join-file",
    `${name}.json`,
    "--expires",
    expires,
  );
const startWith = (id: string, file: string) =>
  host.start(["brine-minion", "-c", id, "--join", file, "--id", id]);
const scrape = async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();

async function restart(...names: ("broker" | "master")[]): Promise<void> {
  for (const name of names) await stop(servers[name]);
  if (names.includes("broker")) servers.broker = host.startBroker();
  servers.master = await host.startMaster();
}

beforeAll(async () => {
  metricsPort = await freePort();
  host.write("master/master", `auto_accept: true\nmaster_metrics_port: ${metricsPort}`);
  const port = String(await freePort());
  await asOldRelease(() =>
    host.must("brine-master", "init", "-c", "master", "--host", "127.0.0.1", "--port", port),
  );
  servers = { broker: host.startBroker(), master: await host.startMaster() };
  cpSync(host.path("master"), host.path("leaked"), {
    recursive: true,
    filter: (path) => !path.endsWith("/var"),
  });
});
afterAll(() => host.destroy());

test("a join file that expired or was revoked brings no new key, and its minions stay", async () => {
  await Promise.all([issue("rack", "1h"), issue("brief", "0.001s")]);
  web = startWith("web", "rack.json");
  await host.answers("web");
  await host.must("brine-key", "-c", "master", "--revoke-join-file", "rack");
  for (const [file, cause] of Object.entries({ "rack.json": "was revoked at", "brief.json": "expired at" }))
    expect(await joinAs("new", file)).toMatchObject({
      code: 1,
      output: expect.stringContaining(`This join file ${cause}`),
    });
  expect((await asOldRelease(() => joinAs("new", "rack.json"))).code).toBe(1);
  await stop(web);
  rmSync(host.path("web/pki/minion/minion.creds"));
  web = startWith("web", "rack.json");
  await host.answers("web");

  // The broker's word on who asks counts, and not the asker's own.
  const revoked = readJoinFile(host.path("rack.json"));
  const connection = await connectToEnrol(revoked.brokers[0] ?? "", revoked);
  const [key, request] = [NKey.generate("user"), connection.request.bind(connection)];
  for (const copies of [1, 2]) {
    const claimed = headers();
    for (let copy = 0; copy < copies; copy++) claimed.append("Nats-Request-Info", "{}");
    connection.request = (subject, data) => request(subject, data, { timeout: 60_000, headers: claimed });
    expect(await enrol(connection, "new", key, sealWithMaster(key, revoked))).toMatchObject({
      state: "rejected",
    });
  }
  await connection.close();

  await host.must("brine-key", "-c", "master", "--revoke-join-file", "init");
  expect((await joinAs("new", "master/join.json")).output).toContain("was revoked at");
  expect(await host.json("brine-key", "--list-join-files")).toMatchObject({
    init: { state: "revoked", expires: "never" },
    rack: { state: "revoked" },
    brief: { state: "expired" },
  });
  expect(await host.json("brine-key", "-L")).toMatchObject({ minions: ["web"], minions_pre: [] });
  const badExpiry = await host.admin(
    "brine-key",
    "--issue-join-file",
    "x",
    "--join-file",
    "x.json",
    "--expires",
    "soon",
  );
  expect([badExpiry.code, existsSync(host.path("x.json"))]).toEqual([64, false]);
});

test("a rotation waits for those who haven't caught up, and then voids every old key", {
  timeout: 300_000,
}, async () => {
  await host.must("brine-master", "init", "-c", "master");
  cpSync(host.path("master/join.json"), host.path("before.json"));
  let [away, old] = [startWith("away", "before.json"), asOldRelease(() => startWith("old", "before.json"))];
  for (const id of ["away", "old"]) await host.answers(id);
  await stop(away);
  await host.admin("brine-key", "--issue-operator", "ann", "--credential-file", "ann-before.creds");

  expect((await rotate("finish")).output).toContain("No rotation is under way");
  expect((await rotate("begin")).code).toBe(0);
  expect((await rotate("status")).output).toContain("Restart every master");
  await restart("master");
  await says(web, "Stored the fleet's present");
  const refused = await rotate("finish");
  expect(refused.code).toBe(1);
  expect(refused.output).toMatch(
    /cut off:\n {2}minion away: offline.*\n {2}minion old: connected.*upgrade.*\n {2}operator ann/,
  );
  expect((await host.json("brine-run", "manage.doctor")).rotation).toMatchObject({
    ok: false,
    detail: expect.stringContaining("away; old"),
  });
  expect(await scrape()).toContain("\nbrine_minions_behind 2\n");

  // One comes back for a moment, and the other is upgraded.
  await stop(old);
  [away, old] = [startWith("away", "before.json"), startWith("old", "before.json")];
  for (const minion of [away, old]) await says(minion, "Stored the fleet's present");
  await stop(away);
  await host.admin("brine-key", "--issue-operator", "ann", "--credential-file", "ann.creds");
  expect((await rotate("status")).code).toBe(0);
  const brokerKey = host.read("master/pki/master/broker.key");
  expect((await rotate("finish")).code).toBe(0);
  expect(host.read("master/pki/master/broker.key")).not.toBe(brokerKey);
  await restart("broker", "master");
  rmSync(host.path("away/pki/minion/minion.creds"));
  away = startWith("away", "before.json");
  for (const id of ["web", "away", "old"]) await host.answers(id);
  expect((await host.brine("--credential", "ann.creds", "-t", "120", "web", "test.ping")).code).toBe(0);
  expect((await host.brine("--credential", "ann-before.creds", "web", "test.ping")).code).toBe(69);

  expect((await joinAs("new", "before.json")).output).toMatch(
    /This join file is refused: .*the CA was rotated/,
  );
  const {
    brokers: [broker = ""],
    ca = "",
  } = readBusProfile(host.path("master/bus.json"));
  expect(ca).toBe(host.read("master/pki/master/ca.crt"));
  host.write("mended.json", JSON.stringify({ ...JSON.parse(host.read("before.json")), ca }));
  expect((await joinAs("new", "mended.json")).output).toContain("from before a rotation");
  const leaked = Authority.read(host.path("leaked/pki/master/authority.json"));
  for (const credential of [await leaked.masterCredential(), await leaked.systemCredential()]) {
    await expect(
      connectTo(broker, { ca, credential, name: "test", inboxPrefix: "_INBOX" }),
    ).rejects.toMatchObject({
      code: "AUTHORIZATION_VIOLATION",
    });
  }
  // What a minion was sent admits no other host.
  const { enrolment } = JSON.parse(host.read("web/pki/minion/papers.json"));
  host.write("copied.json", JSON.stringify({ ...JSON.parse(host.read("master/join.json")), enrolment }));
  expect((await joinAs("new", "copied.json")).code).toBe(1);
  expect((await joinAs("new", "master/join.json")).stdout).toContain("has accepted");
  expect(Authority.read(host.path("master/pki/master/authority.json")).seeds.master).toBe(
    leaked.seeds.master,
  );
  await until(() => JSON.parse(host.read("web/pki/minion/papers.json")).ca === ca);
  await Promise.all([stop(away), stop(old)]);
});

test("the doctor and the metrics report a fleet that is mostly down, and a certificate that expires", async () => {
  await host.sh(`cd master/pki/master
    openssl req -new -key broker.key -subj /CN=broker -addext subjectAltName=IP:127.0.0.1 -out request
    openssl x509 -req -in request -CA ca.crt -CAkey ca.key -days 10 -copy_extensions copy -out broker.crt`);
  await restart("broker", "master");
  await host.answers("web");
  expect(await host.json("brine-run", "manage.doctor")).toMatchObject({
    minions: { ok: false, detail: "1 of 4 accepted minions are connected; down: away; new; old" },
    certificates: { ok: false, remedy: expect.stringContaining("brine-master init") },
    rotation: { ok: true },
  });
  const metrics = await scrape();
  expect(metrics).toContain("\nbrine_fleet_mostly_down 1\n");
  const expiry = Number(/expiry_timestamp_seconds\{certificate="in_use"\} (\d+)/.exec(metrics)?.[1]);
  expect(Math.round((expiry - Date.now() / 1000) / 86_400)).toBe(10);
  await host.must("brine-master", "init", "-c", "master");
  expect((await host.json("brine-run", "manage.doctor")).certificates.remedy).toContain("Restart the broker");
});

test("a rebuilt host is told how its new key replaces the old, and that works", async () => {
  await stop(web);
  rmSync(host.path("web"), { recursive: true });
  await says(startWith("web", "master/join.json"), "brine-key -a web --include-denied");
  expect((await host.json("brine-run", "manage.doctor")).id_conflicts.remedy).toContain(
    "If the host was rebuilt",
  );
  await host.must("brine-key", "-c", "master", "-y", "-a", "web", "--include-denied");
  await host.answers("web");
});
