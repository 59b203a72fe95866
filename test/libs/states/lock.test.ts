import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { callOn, minionWith } from "./tree.ts";

/** A minion whose first run lasts until `finish` is called. */
async function busyMinion() {
  const minion = await minionWith({
    "slow.sls":
      "touch <root>/started; while test -e <root>/started; do sleep 0.02; done; echo slow >> <root>/log: cmd.run",
    "quick.sls": "echo {{ pillar.get('tag', 'quick') }} >> <root>/log: cmd.run",
  });
  const first = minion.call("state.apply", "slow");
  await vi.waitUntil(() => existsSync(join(minion.root, "started")), { timeout: 60_000 });
  const runs = (count: number) =>
    vi.waitFor(async () => expect((await minion.call("state.running")).value).toHaveLength(count), {
      timeout: 60_000,
    });
  async function finish(...others: Promise<unknown>[]): Promise<string> {
    rmSync(join(minion.root, "started"));
    await Promise.all([first, ...others]);
    return readFileSync(join(minion.root, "log"), "utf8");
  }
  return { ...minion, runs, finish };
}

test("a second run is refused in Salt's words, but showing and concurrent=True are not", async () => {
  const { call, finish } = await busyMinion();
  const message =
    /^The function "state.apply" is running as PID \d+ and was started at \d{4}, \w{3} \d\d [\d:.]{15} with jid \d{20}$/;
  expect(await call("state.sls", "quick")).toMatchObject({
    retcode: 1,
    value: [expect.stringMatching(message)],
  });
  expect((await call("state.show_sls", "quick")).retcode).toBe(0);
  expect((await call("state.sls", "quick", "concurrent=True")).retcode).toBe(0);
  expect(await finish()).toBe("quick\nslow\n");
  expect((await call("state.sls", "quick")).retcode).toBe(0);
});

test("queued runs go in order of arrival, and a number bounds the queue", async () => {
  const { call, runs, finish } = await busyMinion();
  const second = call("state.sls", "quick", "queue=2", "pillar={tag: second}");
  await runs(2);
  expect((await call("state.sls", "quick", "queue=2")).retcode).toBe(1);
  const third = call("state.sls", "quick", "queue=True", "pillar={tag: third}");
  await runs(3);
  expect(await finish(second, third)).toBe("slow\nsecond\nthird\n");
});

test("a queued run that is killed leaves the queue", async () => {
  const { host, runs, finish } = await busyMinion();
  const controller = new AbortController();
  const queued = callOn(host, ["state.sls", "quick", "queue=True"], controller.signal);
  await runs(2);
  controller.abort();
  expect((await queued).retcode).toBe(1);
  await runs(1);
  expect(await finish()).toBe("slow\n");
});
