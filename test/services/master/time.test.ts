import { describe, expect, it } from "vitest";
import { daemonConnectionName, JobState } from "../../../libs/protocol/index.ts";
import { offerOf } from "../../../services/master/jobs/plan/offers.ts";
import { planStep } from "../../../services/master/jobs/plan-step.ts";
import { Stalls } from "../../../services/master/stalls.ts";
import { LogClock } from "../../../services/master/state/log-clock.ts";

function handClock() {
  const timer = { cancel: () => undefined, unref: () => timer };
  const clock = { now: 0, monotonic: () => clock.now, after: () => timer };
  return clock;
}

describe("the log's clock", () => {
  it.each([-120_000, 120_000])("keeps the order and distance of entries across a step of %i ms", (stepMs) => {
    const clock = handClock();
    const log = new LogClock(clock);
    log.goLive();
    const times = [0, 3000, 8000, 9000].map((now) => {
      clock.now = now;
      const time = 1e9 + now + (now > 5000 ? stepMs : 0);
      log.observe({ event: { type: "ignored" }, time });
      return time;
    });
    expect(times.map((time) => log.toMonotonic(time))).toEqual([0, 3000, 8000, 9000]);
  });

  it("doesn't take a leap between two terms for time that has passed", () => {
    const log = new LogClock(handClock());
    log.observe({ event: { type: "leading", at: 1e9 }, time: 1e9 });
    log.goLive();
    log.observe({ event: { type: "leading", at: 1e9 + 10_000 }, time: 1e9 + 130_000 });
    expect(log.toMonotonic(1e9 + 4000)).toBe(-6000);
  });
});

it("counts a stall once, before the late timer fires, and blames the master over the broker", () => {
  const clock = handClock();
  const stalls = new Stalls(clock, new AbortController().signal);
  void stalls.timing(new Promise(() => undefined));
  clock.now = 7000;
  expect(stalls.within(5000)).toEqual({ ms: 5000, part: "master" });
  for (; clock.now < 12_000; clock.now += 250) stalls.within(0);
  expect(stalls.within(5000)).toEqual({ ms: 5000, part: "broker" });
});

describe("a start window of 5 s", () => {
  const release = { minions: ["a"], startBy: 6000, by: { epoch: "first", at: 1000, broker: "S" } };
  const published = { type: "published", jid: "1", roster: ["a"], timeoutSeconds: 5, release, verdicts: [] };
  const newJob = () => new JobState({ sequence: 1, time: 1000, name: "", event: published });
  const connections = [{ id: "S/1", name: daemonConnectionName("p", 1) }];
  const at = (now: number, { lostMs = 0, lastEnded = undefined, ...changes } = {}) => ({
    now,
    heardUntil: now,
    leadingSince: 0,
    epoch: "first",
    broker: "S",
    waiting: new Set(),
    reconnectGraceMs: 30_000,
    presenceOf: () => ({ connections, since: 0, lastEnded }),
    timeOf: (time) => time,
    lostSince: () => ({ ms: lostMs, part: "broker" }),
    ...changes,
  });
  const stepAt = (...when) => planStep(newJob(), at(...when)).step;
  const apply = (job, name, event) => job.apply({ time: 7000, name, event: { jid: "1", ...event } });

  it("closes half a second late, for good, and only on what has been read", () => {
    expect([stepAt(6499), stepAt(7000, { heardUntil: 6400 })]).toEqual([undefined, undefined]);
    const job = newJob();
    apply(job, "", { type: "advanced", ...stepAt(6500) });
    apply(job, "a", { type: "returned", retcode: 0, success: true });
    expect(job.runs.get("a").outcome).toBe("no_response");
  });

  it("is corrected by a return if an older master closed it", () => {
    const job = newJob();
    apply(job, "", { type: "advanced", verdicts: [{ outcome: "no_response", minions: ["a"] }] });
    apply(job, "a", { type: "returned", retcode: 0, success: true });
    expect(job.runs.get("a").outcome).toBe("succeeded");
  });

  it("gets back the time that was lost, and is not sent before that", () => {
    expect(stepAt(5900, { lostMs: 2000 }).release).toMatchObject({ startBy: 8000, renewal: 1 });
    expect(offerOf("a", newJob(), at(5900, { lostMs: 2000 }))).toBeUndefined();
    expect(stepAt(40_000, { lostMs: 39_000 }).release.startBy).toBe(45_000);
  });

  it("names the part that stalled for longer than it is renewed", () => {
    const [{ reason }] = stepAt(70_000, { lostMs: 69_000 }).verdicts;
    expect(reason).toContain("the broker kept the master waiting for 69 s");
  });

  it("is closed by a new master, whose clock may have leapt, only after 5 s of its own", () => {
    const later = { epoch: "second", leadingSince: 122_000 };
    expect(stepAt(127_499, later)).toBeUndefined();
    expect(stepAt(127_500, later).verdicts[0].reason).toContain("the master was down");
  });

  it("is only asked about once overdue, or of another process, after a restart of the broker", () => {
    const restarted = { epoch: "second", broker: "T", leadingSince: 9000 };
    expect(offerOf("a", newJob(), at(9000, restarted))).toMatchObject({ type: "inquiry", isRecipient: true });
    const lastEnded = { name: daemonConnectionName("other", 1), at: 2000, brokerGone: true };
    expect(offerOf("a", newJob(), at(2000, { broker: "T", lastEnded }))).toMatchObject({
      type: "inquiry",
      isRecipient: false,
    });
  });
});
