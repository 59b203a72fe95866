import { expect, test } from "vitest";
import { decode, encode, reactorSnapshotSchema, validate } from "../../../libs/protocol/index.ts";
import { Limits } from "../../../services/master/reactor/limits.ts";
import { JobTable } from "../../../services/master/state/job-table.ts";
import { MAX_WAITING, Reactions } from "../../../services/master/state/reactions.ts";

const JID = "20260101000000000002";
const FILE = "/a.sls";

function log(reactions = new Reactions(new JobTable())) {
  let sequence = 0;
  const add = (event, more = {}) =>
    reactions.apply({ sequence: ++sequence, time: 1000, name: "", event, ...more }, []);
  return {
    reactions,
    record: (fields, more?) => add({ type: "reacted", ...fields }, more),
    fire: (id, more = {}) => add({ type: "fired", id, tag: "app/x", data: null }, { name: "web", ...more }),
    waiting: () => [...(reactions.waiting.get(FILE)?.values() ?? [])],
  };
}

function configured() {
  const made = log();
  made.record({ reactors: ["app/*", "*/x"].map((pattern) => ({ pattern, file: FILE })) });
  return made;
}

test("a fleet without reactors has nothing for a checkpoint", () => {
  const { reactions, fire } = log();
  fire("a");
  expect(reactions.snapshot()).toBeUndefined();
  expect(reactions.oldestSequence).toBe(Number.POSITIVE_INFINITY);
});

test("an event waits once, through a checkpoint, and its copy is known after days", () => {
  const first = configured();
  for (const id of ["a", "a", "b"]) first.fire(id);
  first.record({ decisions: [{ trigger: first.waiting()[0], reactions: [{ jid: JID }] }] });
  const { reactions, fire, waiting } = log();
  reactions.restore(validate(reactorSnapshotSchema, decode(encode(first.reactions.snapshot()))));
  fire("a", { time: 1e9 });
  fire("a", { name: "db" });
  expect(waiting().map(({ sender, id }) => `${sender} ${id}`)).toEqual(["web b", "db a"]);
  expect([reactions.oldestSequence, ...reactions.owed.keys()]).toEqual([4, JID]);
});

test("a decision that is written back answers an event that comes later, and a second one is a repeat", () => {
  const lost = configured();
  lost.fire("a");
  const [trigger] = lost.waiting();
  const { reactions, record, fire, waiting } = configured();
  for (const jid of [JID, "20260101000000000004"])
    record({ decisions: [{ trigger, reactions: [{ jid }] }] }, { restoredId: jid });
  fire("a");
  expect(waiting()).toEqual([]);
  expect(Array.from(reactions.owed.values(), ({ isRepeat }) => isRepeat)).toEqual([undefined, true]);
});

test("a full queue counts what it drops", { timeout: 120_000 }, () => {
  const { fire, waiting } = configured();
  for (let at = 0; at < MAX_WAITING + 3; at++) fire(`e${at}`);
  expect(waiting().slice(MAX_WAITING - 1)).toMatchObject([{ dropped: 3 }]);
});

test("storms and loops are limited by the minute", () => {
  const settings = { reactor_max_depth: 3, reactor_max_rate: 5, reactor_max_loop_rate: 2 };
  const limits = new Limits({ lastGood: { settings } });
  const limitOn = (time, actions, chain?) =>
    limits.refusalOf({ file: FILE, time, chain }, actions)?.match(/reactor_max_\w+/)[0];
  expect([
    limitOn(0, 2, [FILE]),
    limitOn(1, 1, [FILE]),
    limitOn(2, 3, ["/b.sls"]),
    limitOn(3, 1),
    limitOn(60_000, 1, [FILE]),
    limitOn(60_001, 1, ["/b.sls", "/c.sls", "/d.sls"]),
  ]).toEqual([
    undefined,
    "reactor_max_loop_rate",
    undefined,
    "reactor_max_rate",
    undefined,
    "reactor_max_depth",
  ]);
});
