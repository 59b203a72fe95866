import { setImmediate as nextTurn } from "node:timers/promises";
import { afterEach, describe, expect, it, vi } from "vitest";
import { keepLinked, LogReader } from "../../../libs/bus/index.ts";
import { systemClock, systemPlatform } from "../../../libs/platform/index.ts";
import { decode, encode, subjects } from "../../../libs/protocol/index.ts";
import { winLead } from "../../../services/master/election.ts";
import { FencedError } from "../../../services/master/state/fenced-writes.ts";

/** Faults that real processes can't be made to show on cue, so a scripted connection stands in for the broker. */

function scriptedConnection(answer: (subject: string, payload: Uint8Array) => object) {
  const connection = {
    clock: systemClock,
    info: { cluster: "brine" },
    deliver: undefined,
    isClosed: () => false,
    closed: () => new Promise(() => undefined),
    request: async (subject: string, payload: Uint8Array) => {
      const reply = answer(subject, payload);
      return { json: () => reply };
    },
    subscribe(subject: string, { callback }) {
      connection.deliver = (message) => callback(null, message);
      return { getSubject: () => subject, unsubscribe: () => undefined };
    },
  };
  return connection;
}

afterEach(() => vi.restoreAllMocks());

describe("a reader whose consumer is on a replica that lags", () => {
  it("gets nothing from before its start, and waits for the leader's end of the log", async () => {
    const state = { messages: 6, bytes: 1, first_seq: 1, last_seq: 6 };
    const connection = scriptedConnection((subject) =>
      subject.includes("STREAM.INFO")
        ? { created: "", config: { max_bytes: 1, num_replicas: 3 }, state }
        : { num_pending: 0, delivered: { consumer_seq: 0, stream_seq: 3 } },
    );
    const seen: (number | string)[] = [];
    const onEntry = ({ sequence }) => void seen.push(sequence);
    const reader = new LogReader({ connection, inboxPrefix: "_INBOX", from: { sequence: 5 }, onEntry });
    const read = reader.readBacklog().then(() => seen.push("the end"));
    for (const [index, sequence] of [4, 5, 6].entries()) {
      await nextTurn();
      const reply = `$JS.ACK.BRINE.reader.1.${sequence}.${index + 1}.1000000.0`;
      connection.deliver({ subject: subjects.job, data: encode({ type: "other" }), reply });
    }
    await read;
    reader.stop();
    expect(seen).toEqual([5, 6, "the end"]);
  });
});

describe("a master that takes the lead", () => {
  /** The log's clock and the monotonic one are the same here. The first claim is read only after the stall. */
  async function takeLead(stallMs: number) {
    let [time, sequence] = [1000, 0];
    vi.spyOn(systemClock, "monotonic").mockImplementation(() => time);
    const followed = {
      catchUp: async () => undefined,
      reader: { reach: async () => undefined },
      listener: undefined,
    };
    const connection = scriptedConnection((subject, payload) => {
      if (subject === subjects.leader) throw Object.assign(new Error("No responders"), { code: "503" });
      if (subject !== subjects.job) return { error: { description: "no message", err_code: 10037 } };
      const entry = { event: decode(payload), time };
      if (++sequence === 1) time += stallMs;
      followed.listener(entry);
      return { seq: sequence };
    });
    return {
      followed,
      ...(await winLead(
        connection,
        followed,
        { enter: () => undefined },
        systemPlatform,
        new AbortController().signal,
      )),
    };
  }

  it("keeps the log's time though it stalled while reading it", async () => {
    expect((await takeLead(10_000)).now()).toBe(11_000);
  });

  it("is fenced by a rival's claim that comes before it has begun to serve", async () => {
    const { followed } = await takeLead(0);
    expect(() => followed.listener({ event: { type: "leading", epoch: "rival" }, time: 1001 })).toThrow(
      FencedError,
    );
  });
});

describe("a link to several brokers", () => {
  it("tries the one that it has just lost last", async () => {
    vi.spyOn(Math, "random").mockReturnValue(0);
    const ending = new AbortController();
    const tried: string[] = [];
    await keepLinked({
      platform: systemPlatform,
      brokers: ["frozen", "sound"],
      signal: ending.signal,
      async connect(broker) {
        if (tried.push(broker) === 2) ending.abort();
        return { close: () => undefined, closed: async () => undefined };
      },
      session: () => undefined,
    });
    expect(tried).toEqual(["frozen", "sound"]);
  });
});
