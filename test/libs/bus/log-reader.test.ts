import { expect, it } from "vitest";
import { LogReader } from "../../../libs/bus/index.ts";
import { systemClock } from "../../../libs/platform/index.ts";

/** A broker that holds the sequences `stored`, and whose consumer delivers only what the test says. */
function readerOver(stored) {
  let push: (error: null, message: object) => void;
  const reply = (body) => Promise.resolve({ json: () => body });
  const connection = {
    clock: systemClock,
    closed: () => new Promise(() => undefined),
    isClosed: () => false,
    subscribe(_, { callback }) {
      push = callback;
      return { getSubject: () => "inbox", unsubscribe: () => undefined };
    },
    request(subject, body) {
      if (!subject.includes("MSG.GET"))
        return reply({ num_pending: 1, delivered: { consumer_seq: 0, stream_seq: 0 } });
      const { seq } = JSON.parse(body);
      const message = { subject: "brine.v1.log.later", seq, time: "2026-01-01T00:00:00Z" };
      return reply(
        stored.includes(seq) ? { message } : { error: { description: "no message found", err_code: 10037 } },
      );
    },
  };
  const read = [];
  const reader = new LogReader({
    connection,
    inboxPrefix: "_",
    from: { sequence: 1 },
    onEntry: ({ sequence }) => void read.push(sequence),
  });
  let count = 0;
  return {
    reader,
    read,
    deliver: (sequence) =>
      push(null, {
        subject: "brine.v1.log.later",
        data: new Uint8Array(),
        reply: `$JS.ACK.BRINE.c.1.${sequence}.${++count}.1000000000.1`,
      }),
    idleAt(sequence) {
      const fields = { "Nats-Last-Consumer": String(count), "Nats-Last-Stream": String(sequence) };
      push(null, { headers: { code: 100, get: (name) => fields[name] ?? "" } });
    },
  };
}

it("fetches what its consumer passed over, in order, and accepts a gap that trimming left", async () => {
  const { reader, read, deliver, idleAt } = readerOver([1, 2, 3, 4, 7, 8, 9]);
  for (const sequence of [1, 4, 7]) deliver(sequence);
  idleAt(9);
  await reader.reach(9);
  reader.stop();
  expect(read).toEqual([1, 2, 3, 4, 7, 8, 9]);
});
