import { expect, it } from "vitest";
import { daemonConnectionName } from "../../../libs/protocol/index.ts";
import { offerOf } from "../../../services/master/jobs/plan/offers.ts";

const grant = { epoch: "term", broker: "broker", at: 100, loggedAt: 100, renewal: 0 };
const PENDING = { outcome: "pending", releasedAt: 100, startBy: 5100, grant };
const ending = (instance, at, brokerGone) => ({ name: daemonConnectionName(instance, 1), at, brokerGone });

it.each([
  ["the connected process", PENDING, undefined, "now"],
  [
    "a new process, once the old one's connection is known to be closed",
    PENDING,
    ending("old", 200, false),
    "now",
  ],
  [
    "no new process, while a silent broker may hold the old one's dispatch",
    PENDING,
    ending("old", 200, true),
    undefined,
  ],
  ["the same process, on another broker", PENDING, ending("now", 200, true), "now"],
  ["a new process, if the broker had gone before the release", PENDING, ending("old", 50, true), "now"],
  ["the process that announced it", { ...PENDING, outcome: "lost", instances: ["now"] }, undefined, "now"],
  [
    "nobody else, once one has announced it",
    { ...PENDING, outcome: "lost", instances: ["old"] },
    undefined,
    undefined,
  ],
  ["nobody, once it has returned", { ...PENDING, outcome: "succeeded" }, undefined, undefined],
])("a released job goes to %s", (_, run, lastEnded, expected) => {
  const presence = { connections: [{ name: daemonConnectionName("now", 2) }], lastEnded, ended: [] };
  const job = { published: { timeoutSeconds: 5 }, runs: new Map([["m", run]]) };
  const circumstances = {
    now: 300,
    epoch: "term",
    broker: "broker",
    presenceOf: () => presence,
    timeOf: (time) => time,
    lostSince: () => ({ ms: 0 }),
  };
  expect(offerOf("m", job, circumstances)).toEqual(expected && { type: "dispatch", instance: expected });
});
