import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { until } from "../../support/commands.ts";
import { TestLink } from "../../support/link.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { storedBy } from "./stored.ts";

let sandbox: TestSandbox;
let link: TestLink;
let seenUpTo = 0;

beforeAll(async () => {
  sandbox = await TestSandbox.up({ fleet: ["far"] });
  link = await TestLink.before(sandbox, "far");
}, 240_000);
afterAll(async () => {
  await sandbox?.destroy();
  await link?.close();
});
beforeEach(async () => {
  link.uplinkBitsPerSecond = Number.POSITIVE_INFINITY;
  seenUpTo = (await storedBy(sandbox, "far")).lastSequence;
});

const stored = () => storedBy(sandbox, "far", seenUpTo);
const spooled = (folder) => readdirSync(sandbox.path("minions/far/var/lib/brine/minion/spool", folder));

/** Random text, so that a part out of place would show. */
async function publishReturnOf(bytes: number) {
  const text = randomBytes(bytes / 2).toString("hex");
  sandbox.write(`text-${bytes}`, text);
  const jid = await sandbox.publish("far", "-t", "30", "cmd.run", `cat ${sandbox.path(`text-${bytes}`)}`);
  return { jid, text };
}

async function expectWhole({ jid, text }) {
  await until(async () => (await stored()).returns.some((event) => event.jid === jid), "the return", 100_000);
  const returned = await until(async () => (await sandbox.runJson("jobs.lookup_jid", jid)).far);
  expect(returned === text, returned.slice(0, 200)).toBe(true);
  await until(() => spooled("unsent").length === 0);
}

test("a fast link carries 400 KB as one event, which a subscriber can read", async () => {
  // The minion times a probe, so a stall of this machine can make the link look slow for one return.
  for (let triesLeft = 4; ; triesLeft--) {
    const job = await publishReturnOf(400_000);
    await expectWhole(job);
    const { returns, partBytes, lastSequence } = await stored();
    seenUpTo = lastSequence;
    if (partBytes > 0 && triesLeft > 0) continue;
    expect(returns.map(({ value }) => value === job.text)).toEqual([true]);
    expect(partBytes).toBe(0);
    return;
  }
});

test("at 512 kbit/s, 400 KB is stored once", async () => {
  link.uplinkBitsPerSecond = 512_000;
  const before = link.bytesUp;
  await expectWhole(await publishReturnOf(400_000));
  const { returns, bytes } = await stored();
  expect(returns).toHaveLength(1);
  expect(bytes).toBeLessThan(405_000);
  expect(link.bytesUp - before).toBeLessThan(480_000);
});

test("at 240 kbit/s, 1 MB lets small jobs pass, and resumes after a reset and a restart", async () => {
  link.uplinkBitsPerSecond = 240_000;
  const job = await publishReturnOf(1_000_000);
  const untilStored = (bytes) => until(async () => (await stored()).partBytes > bytes);
  await untilStored(0);
  expect(await sandbox.returns("far", "test.ping")).toEqual({ far: true });
  expect(await sandbox.returns("far", "cmd.run", "echo passed")).toEqual({ far: "passed" });
  expect(spooled("unsent")).toContain(`${job.jid}.return`);
  await untilStored(300_000);
  link.reset();
  await untilStored((await stored()).partBytes + 50_000);
  await sandbox.kill("minion-far");
  link.reset();
  await sandbox.start("minion-far");
  await expectWhole(job);
  const { returns, partBytes } = await stored();
  expect(returns.filter(({ jid }) => jid === job.jid)).toHaveLength(1);
  // Each break may cost the one part whose acknowledgement it took.
  expect(partBytes).toBeLessThan(1_000_000 + 2 * 33_000);
  expect(spooled("parts")).toEqual([]);
});
