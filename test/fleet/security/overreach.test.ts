import { headers } from "nats";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Authority } from "../../../libs/authority/index.ts";
import { ask, commandBinding, formatCredential, NKey, sealWithMaster } from "../../../libs/bus/index.ts";
import {
  decode,
  encode,
  fetchPillar,
  inboxOf,
  readFileChunk,
  subjectOf,
  subjects,
} from "../../../libs/protocol/index.ts";
import { overhear, plainClient } from "../../support/bus.ts";
import { until } from "../../support/commands.ts";
import { gate, marks } from "../../support/marks.ts";
import { TestSandbox } from "../../support/sandbox.ts";

/** The sandbox's own guards, tried with the credential of its minion `rogue` against its minion `victim`. */

const credentialOf = (id) => `minions/${id}/pki/minion/minion.creds`;
let sandbox: TestSandbox;
let rogue: Awaited<ReturnType<typeof plainClient>>;
let operator: typeof rogue;

const asMinion = (id) => plainClient(sandbox, credentialOf(id), { inboxPrefix: inboxOf("minion", id) });
const rogueSeal = () =>
  sealWithMaster(
    new NKey(sandbox.read("minions/rogue/pki/minion/minion.seed").trim()),
    JSON.parse(sandbox.read("join.json")),
  );
const streamState = async () =>
  (await operator.request("$JS.API.STREAM.INFO.BRINE", "", { timeout: 10_000 })).json().state;
const refusalOfPublish = (connection, subject, data = "") =>
  connection.request(subject, data, { timeout: 10_000 }).then(
    () => "allowed",
    ({ code }) => code,
  );

async function refusalOfSubscription(connection, subject) {
  let refusal = "allowed";
  const subscription = connection.subscribe(subject, {
    callback(error) {
      refusal = error?.code ?? refusal;
    },
  });
  await connection.flush();
  subscription.unsubscribe();
  return refusal;
}

beforeAll(async () => {
  const files = {
    "pillar/top.sls": "base: {'*': [own]}",
    "pillar/own.sls": "secret: of-{{ grains.id }}",
    "states/a": "",
  };
  sandbox = await TestSandbox.up({ fleet: ["victim", "rogue", "flooder"], files });
  [rogue, operator] = await Promise.all([asMinion("rogue"), plainClient(sandbox, "operator.creds")]);
});
afterAll(async () => {
  await Promise.all([rogue?.close(), operator?.close()]);
  await sandbox?.destroy();
});

describe("one minion's credential", () => {
  it.each([
    ">",
    subjectOf("command", "victim"),
    "brine.v1.command.*",
    subjects.log,
    "_INBOX.>",
    `${inboxOf("minion", "victim")}.>`,
    subjects.enrol,
    "$SYS.>",
  ])("can't listen on %s", async (subject) => {
    expect(await refusalOfSubscription(rogue, subject)).toBe("PERMISSIONS_VIOLATION");
  });

  it.each([
    ...["return", "run", "grains", "mine", "ask", "command", "key"].map((family) =>
      subjectOf(family, "victim"),
    ),
    ...["key", "command", "operate", "history"].map((family) => subjectOf(family, "rogue")),
    subjects.job,
    subjects.disconnect,
    "$JS.API.STREAM.PURGE.BRINE",
    "$JS.API.STREAM.MSG.GET.BRINE",
  ])("can't publish on %s", async (subject) => {
    expect(await refusalOfPublish(rogue, subject)).toBe("PERMISSIONS_VIOLATION");
  });

  it("gets its own pillar whoever it says it is, and no file outside file_roots", async () => {
    const asker = { connection: rogue, name: "rogue", seal: rogueSeal() };
    const { pillar } = await ask(asker, fetchPillar, { minion: "victim", id: "victim" }, 30_000);
    expect(pillar.get("secret")).toBe("of-rogue");
    for (const path of ["../pki/master/authority.json", sandbox.path("pki/master/authority.json")]) {
      await expect(ask(asker, readFileChunk, { env: "base", path, offset: 0 }, 30_000)).rejects.toMatchObject(
        { code: "refused" },
      );
    }
  });

  it("can't return for another minion, or for a job that it wasn't sent", async () => {
    const ending = gate(sandbox, "forged");
    const jid = await sandbox.publish("victim", "cmd.run", ending.command);
    await rogue.request(
      subjectOf("return", "rogue"),
      encode({ type: "returned", jid, minion: "victim", retcode: 0, success: true, value: "forged" }),
    );
    await until(async () => (await sandbox.outcomes(jid)).victim === "running");
    ending.open();
    await sandbox.closed(jid);
    expect(await sandbox.runJson("jobs.lookup_jid", jid)).toEqual({ victim: "" });
  });

  it("can't harm the log or speak as another by aiming replies, or with headers", async () => {
    const before = await streamState();
    const victims = await overhear(operator, "brine.v1.log.>");
    const targets = [
      "$JS.API.STREAM.PURGE.BRINE",
      "$JS.API.STREAM.DELETE.BRINE",
      subjects.job,
      ...["grains", "return", "command"].map((family) => subjectOf(family, "victim")),
    ];
    for (const reply of targets) {
      rogue.publish(subjectOf("run", "rogue"), encode({ type: "later" }), { reply });
      rogue.publish(subjectOf("ask", "rogue"), encode({ method: "clock", request: { wallClock: 0 } }), {
        reply,
      });
    }
    const rollup = headers();
    rollup.set("Nats-Rollup", "all");
    expect(
      (await rogue.request(subjectOf("run", "rogue"), encode({ type: "later" }), { headers: rollup })).json(),
    ).toHaveProperty("error");
    expect(await sandbox.returns("-G", "id:victim", "test.ping")).toEqual({ victim: true });
    const after = await streamState();
    expect([after.first_seq, after.messages >= before.messages]).toEqual([before.first_seq, true]);
    expect(
      victims.filter(({ subject }) => subject.endsWith(".victim")).map(({ subject }) => subject),
    ).toEqual([subjectOf("return", "victim")]);
  });
});

