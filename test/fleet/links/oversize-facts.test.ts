import { afterAll, beforeAll, expect, test } from "vitest";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

let sandbox: TestSandbox;

beforeAll(async () => {
  sandbox = await TestSandbox.up({ fleet: [{ id: "m", grains: { role: "web" } }] });
}, 240_000);
afterAll(() => sandbox?.destroy());

const CAUSE = /its grains take \d{7} bytes, and the limit is 1000000/;
const writeGrains = (role: string, padding = 0) =>
  sandbox.write("minions/m/grains", JSON.stringify({ role, padding: "x".repeat(padding) }));
const check = async () => (await sandbox.runJson("manage.doctor")).fact_sizes;
const untilSelectedBy = (target: string) =>
  until(async () => (await sandbox.returns("-G", target, "test.ping")).m === true);

async function expectUndecided(): Promise<void> {
  await until(async () => CAUSE.test((await sandbox.brine("-G", "role:web", "test.ping")).stderr));
  const negated = await sandbox.brine("-C", "not G@role:db", "test.ping");
  expect(negated).toMatchObject({
    stdout: expect.not.stringContaining("True"),
    stderr: expect.stringMatching(CAUSE),
  });
  const doctor = await sandbox.run("--out=json", "manage.doctor");
  expect(doctor.code).toBe(1);
  expect(JSON.parse(doctor.stdout).fact_sizes).toMatchObject({
    ok: false,
    detail: expect.stringMatching(/^m: its grains/),
  });
}

test("grains that an edit makes too large leave targets undecided, until they fit again", async () => {
  writeGrains("db", 1_100_000);
  await expectUndecided();
  expect(sandbox.read("log/minion-m.log")).toContain("Make them smaller");
  writeGrains("web");
  await untilSelectedBy("role:web");
  expect((await check()).ok).toBe(true);
});

test("so do those that a minion starts with, and it still takes jobs by id", async () => {
  await sandbox.stop("minion-m");
  writeGrains("db", 1_100_000);
  await sandbox.start("minion-m");
  await expectUndecided();
  expect(await sandbox.returns("m", "-t", "30", "grains.get", "role")).toEqual({ m: "db" });
});

test("so do those of grains.set, which fails and says why", async () => {
  writeGrains("web", 950_000);
  await untilSelectedBy("role:web");
  const { code, stdout } = await sandbox.brine("m", "-t", "30", "grains.set", "more", "x".repeat(100_000));
  expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringContaining("Make them smaller") });
  await expectUndecided();
  writeGrains("web");
  await untilSelectedBy("role:web");
});

test("a mine entry that grows too large is removed, and the others stay", async () => {
  const send = (name, command) =>
    sandbox.brine("m", "-t", "30", "mine.send", name, "mine_function=cmd.run", command);
  await send("small", "echo kept");
  await send("growing", "echo old");
  expect(await send("growing", "yes | head -c 1100000")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("no room for growing"),
  });
  expect(await sandbox.runJson("cache.mine", "m")).toEqual({ m: { small: "kept" } });
  expect(await check()).toMatchObject({ ok: false, detail: "m: its mine has no room for growing" });
  await send("growing", "echo new");
  expect((await check()).ok).toBe(true);
});
