import { readdirSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { systemDisk } from "../../../libs/platform/index.ts";
import { decodeEvent, encode, entryOf, subjectOf, subjects } from "../../../libs/protocol/index.ts";
import { KEEP_MS, LedgerFiles } from "../../../services/master/ledger/files.ts";
import { claimLedgerFolder } from "../../../services/master/ledger/folder.ts";
import { Ledger } from "../../../services/master/ledger/ledger.ts";
import { fromFrames, toFrame } from "../../../services/master/ledger/records.ts";
import { readSoundTail } from "../../../services/master/ledger/tail.ts";
import { JobTable } from "../../../services/master/state/job-table.ts";
import { LogClock } from "../../../services/master/state/log-clock.ts";
import { Dice } from "../../support/dice.ts";
import { ScratchFolder } from "../../support/scratch-folder.ts";

function entry(id: string, bytes = 10) {
  const content = Buffer.alloc(bytes, id);
  return { kind: "entry", id, subject: subjects.job, about: id, content, time: 1, stream: 1, broker: "b" };
}

/** A real folder, with a clock and a disk that the test controls. */
function host() {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  const state = { now: 0, isFull: false, syncs: 0, said: [] as string[], syncing: Promise.resolve() };
  const disk = {
    ...systemDisk,
    append(path, content) {
      systemDisk.append(path, state.isFull ? content.subarray(0, 5) : content);
      if (state.isFull) throw new Error("ENOSPC: no space left on device");
    },
    sync: () => {
      state.syncs++;
      return state.syncing;
    },
  };
  const clock = { monotonic: () => state.now, after: () => undefined };
  const log = { warn: (text) => state.said.push(text), error: (text) => state.said.push(text) };
  const open = () => new LedgerFiles(folder.dir, { disk, clock }, log);
  return { folder, state, clock, log, open, ids: () => Array.from(open().read().keys()) };
}

describe("the ledger's files", () => {
  it("give back exactly the records before a tear, a damaged byte or zeros", () => {
    for (let seed = 1; seed <= 150; seed++) {
      const dice = new Dice(seed, "ledger");
      const records = Array.from({ length: dice.between(1, 8) }, (_, at) =>
        entry(`e${at}`, dice.between(0, 40)),
      );
      const frames = records.map(toFrame);
      const whole = Buffer.concat(frames);
      expect(fromFrames(whole)).toEqual({ records, unreadBytes: 0 });
      const at = dice.between(0, whole.length - 1);
      const flipped = Buffer.from(whole);
      flipped[at] ^= dice.between(1, 255);
      const damaged = dice.pick([whole.subarray(0, at), flipped, Buffer.from(whole).fill(0, at)]);
      const sound = frames.filter((_, index) => Buffer.concat(frames.slice(0, index + 1)).length <= at);
      expect(fromFrames(damaged), `seed ${seed}`).toEqual({
        records: records.slice(0, sound.length),
        unreadBytes: damaged.length - Buffer.concat(sound).length,
      });
    }
  });

  it("refuse on a full disk with the cause and the remedy, and go on past the torn write", () => {
    const { state, open, ids, folder } = host();
    const files = open();
    files.add(entry("a"));
    state.isFull = true;
    for (const id of ["b", "c"])
      expect(() => files.add(entry(id))).toThrow(
        /ledger in .*ENOSPC.*Nothing was published.*Free disk space/,
      );
    files.addWhenPossible(entry("d"));
    state.isFull = false;
    files.add(entry("e"));
    expect(ids()).toEqual(["a", "d", "e"]);
    expect(state.said.at(-1)).toMatch(/last 5 bytes of .* are torn/);
    expect(readdirSync(folder.dir)).toHaveLength(3);
  });

  it("keep an entry for five minutes of one broker process, and are bounded meanwhile", async () => {
    const { state, open, ids } = host();
    const files = open();
    files.add(entry("a", 600), 1000);
    expect(() => files.add(entry("b", 600), 1000)).toThrow("Try again in five minutes");
    state.now += KEEP_MS - 1;
    await files.sweep();
    files.restartAging();
    state.now += KEEP_MS - 1;
    await files.sweep();
    expect(ids()).toEqual(["a"]);
    state.now += 1;
    await files.sweep();
    files.add(entry("b", 600), 1000);
    expect(ids()).toEqual(["b"]);
  });

  it("refuse a later format", () => {
    const { folder, open } = host();
    folder.write("format", "2\n");
    expect(open).toThrow("has format 2, which a later Brine wrote");
  });

  it("are taken over from a master that has ended", () => {
    const { folder, log } = host();
    folder.write(`ledger/owner.${process.ppid}.1`, "");
    expect(claimLedgerFolder(folder.dir, log)).toBe(folder.path("ledger"));
    expect(readdirSync(folder.path("ledger"))).toEqual([expect.stringContaining(`owner.${process.pid}.`)]);
  });
});

describe("a term's ledger", () => {
  const jid = "20300101000000000000";
  const release = { minions: ["a", "b"], startBy: 5000 };
  const published = {
    type: "published",
    jid,
    user: "ann",
    calls: [{ fun: "test.ping", args: [], kwargs: new Map() }],
    target: { type: "glob", expr: "*" },
    roster: ["a", "b"],
    timeoutSeconds: 5,
    release,
    verdicts: [],
  };

  async function term(isReplicated = false) {
    const { state, clock, log, open } = host();
    const ledgerFiles = open();
    await ledgerFiles.sweep();
    state.syncs = 0;
    const ledger = new Ledger(
      { clock, log, ledgerFiles },
      { stream: 1, broker: "b", isReplicated, since: 0 },
    );
    const jobs = new JobTable();
    const onEntry = ledger.guard(jobs, (read) => void jobs.apply(read));
    let sequence = 0;
    const read = (subject, event) => {
      const message = { subject, payload: encode(event), sequence: ++sequence, time: sequence };
      return onEntry(entryOf(sequence, sequence, decodeEvent(subject, message.payload)), message, 0);
    };
    const enter = (event) => ledger.enter(subjects.job, event, encode(event));
    return { state, jobs, ledger, open, read, enter, kept: () => Array.from(ledgerFiles.read().values()) };
  }

  it("lets the master see its jobs only after the one sync that they share", async () => {
    const { state, jobs, read, enter } = await term();
    let endSync: () => void;
    state.syncing = new Promise((resolve) => {
      endSync = resolve;
    });
    const events = [published, { ...published, jid: "20300101000000000002" }];
    for (const event of events) enter(event);
    const reading = events.map((event) => read(subjects.job, event));
    await new Promise(setImmediate);
    expect(jobs.open.size).toBe(0);
    endSync();
    await Promise.all(reading);
    await new Promise(setImmediate);
    expect([jobs.open.size, state.syncs]).toEqual([2, 1]);
  });

  it("waits for no sync when the log has replicas", async () => {
    const { state, jobs, read, enter } = await term(true);
    state.syncing = new Promise(() => undefined);
    enter(published);
    read(subjects.job, published);
    expect(jobs.open.size).toBe(1);
  });

  it("forgets a job that the log refused", async () => {
    const { enter, kept } = await term();
    await enter(published)();
    expect(kept()).toEqual([]);
  });

  it("keeps no verdict that a minion's start overtook", async () => {
    const { read, kept } = await term();
    read(subjects.job, published);
    read(subjectOf("run", "a"), { type: "started", jid, instance: "one", session: 1 });
    const verdict = { outcome: "no_response", reason: "silent", minions: ["a", "b"] };
    read(subjects.job, { type: "advanced", jid, verdicts: [verdict] });
    expect(decodeEvent(subjects.job, kept()[1].content).event.verdicts).toEqual([
      { ...verdict, minions: ["b"] },
    ]);
  });

  describe("after many jobs", () => {
    const large = (number: number) => ({
      ...published,
      jid: String(BigInt(jid) + BigInt(number)),
      user: "u".repeat(1e5),
    });
    /** A broker that has the entries up to that sequence. */
    const brokerWith = (last: number, server_id = "b") => ({
      info: { server_id },
      async request(_subject, body) {
        const { seq } = JSON.parse(body);
        const message = { subject: subjects.job, seq, time: new Date(seq).toISOString() };
        return { json: () => (seq <= last ? { message } : { error: { description: "", err_code: 10037 } }) };
      },
    });

    async function ledgerOfTwenty(...unread) {
      const made = await term();
      made.ledger.settle();
      for (const event of unread) made.enter(event);
      for (let number = 1; number <= 20; number++) {
        made.enter(large(number));
        await made.read(subjects.job, large(number));
      }
      await made.ledger.sync();
      await new Promise(setImmediate);
      return made;
    }

    it("is read only from its bookmark while the log has its last entry, and else whole", async () => {
      const { open } = await ledgerOfTwenty();
      const tail = await readSoundTail(brokerWith(20, "restarted"), open());
      expect(Array.from(tail.entries.values(), ({ place }) => place.sequence)).toEqual([19, 20]);
      for (const last of [19, 3]) expect(await readSoundTail(brokerWith(last), open())).toBeUndefined();
      expect(open().read().size).toBe(20);
    });

    it("keeps its bookmark before an entry that the log has not shown", async () => {
      const { open } = await ledgerOfTwenty(published);
      expect((await readSoundTail(brokerWith(20), open())).entries.size).toBe(21);
      expect(await readSoundTail(brokerWith(20, "restarted"), open())).toBeUndefined();
    });
  });

  it("counts a restored job's wait from its first time", () => {
    const clock = new LogClock({ monotonic: () => 1000 });
    clock.goLive();
    clock.observe({ event: { type: "leading", at: 90_000 }, time: 90_000 });
    clock.observe({ event: published, time: 30_000, restoredId: "x" });
    expect(clock.now() - clock.toMonotonic(30_000)).toBe(60_000);
  });

  it("dates a restored event by its first time, which no minion can claim", () => {
    const restored = { id: "x", time: 7 };
    const timeOf = (subject, event) =>
      entryOf(1, 99, decodeEvent(subject, encode({ ...event, restored }))).time;
    expect(timeOf(subjects.job, published)).toBe(7);
    expect(timeOf(subjectOf("run", "a"), { type: "interrupted", jid })).toBe(99);
  });
});