it("runs no job that is forged or replayed, even by one who can write to its subject", async () => {
  sandbox.write(
    "unlimited.creds",
    formatCredential(await Authority.read(sandbox.path("pki/master/authority.json")).masterCredential()),
  );
  const wire = await plainClient(sandbox, "unlimited.creds");
  const [dispatches, runs] = await Promise.all(
    [subjectOf("command", "victim"), subjectOf("run", "victim")].map((subject) => overhear(wire, subject)),
  );
  const { command, ran } = marks(sandbox, "replay");
  await sandbox.brine("victim", "cmd.run", command, "-t", "600");
  const calls = [{ fun: "cmd.run", args: [command], kwargs: {} }];
  const forged = encode({
    type: "dispatch",
    jid: "20260101000000000000",
    calls,
    user: "x",
    target: { type: "glob", expr: "*" },
    epoch: "",
    sentAt: 0,
    startBy: Date.now() + 600_000,
  });
  const attempts = [
    dispatches[0].data,
    forged,
    rogueSeal().close(forged, commandBinding(decode(runs[0].data).instance)),
  ];
  for (const restart of [false, true]) {
    if (restart) await sandbox.stop("minion-victim").then(() => sandbox.start("minion-victim"));
    for (const payload of attempts) wire.publish(subjectOf("command", "victim"), payload);
    await wire.flush();
    // Dispatches are taken in order, so any attempt that got through has begun before this job ends.
    await sandbox.brine("victim", "cmd.run", "true");
    await until(async () => (await sandbox.returns("victim", "saltutil.running")).victim.length === 0);
    expect(ran()).toEqual(["victim"]);
  }
  await wire.close();
});

it("lets the join file's credential do nothing but ask", async () => {
  sandbox.write("enrolment.creds", JSON.parse(sandbox.read("join.json")).enrolment);
  const unaccepted = await plainClient(sandbox, "enrolment.creds", { inboxPrefix: inboxOf("enrol", "all") });
  for (const subject of [subjectOf("command", "victim"), subjects.enrol, ">"])
    expect(await refusalOfSubscription(unaccepted, subject)).toBe("PERMISSIONS_VIOLATION");
  for (const family of ["ask", "grains"])
    expect(await refusalOfPublish(unaccepted, subjectOf(family, "victim"))).toBe("PERMISSIONS_VIOLATION");
  await unaccepted.close();
});

it("takes a job's user from the credential, holds a read-only one to reading, and revokes at once", async () => {
  for (const [name, role] of [
    ["ann", "operator"],
    ["bo", "read-only"],
  ]) {
    expect(
      (
        await sandbox.key(
          "--issue-operator",
          name,
          "--role",
          role,
          "--credential-file",
          sandbox.path(`${name}.creds`),
        )
      ).code,
    ).toBe(0);
  }
  const as = (name) => ["--credential", sandbox.path(`${name}.creds`)];
  const jid = await sandbox.publish(...as("ann"), "victim", "test.ping");
  expect(await sandbox.runJson(...as("bo"), "jobs.list_job", jid)).toMatchObject({ User: "ann" });
  for (const refused of [
    sandbox.brine(...as("bo"), "victim", "test.ping"),
    sandbox.run(...as("bo"), "pillar.show_pillar", "victim"),
    sandbox.key(...as("ann"), "-y", "-d", "victim"),
  ]) {
    expect(await refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/credential/) });
  }
  const reader = await plainClient(sandbox, "bo.creds", { inboxPrefix: inboxOf("operator", "bo") });
  expect(await refusalOfPublish(reader, "$JS.API.STREAM.INFO.BRINE")).toBe("PERMISSIONS_VIOLATION");
  await sandbox.key("-y", "--revoke-operator", "bo");
  await reader.closed();
  expect(await sandbox.run(...as("bo"), "manage.up")).toMatchObject({
    code: 69,
    stderr: expect.stringMatching(/revoked/),
  });
});

it("cuts off a minion that floods the log, while the rest work", async () => {
  const flooder = await asMinion("flooder");
  const junk = encode({ type: "later" });
  for (let count = 0; count < 20_000; count++) flooder.publish(subjectOf("run", "flooder"), junk);
  expect(await sandbox.returns("victim", "cmd.run", "echo fine", "-t", "60")).toEqual({ victim: "fine" });
  await flooder.closed();
  await expect(asMinion("flooder")).rejects.toMatchObject({ code: "AUTHORIZATION_VIOLATION" });
  await until(() => sandbox.read("log/minion-flooder.log").includes("cut this minion off"));
  expect(await sandbox.runJson("manage.up")).toEqual(["rogue", "victim"]);
});

it("gives a deleted minion nothing", async () => {
  await sandbox.key("-y", "-d", "rogue");
  await rogue.closed();
  await expect(asMinion("rogue")).rejects.toMatchObject({ code: "AUTHORIZATION_VIOLATION" });
});
