import { execFile } from "node:child_process";
import { describe, expect, it } from "vitest";
import { PACKAGE_ROOT } from "../support/commands.ts";
import { PLANTED } from "./planted.mjs";

function simulate(...options) {
  return new Promise((resolve) => {
    const argv = ["scripts/simulate.mjs", "--processes=1", ...options];
    execFile(process.execPath, argv, { cwd: PACKAGE_ROOT, maxBuffer: 1 << 26 }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

it("finds no violation in the first seeds", { timeout: 600_000 }, async () => {
  const { code, stdout } = await simulate("--seeds=1-30");
  expect(stdout).toMatch(/^30 seeds, \d{4} minion-jobs, \d+ faults, 0 seeds with violations/m);
  expect(code).toBe(0);
});

it.each([
  [129, "a correction of presence that the log refused"],
  [219, "a start that only the history kept"],
  [864, "a kill that comes before the start"],
  [2075, "a lost tail and a clock set back"],
  [8802, "a deposed master that holds an older key"],
  [1106, "an event that comes before its reactor is written back"],
  [1244, "a connect that timed out and still reached the broker"],
])("passes seed %i, with %s", async (seed) => {
  expect(await simulate(`--seeds=${seed}`)).toMatchObject({ code: 0 });
});

it("replays a seed exactly, and another seed differs", async () => {
  const traceOf = async (seed) => (await simulate(`--seeds=${seed}`, "--trace")).stderr;
  const first = await traceOf(7);
  expect(first).toContain("fault: ");
  expect(await traceOf(7)).toBe(first);
  expect(await traceOf(8)).not.toBe(first);
});

describe("a planted fault", { timeout: 600_000 }, () => {
  it.each(Object.entries(PLANTED))("%s is found", async (name, { faults, seeds, shows }) => {
    // Any change to Brine's timing can move the fault to a later seed.
    const range = `--seeds=${seeds}-${Number(seeds) + 300}`;
    const planted = await simulate(range, `--faults=${faults}`, `--plant=${name}`, `--until=${shows}`);
    expect(planted.stdout).toContain(shows);
    expect(planted.code).toBe(1);
    const [, seed] = /^Found in seed (\d+)/m.exec(planted.stdout);
    expect(await simulate(`--seeds=${seed}`, `--faults=${faults}`)).toMatchObject({ code: 0 });
  });
});

it.each([
  ["--seeds=many", "Write --seeds as"],
  ["--plant=nothing", "--plant takes one of"],
])("refuses %s", async (option, remedy) => {
  expect(await simulate(option)).toMatchObject({ code: 64, stderr: expect.stringContaining(remedy) });
});
