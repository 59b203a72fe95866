import { afterAll, beforeAll, expect, it } from "vitest";
import { plainClient } from "../../support/bus.ts";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;

beforeAll(async () => {
  const master = { event_log_max_bytes: 8 * 1024 ** 2, event_log_seconds: 3 };
  sandbox = await TestSandbox.up({ fleet: ["a", "b"], master });
});
afterAll(() => sandbox?.destroy());

const waitingFor = (name) => `until [ -e ${sandbox.path(name)} ]; do sleep 0.2; done; echo opened`;

async function logState() {
  const connection = await plainClient(sandbox, "operator.creds");
  const reply = await connection.request("$JS.API.STREAM.INFO.BRINE", "", { timeout: 10_000 });
  await connection.close();
  return reply.json().state;
}

it("trims round open jobs, which go on after a restart of the master and a rebuild of the history", async () => {
  const rollout = await sandbox.publish("-b", "1", "-t", "60", "*", "cmd.run", waitingFor("gate"));
  const doomed = await sandbox.publish("-t", "60", "b", "cmd.run", waitingFor("never"));
  await until(async () => (await sandbox.outcomes(doomed)).b === "running");

  // 11 MB in all. Each round leaves the log under its high-water mark only if the one before was trimmed.
  for (let round = 0; round < 3; round++) {
    const large = "head -c 900000 /dev/zero | tr '\\0' x";
    for (let job = 0; job < 2; job++) {
      const returns = await sandbox.returns("-t", "60", "*", "cmd.run", large);
      expect([returns.a.length, returns.b.length]).toEqual([900_000, 900_000]);
    }
    await until(async () => {
      // The log is trimmed only up to a later event.
      expect((await sandbox.brine("-t", "60", "a", "test.ping")).code).toBe(0);
      return (await logState()).bytes < 2_500_000;
    }, "the log to be trimmed");
  }

  await sandbox.kill("master");
  await sandbox.stop("jobcache");
  expect((await sandbox.spawn("brine-jobcache", ["rebuild"]).done).code).toBe(0);
  await Promise.all([sandbox.start("jobcache"), sandbox.start("master")]);
  expect(await sandbox.outcomes(rollout)).toEqual({ a: "running", b: "pending" });

  const following = sandbox.run("--out=json", "jobs.follow", rollout);
  expect((await sandbox.run("jobs.cancel", doomed, "kill=True")).code).toBe(0);
  expect(await sandbox.closed(doomed)).toEqual({ b: "killed" });
  sandbox.write("gate", "");
  expect(await sandbox.closed(rollout)).toEqual({ a: "succeeded", b: "succeeded" });
  expect(await following).toMatchObject({ code: 0, stdout: expect.stringMatching(/opened.*opened/s) });
}, 240_000);
