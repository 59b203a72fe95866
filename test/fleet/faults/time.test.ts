import { afterAll, beforeAll, expect, it } from "vitest";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { EQUIPMENT, Rig } from "../chaos/rig.ts";

const STATES = 50_000;
const BATCH_WAIT_SECONDS = 3;
let sandbox: TestSandbox;
let rig: Rig;

beforeAll(async () => {
  const many = `{% for n in range(${STATES}) %}\ns{{ n }}: test.nop\n{% endfor %}`;
  sandbox = await TestSandbox.up({ fleet: ["a", "b", "away"], files: { "states/many.sls": many } });
  rig = new Rig(sandbox);
  await rig.fit(["master"], []);
});
afterAll(() => rig?.remove().finally(() => sandbox.destroy()));

it.skipIf(!EQUIPMENT.libfaketime).each([120, -120])(
  "keeps a rollout's pause and a queue's time when the master's clock steps to %i s from the log's",
  async (offsetSeconds) => {
    await sandbox.stop("minion-away");
    await until(async () => (await sandbox.runJson("manage.down")).includes("away"));
    const queued = await sandbox.publish("away", "-t", "60", "--queue-for", "115", "test.ping");
    const file = `starts${offsetSeconds}`;
    const starts = () => sandbox.read(file).split("\n").filter(Boolean).map(Number);
    const rollout = await sandbox.publish(
      ...["-L", "a,b", "-t", "60", "-b", "1", "--batch-wait", String(BATCH_WAIT_SECONDS)],
      ...["cmd.run", `date +%s.%N >> ${sandbox.path(file)}`],
    );
    await until(() => starts().length > 0);
    rig.setClock("master", offsetSeconds);
    expect(await sandbox.closed(rollout)).toEqual({ a: "succeeded", b: "succeeded" });
    // No load can shorten a pause, so this bound can't flake.
    expect(starts()[1] - starts()[0]).toBeGreaterThan(BATCH_WAIT_SECONDS - 0.6);
    expect(await sandbox.outcomes(queued)).toEqual({ away: "queued" });
    await sandbox.start("minion-away");
    expect(await sandbox.closed(queued)).toEqual({ away: "succeeded" });
  },
);

it("keeps a minion connected through a run of 50,000 states", { timeout: 300_000 }, async () => {
  const { a } = await sandbox.returns("a", "-t", "60", "state.apply", "many");
  expect(Object.values(a).filter(({ result }) => result === true)).toHaveLength(STATES);
  expect(sandbox.read("log/minion-a.log")).not.toContain("The connection was lost");
});
