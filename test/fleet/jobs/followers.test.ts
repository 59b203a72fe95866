import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { BrineClient } from "../../../libs/client/index.ts";
import { encode, followJob, readJobMessage, subjectOf } from "../../../libs/protocol/index.ts";
import { overhear } from "../../support/bus.ts";
import { until } from "../../support/commands.ts";
import { gate } from "../../support/marks.ts";
import { FaultFleet, lacksPostgres } from "../faults/fleet.ts";

describe.skipIf(lacksPostgres)("followers (needs PostgreSQL's server)", () => {
  const fleet = new FaultFleet(["a", "b"]);
  let gates = 0;

  async function publish(target, command) {
    const request = { target, calls: [{ fun: "cmd.run", args: [command] }], timeoutSeconds: 60 };
    return (await fleet.sandbox.client.publish(request)).job;
  }

  /** A job that ends, on each minion, when the test says so. */
  async function hold(target) {
    const { command, open } = gate(fleet.sandbox, `followed-${++gates}`);
    return { job: await publish(target, `${command}; echo done`), finish: open };
  }

  /** Follows, and notes each change of an outcome and each value. */
  function follow(client, job) {
    const heard = [];
    const values = [];
    const closed = client.follow(job, {
      onUpdates(updates) {
        for (const { minion, run, before, result } of updates) {
          if (run.outcome !== before.outcome) heard.push(`${minion} ${run.outcome}`);
          if (result) values.push(result.value);
        }
      },
    });
    closed.catch(() => undefined);
    return { heard, values, closed };
  }

  async function issue(name, role) {
    const credentialFile = fleet.sandbox.path(`${name}.creds`);
    const issued = await fleet.sandbox.key(
      "--issue-operator",
      name,
      "--role",
      role,
      "--credential-file",
      credentialFile,
    );
    expect(issued.code).toBe(0);
    return { credentialFile, client: new BrineClient({ configDir: fleet.sandbox.dir, credentialFile }) };
  }

  const bytesOf = (count) => `head -c ${count} /dev/zero | tr '\\0' x`;

  it("hear and follow each of many jobs that are published at once, once", async () => {
    const { client } = fleet.sandbox;
    const [heard, listening] = [[], new AbortController()];
    await client.listenToEvents(
      listening.signal,
      ({ event }) => event.type === "published" && heard.push(event.jid),
    );
    const request = { target: "a", calls: [{ fun: "test.ping" }], timeoutSeconds: 60 };
    const jobs = await Promise.all(
      Array.from({ length: 20 }, async () => (await client.publish(request)).job),
    );
    for (const job of jobs) expect((await client.follow(job)).counts.succeeded).toBe(1);
    await until(() => jobs.every(({ jid }) => heard.includes(jid)));
    listening.abort();
    expect(heard.sort()).toEqual(jobs.map(({ jid }) => jid).sort());
  });

  it("cost the broker nothing for another job's 10 MB return", async () => {
    const { sandbox } = fleet;
    const written = () =>
      Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${sandbox.pid("broker")}/io`, "utf8"))[1]);
    async function costOfReturn() {
      const before = written();
      const job = await publish("a", bytesOf(10_000_000));
      const { values, closed } = follow(sandbox.client, job);
      await closed;
      expect(values[0].length).toBe(10_000_000);
      await sandbox.closed(job.jid);
      return written() - before;
    }
    const alone = await costOfReturn();
    const { job, finish } = await hold("b");
    const clients = Array.from({ length: 32 }, () => new BrineClient({ configDir: sandbox.dir }));
    const idle = clients.map((client) => follow(client, job));
    await until(() => idle.every(({ heard }) => heard.includes("b running")));
    const beside = await costOfReturn();
    finish();
    await Promise.all(idle.map(({ closed }) => closed));
    await Promise.all(clients.map((client) => client.close()));
    process.stdout.write(`The broker wrote ${alone} bytes alone, and ${beside} beside 32 followers.\n`);
    expect(beside).toBeLessThan(2 * alone);
  });

  it("get a job from the master with a read-only credential, in thousands, beside other requests", async () => {
    const { sandbox } = fleet;
    const { client } = await issue("many", "read-only");
    await sandbox.stop("jobcache");
    const { job, finish } = await hold("a");
    const all = Array.from({ length: 2000 }, () => follow(client, job.jid));
    await until(() => all.every(({ heard }) => heard.includes("a running")));
    const large = follow(client, await publish("b", bytesOf(1_200_000)));
    await large.closed;
    expect(large.values).toEqual(["x".repeat(1_200_000)]);
    finish();
    await Promise.all(all.map(({ closed }) => closed));
    expect(new Set(all.map(({ heard, values }) => `${heard} ${values}`))).toEqual(
      new Set(["a running,a succeeded done"]),
    );
    // The entry before a job's first belongs to something else.
    expect(await client.ask(readJobMessage, { jid: job.jid, sequence: job.sequence - 1 })).toEqual({});
    await client.close();
    await sandbox.start("jobcache");
  });

  it("get from the log what has left the master's cache", async () => {
    const { sandbox } = fleet;
    const { client } = await issue("late", "read-only");
    const first = await publish("a", "echo early");
    await sandbox.client.follow(first);
    await until(async () => {
      const jobs = await Promise.all(Array.from({ length: 4 }, () => publish("*", bytesOf(500_000))));
      await Promise.all(jobs.map((job) => sandbox.client.follow(job)));
      const { entries } = await client.ask(followJob, { jid: first.jid });
      return entries.every(({ content }) => content === undefined);
    });
    await sandbox.stop("jobcache");
    for (const each of [client, sandbox.client]) {
      const { values, closed } = follow(each, first.jid);
      await closed;
      expect(values).toEqual(["early"]);
    }
    await client.close();
    await sandbox.start("jobcache");
  });

  it("hear each change once while the master goes and comes, from the log or history meanwhile", async () => {
    const { sandbox } = fleet;
    const { client } = await issue("patient", "read-only");
    const finishOn = (minion) => sandbox.write(`gates/on-${minion}`, "");
    const whoAmI = "$(tr '\\0' '\\n' < /proc/$PPID/cmdline | tail -n 1 | xargs basename)";
    const job = await publish(
      "*",
      `me=${whoAmI}; until [ -e ${sandbox.path("gates")}/on-$me ]; do sleep 0.05; done`,
    );
    const both = [follow(sandbox.client, job), follow(client, job)];
    await until(() => both.every(({ heard }) => heard.length === 2));
    await sandbox.kill("master");
    finishOn("a");
    await until(() => both.every(({ heard }) => heard.includes("a succeeded")));
    const probe = await fleet.connect("operator.creds", 0, sandbox.client.user);
    const polls = await overhear(probe, `_INBOX.operator.patient.>`);
    await sandbox.start("master");
    await until(() => polls.some(({ data }) => Buffer.from(data).includes("fromStart")));
    await probe.close();
    finishOn("b");
    for (const { heard, closed } of both) {
      expect((await closed).counts.succeeded).toBe(2);
      expect(heard.sort()).toEqual(["a running", "a succeeded", "b running", "b succeeded"]);
    }
    await client.close();
  });

  it("hear each change once through a lost tail", async () => {
    const { sandbox } = fleet;
    await sandbox.stop("minion-b");
    await fleet.untilConnected(["a"]);
    const { command, open } = gate(sandbox, "tail");
    const calls = [{ fun: "cmd.run", args: [command] }];
    const { job } = await sandbox.client.publish({
      target: "*",
      calls,
      queueSeconds: 600,
      timeoutSeconds: 60,
    });
    const { heard, closed } = follow(sandbox.client, job);
    await until(() => heard.includes("a running"));
    await sandbox.stop("broker");
    const restore = fleet.copyBrokerStore();
    await sandbox.start("broker");
    open();
    await until(() => heard.includes("a succeeded"));
    await sandbox.stop("broker");
    restore();
    await sandbox.start("broker");
    await sandbox.start("minion-b");
    expect((await closed).counts.succeeded).toBe(2);
    expect(heard.sort()).toEqual([
      "a running",
      "a succeeded",
      "b pending",
      "b queued",
      "b running",
      "b succeeded",
    ]);
  });

  it("don't wait for a job that no master knows", async () => {
    const job = { jid: "20200101000000000000", sequence: 1 };
    await expect(fleet.sandbox.client.follow(job)).rejects.toThrow(
      /No master knows the job.* can't be followed/,
    );
    await expect(fleet.sandbox.client.follow(job.jid)).rejects.toThrow(/No job has the jid/);
  });

  it("agree with the master and SQL on a return whose value can't be decoded", async () => {
    const { sandbox } = fleet;
    const { job, finish } = await hold("a");
    const { heard, values, closed } = follow(sandbox.client, job);
    await until(() => heard.includes("a running"));
    const minion = await fleet.connect("minions/a/pki/minion/minion.creds");
    const returned = { type: "returned", jid: job.jid, retcode: 3, success: false, value: true };
    // 0xc1 is a byte that msgpack never uses.
    minion.publish(
      subjectOf("return", "a"),
      Buffer.from(encode(returned)).fill(0xc1, encode(returned).length - 1),
    );
    expect((await closed).counts.failed).toBe(1);
    expect(values).toEqual([expect.stringContaining("The return can't be shown")]);
    expect((await sandbox.client.ask(followJob, { jid: job.jid })).standing).toBe("closed");
    expect(await sandbox.closed(job.jid)).toEqual({ a: "failed" });
    await minion.close();
    finish();
  });

  it("end with an error when their credential is revoked, as listeners do", async () => {
    const { sandbox } = fleet;
    const { client, credentialFile } = await issue("leaver", "operator");
    const { job, finish } = await hold("b");
    const commands = [["state.event"], ["jobs.follow", job.jid, "--show-jid"]].map((argv) =>
      sandbox.spawn("brine-run", ["--credential", credentialFile, "--log-level=debug", ...argv]),
    );
    const deafness = [];
    const { signal } = new AbortController();
    await client.listenToEvents(
      signal,
      () => undefined,
      (error) => deafness.push(error),
    );
    await client.listenToOutput(
      signal,
      () => undefined,
      (error) => deafness.push(error),
    );
    await until(async () => {
      await sandbox.client.publish({ target: "a", calls: [{ fun: "test.ping" }] });
      return commands[0].stdout.includes("/new") && commands[1].stderr.includes("b is running");
    });
    expect((await sandbox.key("--revoke-operator", "leaver", "--yes")).code).toBe(0);
    for (const { code, stderr } of await Promise.all(commands.map(({ done }) => done))) {
      expect(stderr).toContain("It may have been revoked");
      expect(code).toBeGreaterThan(0);
    }
    await until(() => deafness.length === 2);
    for (const { message } of deafness) expect(message).toContain("It may have been revoked");
    await client.close();
    finish();
  });
});
