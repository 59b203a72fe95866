import { expect, test } from "vitest";
import { decodeEvent, encode, refusalOfTag, subjectOf } from "../../../libs/protocol/index.ts";

const read = (tag, data = null) =>
  decodeEvent(subjectOf("run", "web.1"), encode({ type: "fired", id: "a", tag, data, firedAt: 1 })).event;

test.for([
  "app/shop/deployed",
  "salt/custom/done",
  "salt/keystone/ready",
  "salt/minion/web.1/start",
  "salt/beacon/web.1/inotify//etc/hosts",
  "salt/state_result/20260101000000000000/web.1/nginx",
])("a minion may send %s", (tag) => {
  expect(refusalOfTag("web.1", tag)).toBeUndefined();
  expect(read(tag)).toMatchObject({ type: "fired", tag });
});

test.for([
  "",
  "a\nb",
  "x".repeat(1025),
  "salt/auth",
  "salt/key",
  "salt/netapi/hook/forged",
  "salt/job/1/ret/web.1",
  "salt/run/1/ret",
  "salt/presence/change",
  "brine/job/1/new",
  "salt/minion/db/start",
  "salt/minion/web.10/start",
  "salt/minion",
  "salt/beacon/db/load/",
  "salt/state_result/1/db/web.1",
  "salt/state_result/web.1",
])("no reader is given a minion's event with the tag %j", (tag) => {
  expect(read(tag)).toEqual({ type: "unreadable", problem: refusalOfTag("web.1", tag) });
});

test("no reader is given an event past the size limit", () => {
  expect(read("big", "x".repeat(65_536))).toEqual({
    type: "unreadable",
    problem: "An event may take 65536 bytes.",
  });
});
