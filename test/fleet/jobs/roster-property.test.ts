import { setMaxListeners } from "node:events";
import { cpSync, mkdirSync, readdirSync } from "node:fs";
import fc from "fast-check";
import pino from "pino";
import { afterAll, beforeAll, expect, it } from "vitest";
import { loadMinionConfig } from "../../../libs/config/index.ts";
import { listMinions } from "../../../libs/protocol/index.ts";
import { runMinion } from "../../../services/minion/index.ts";
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

/** Real minions on a real bus, run in this process so that each round can restart them with new grains. */

const IDS = ["web1", "web2", "web3.eu", "db1", "db2.eu", "cache1", "edge-1", "edge-2"];
let sandbox: TestSandbox;
const running = new Map();

async function start(id, grains) {
  sandbox.write(`hosts/${id}/minion`, JSON.stringify({ id, grains, mine_enabled: false }));
  cpSync(sandbox.path("join.json"), sandbox.path(`hosts/${id}/pki/minion/join.json`));
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  await new Promise((settled) => {
    running.set(id, {
      stop,
      ended: runMinion(
        loadMinionConfig(sandbox.path("hosts", id)),
        pino({ level: "silent" }),
        stop.signal,
        settled,
      ),
    });
  });
}

async function stopAll(ids = [...running.keys()]) {
  for (const id of ids) {
    running.get(id).stop.abort();
    await running.get(id).ended;
    running.delete(id);
  }
}

beforeAll(async () => {
  sandbox = await TestSandbox.up({ master: { auto_accept: true } });
});
afterAll(async () => {
  await stopAll();
  await sandbox?.destroy();
});

/** A target's text, with its meaning written apart from the matcher. */
const term = fc.oneof(
  fc
    .constantFrom("web", "db", "edge", "x")
    .map((prefix) => [`${prefix}*`, ({ id }) => id.startsWith(prefix)]),
  fc.constant(["E@.*\\.eu$", ({ id }) => id.endsWith(".eu")]),
  fc.subarray(IDS, { minLength: 1 }).map((ids) => [`L@${ids}`, ({ id }) => ids.includes(id)]),
  fc
    .constantFrom("red", "blue")
    .map((colour) => [`G@colour:${colour}`, ({ grains }) => grains.colour === colour]),
  fc.nat(2).map((rack) => [`G@racks:${rack}`, ({ grains }) => grains.racks.includes(rack)]),
);
const { target } = fc.letrec((tie) => ({
  target: fc.oneof(
    { maxDepth: 3 },
    term,
    tie("target").map(([text, holds]) => [`not ( ${text} )`, (minion) => !holds(minion)]),
    fc
      .tuple(tie("target"), tie("target"))
      .map(([[a, f], [b, g]]) => [`( ${a} and ${b} )`, (minion) => f(minion) && g(minion)]),
    fc
      .tuple(tie("target"), tie("target"))
      .map(([[a, f], [b, g]]) => [`( ${a} or ${b} )`, (minion) => f(minion) || g(minion)]),
  ),
}));
const member = fc.record({
  online: fc.constantFrom(true, true, false),
  grains: fc.record(
    { colour: fc.constantFrom("red", "blue"), racks: fc.subarray([0, 1, 2]) },
    { requiredKeys: ["racks"] },
  ),
});

it("runs a job on exactly the connected part of its roster, over random fleets, targets and absences", async () => {
  let [jobs, runs, absences] = [0, 0, 0];
  for (const members of fc.sample(fc.array(member, { minLength: IDS.length, maxLength: IDS.length }), {
    seed: 5,
    numRuns: 6,
  })) {
    const fleet = members.map((each, index) => ({ ...each, id: IDS[index] }));
    await stopAll();
    await Promise.all(fleet.map(({ id, grains }) => start(id, grains)));
    await stopAll(fleet.filter(({ online }) => !online).map(({ id }) => id));
    await until(async () =>
      (await sandbox.client.ask(listMinions, {})).every(
        ({ minion, connected }) => connected === running.has(minion),
      ),
    );
    for (const [expr, holds] of fc.sample(target, { seed: jobs, numRuns: 10 })) {
      const folder = sandbox.path("marks", String(++jobs));
      mkdirSync(folder, { recursive: true });
      const calls = [{ fun: "cmd.run", args: [`mktemp ${folder}/XXXXXX`], kwargs: new Map() }];
      const { job } = await sandbox.client.publish({
        target: { type: "compound", expr },
        calls,
        timeoutSeconds: 60,
      });
      const outcomes = job
        ? Array.from((await sandbox.client.follow(job)).runs, ([id, { outcome }]) => [id, outcome])
        : [];
      const roster = fleet.filter(holds);
      expect(Object.fromEntries(outcomes), expr).toEqual(
        Object.fromEntries(roster.map(({ id, online }) => [id, online ? "succeeded" : "not_connected"])),
      );
      // Each minion's own journal says whether it took the job on, and the folder how many runs there were.
      const expected = roster.filter(({ online }) => online).map(({ id }) => id);
      expect(
        IDS.filter((id) => job && sandbox.read(`hosts/${id}/var/lib/brine/minion/journal`).includes(job.jid)),
        expr,
      ).toEqual(expected);
      expect(readdirSync(folder), expr).toHaveLength(expected.length);
      runs += expected.length;
      absences += roster.length - expected.length;
    }
  }
  expect(Math.min(runs, absences)).toBeGreaterThan(30);
});
