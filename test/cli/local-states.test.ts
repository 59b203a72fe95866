import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { cases, checkCase } from "../libs/states/conformance-cases.ts";
import { localMinion } from "../support/local-minion.ts";

const SAMPLE = [
  "managed jinja with context over defaults",
  "cmd.wait fires only on a change",
  "highstate from top.sls",
  "several sls and command-line pillar",
  "failure passes down a require chain",
  "requisite cycle",
];

beforeAll(() => {
  process.umask(0o022);
});

test.for(SAMPLE)("%s", async (name) => {
  const recorded = cases.find((each) => each.name === name);
  if (!recorded) throw new Error(`There is no case '${name}'.`);
  const { root, call } = localMinion(recorded);
  await checkCase(recorded, root, call);
});

test("a run blocks those of other processes, until a kill -9 ends it", async () => {
  const { root, start, call } = localMinion({
    files: {
      "slow.sls": "x: {test.fail_without_changes: [onlyif: 'touch <root>/started', retry: {interval: 3600}]}",
      "quick.sls": "echo ran > <root>/log: cmd.run",
    },
  });
  const slow = start(["state.apply", "slow"]);
  await vi.waitUntil(() => existsSync(join(root, "started")), { timeout: 60_000 });
  expect(await call(["state.apply", "quick"])).toEqual({
    exit: 1,
    value: [expect.stringContaining(`is running as PID ${slow.child.pid} `)],
  });
  const queued = start(["state.apply", "quick", "queue=True"]);
  await vi.waitFor(async () => expect((await call(["state.running"])).value).toHaveLength(2), {
    timeout: 60_000,
  });
  expect(existsSync(join(root, "log"))).toBe(false);
  slow.child.kill("SIGKILL");
  expect((await queued.done).exit).toBe(0);
  expect(readFileSync(join(root, "log"), "utf8")).toBe("ran\n");
  expect((await call(["state.running"])).value).toEqual([]);
});
