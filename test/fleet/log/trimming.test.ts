import { afterAll, beforeAll, expect, it } from "vitest";
import { freePort } from "../../../infra/sandbox/layout.ts";
import { plainClient } from "../../support/bus.ts";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;
let metricsPort: number;

beforeAll(async () => {
  const config = { mine_functions: { "grains.get": ["colour"] } };
  const fleet = ["stays", "away", "deleted"].map((id) => ({ id, grains: { colour: "red" }, config }));
  metricsPort = await freePort();
  sandbox = await TestSandbox.up({
    fleet,
    master: { event_log_seconds: 1, master_metrics_port: metricsPort },
  });
});
afterAll(() => sandbox?.destroy());

/** How many events the log holds on each subject that begins like this. */
async function stored(prefix) {
  const connection = await plainClient(sandbox, "operator.creds");
  const reply = await connection.request(
    "$JS.API.STREAM.INFO.BRINE",
    JSON.stringify({ subjects_filter: ">" }),
    { timeout: 10_000 },
  );
  await connection.close();
  const counts = Object.entries(reply.json().state.subjects).map(([subject, count]) => [
    subject.replace("brine.v1.log.", ""),
    count,
  ]);
  return Object.fromEntries(counts.filter(([subject]) => subject.startsWith(prefix)));
}

async function trimRounds() {
  const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
  return Number(/^brine_trim_rounds_total (\d+)$/m.exec(metrics)[1]);
}

/** Rounds lie further apart than the retention, so the second finds all that is logged by now old enough to go. */
async function untilAllIsDueForTrimming() {
  const before = await trimRounds();
  await until(async () => (await trimRounds()) >= before + 2);
}

it("trims only behind the jobcache, and keys, grains, mine, presence and history outlive it", async () => {
  await sandbox.stop("minion-away");
  await sandbox.stop("minion-deleted");
  await sandbox.key("-y", "-d", "deleted");
  const evidence = (await sandbox.returns("away", "test.ping")).away;
  await sandbox.stop("jobcache");
  const jid = await sandbox.publish("stays", "grains.setval", "colour", "blue");
  await sandbox.brine("stays", "test.ping");
  await until(async () => (await stored("return"))["return.stays"] === 2);
  await untilAllIsDueForTrimming();
  expect(await stored("return")).toEqual({ "return.stays": 2 });

  await sandbox.start("jobcache");
  await until(async () => {
    await sandbox.brine("away", "test.ping");
    return (
      Object.keys(await stored("return")).length === 0 &&
      (await stored("fact.grains"))["fact.grains.stays"] === 1
    );
  });
  expect(await stored("fact.grains")).toEqual({ "fact.grains.away": 1, "fact.grains.stays": 1 });
  expect(await stored("presence")).toEqual({});

  await sandbox.stop("master");
  await sandbox.start("master");
  expect(await sandbox.returns("-G", "colour:blue", "mine.get", "*", "grains.get")).toEqual({
    stays: { away: "red", stays: "red" },
  });
  expect(await sandbox.returns("-G", "colour:red", "test.ping")).toEqual({ away: evidence });
  expect(await sandbox.outcomes(jid)).toEqual({ stays: "succeeded" });
});

it("counts each kind of silence from zero", async () => {
  const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
  expect(metrics).toContain('brine_silences_total{outcome="expired"} 0');
});

it("keeps a job that is still open, however old", async () => {
  const jid = await sandbox.publish("away", "test.ping", "--queue-for", "600");
  // A later job takes the jobcache's cursor past it, so that only its being open protects it.
  await sandbox.closed(await sandbox.publish("stays", "test.ping"));
  await untilAllIsDueForTrimming();
  await sandbox.kill("master");
  await sandbox.start("master");
  await sandbox.start("minion-away");
  expect(await sandbox.closed(jid)).toEqual({ away: "succeeded" });
});
