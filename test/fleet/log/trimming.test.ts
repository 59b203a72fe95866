import { afterAll, beforeAll, expect, it } from "vitest";
import { plainClient } from "../../support/bus.ts";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;

beforeAll(async () => {
  const config = { mine_functions: { "grains.get": ["colour"] } };
  const fleet = ["stays", "away", "deleted"].map((id) => ({ id, grains: { colour: "red" }, config }));
  sandbox = await TestSandbox.up({ fleet, master: { event_log_seconds: 1 } });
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

it("trims only behind the jobcache, and keys, grains, mine, presence and history outlive it", async () => {
  await sandbox.stop("minion-away");
  await sandbox.stop("minion-deleted");
  await sandbox.key("-y", "-d", "deleted");
  const evidence = (await sandbox.returns("away", "test.ping")).away;
  await sandbox.stop("jobcache");
  const jid = await sandbox.publish("stays", "grains.setval", "colour", "blue");
  // Longer than the retention and two rounds of trimming.
  await sandbox.brine("stays", "test.sleep", "5");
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

it("keeps a job that is still open, however old", async () => {
  const jid = await sandbox.publish("away", "test.ping", "--queue-for", "600");
  await sandbox.brine("stays", "test.sleep", "4");
  await sandbox.kill("master");
  await sandbox.start("master");
  await sandbox.start("minion-away");
  expect(await sandbox.closed(jid)).toEqual({ away: "succeeded" });
});
