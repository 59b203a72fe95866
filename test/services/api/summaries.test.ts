import fc from "fast-check";
import { expect, test } from "vitest";
import { encode } from "../../../libs/protocol/index.ts";
import { fromPlain } from "../../../libs/python/index.ts";
import { showReturn } from "../../../services/api/own/shown-return.ts";
import { stagesOf } from "../../../services/api/own/stages.ts";
import { OutputTails } from "../../../services/master/serving/output-tails.ts";

test("a rollout's stages follow the order of turns, and a host that never ran takes no place", () => {
  const released = ["succeeded", "no_response", "failed", "running", "pending"];
  const counts = { succeeded: 1, no_response: 1, failed: 1, running: 1, pending: 4, not_connected: 2 };
  expect(stagesOf([1, 2, 3], released, counts)).toEqual([
    { size: 1, minions: 1, counts: { succeeded: 1 } },
    { size: 2, minions: 2, counts: { failed: 1, running: 1 } },
    { size: 3, minions: 4, counts: { pending: 4 } },
  ]);
  expect(stagesOf([1, 5, 9], ["failed"], { failed: 1, skipped: 2 })).toEqual([
    { size: 1, minions: 1, counts: { failed: 1 } },
    { size: 5, minions: 2, counts: { skipped: 2 } },
  ]);
});

const state = (at, result, changes = {}) => [
  `file_|-id${at}_|-/etc/x_|-managed`,
  { result, changes, __run_num__: at },
];
const stateRun = (states) => fromPlain(Object.fromEntries(states));

test("states are shown with failures first, then changes, with a diff apart from the rest", () => {
  const changes = { diff: "-a\n+b\n", mode: "0644" };
  const shown = showReturn(
    stateRun([state(0, true), state(1, true, changes), state(2, null), state(3, false)]),
  );
  expect(shown.states.map(({ id, outcome }) => `${id} ${outcome}`)).toEqual([
    "id3 failed",
    "id2 would_change",
    "id1 changed",
    "id0 unchanged",
  ]);
  expect(shown.states[2]).toMatchObject({
    fun: "file.managed",
    diff: "-a\n+b\n",
    changes: "mode:\n    0644",
  });
  expect(shown.is_cut).toBe(false);
});

test("a last failure is shown among thousands of states", () => {
  const many = Array.from({ length: 3000 }, (_, at) => state(at, at < 2999));
  const { states, state_counts, is_cut } = showReturn(stateRun(many));
  expect([states[0].id, states.length, is_cut]).toEqual(["id2999", 500, true]);
  expect(state_counts).toMatchObject({ failed: 1, unchanged: 2999 });
});

test.for([
  ["one text", () => "x".repeat(3e6)],
  ["many numbers", () => Array.from({ length: 2e5 }, (_, at) => at)],
  ["long keys", () => ({ ["k".repeat(1e6)]: 1 })],
  ["deep lines", () => Array.from({ length: 200 }).reduce((inner) => ({ a: inner }), "\n".repeat(5e4))],
  [
    "large diffs",
    () =>
      Object.fromEntries(Array.from({ length: 99 }, (_, at) => state(at, true, { diff: "+".repeat(5e4) }))),
  ],
])("a return of %s is cut, and says so", ([, make]) => {
  const shown = showReturn(fromPlain(make()));
  expect(shown.is_cut).toBe(true);
  expect(JSON.stringify(shown).length).toBeLessThan(300_000);
});

test("colours are dropped, and no text with them", () => {
  expect(showReturn("\x1b[31mred\x07\x1b[0m").text).toBe("red\x07");
});

test("any small return is shown whole", () => {
  const lookalike = fc.dictionary(
    fc.constantFrom("a_|-b_|-c_|-d", "a"),
    fc.record({ result: fc.jsonValue(), changes: fc.jsonValue() }),
  );
  fc.assert(
    fc.property(fc.oneof(fc.jsonValue(), lookalike), (value) => {
      const { text, states, is_cut } = showReturn(fromPlain(value));
      return !is_cut && (text === null) === states.length > 0;
    }),
    { seed: 17, numRuns: 100 },
  );
});

test("the master holds only the end of streamed output, only from the roster, and only so much in all", () => {
  const jid = "2".repeat(20);
  const job = { state: { published: { stream: true }, runs: { has: (id) => id !== "stranger" } } };
  const tails = new OutputTails({ get: (asked) => (asked === jid ? job : undefined) });
  const say = (minion, bytes) =>
    tails.observe(minion, encode({ jid, stream: "stdout", bytes: Buffer.from(bytes) }));
  say("a", [0xc3]);
  say("a", [0xa9]);
  say("stranger", "lie");
  tails.observe("a", Buffer.from("not a message"));
  expect([tails.read(jid, "a"), tails.read(jid, "stranger").text]).toEqual([{ text: "é", isCut: false }, ""]);
  for (let at = 0; at < 600; at++) say(`host${at}`, `${"x".repeat(40_000)}end`);
  expect(tails.read(jid, "host599")).toEqual({ text: `${"x".repeat(32 * 1024 - 3)}end`, isCut: true });
  expect(tails.read(jid, "host0").text).toBe("");
});
