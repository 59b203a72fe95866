import { spawn } from "node:child_process";
import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { connect } from "nats";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { append, LogReader } from "../../../libs/bus/index.ts";
import { systemClock } from "../../../libs/platform/index.ts";
import { STREAM, subjectOf, subjects } from "../../../libs/protocol/index.ts";
import { until } from "../../support/commands.ts";
import { ScratchFolder } from "../../support/scratch-folder.ts";

const folder = new ScratchFolder();
const RETURNS = 1000;
let broker: ReturnType<typeof spawn>;
let connection: Awaited<ReturnType<typeof connect>>;

/** The log: returns, one fact, and returns again. It allows one reader. */
beforeAll(async () => {
  broker = spawn(process.env.BRINE_NATS_SERVER, ["-js", "-sd", folder.dir, "-a", "127.0.0.1", "-p", "-1"]);
  let said = "";
  broker.stderr.on("data", (text) => {
    said += text;
  });
  await until(() => said.includes("Server is ready"));
  const servers = /client connections on (\S+)/.exec(said)[1];
  connection = Object.assign(await connect({ servers, resolve: false }), { clock: systemClock });
  const config = { name: STREAM, subjects: [subjects.log], max_consumers: 1 };
  await connection.request(`$JS.API.STREAM.CREATE.${STREAM}`, JSON.stringify(config), { timeout: 30_000 });
  const returns = Array(RETURNS).fill(subjectOf("return", "a"));
  const all = [...returns, subjectOf("grains", "a"), ...returns];
  await Promise.all(
    all.map((subject) => append(connection, subject, Uint8Array.of(0), { timeoutMs: 30_000 })),
  );
});

afterAll(async () => {
  await connection?.close();
  broker.kill();
  await once(broker, "exit");
  folder.remove();
});

it("gives each entry once across a rest, for which it gives up its consumer", async () => {
  const consumers = async () =>
    (await connection.request(`$JS.API.STREAM.INFO.${STREAM}`, "", { timeout: 30_000 })).json().state
      .consumer_count;
  const sequences = [];
  const requests = vi.spyOn(connection, "request");
  onTestFinished(() => requests.mockRestore());
  let endRest: () => void;
  const reader = new LogReader({
    connection,
    inboxPrefix: "_INBOX",
    from: { sequence: 1 },
    async onEntry({ sequence }) {
      if (sequences.push(sequence) !== 5) return;
      // Entries can come ahead of the answer that confirms the consumer, and only a confirmed one rests.
      await Promise.allSettled(requests.mock.results.map(({ value }) => value));
      await setImmediate();
      reader.restUntil(
        new Promise((resolve) => {
          endRest = resolve;
        }),
      );
    },
  });
  await until(async () => endRest && (await consumers()) === 0);
  // However much the first consumer has brought, this one is left for the second.
  await append(connection, subjectOf("return", "a"), Uint8Array.of(0), { timeoutMs: 30_000 });
  endRest();
  await reader.catchUp(30_000);
  reader.stop();
  expect(sequences).toEqual(Array.from({ length: 2 * RETURNS + 2 }, (_, at) => at + 1));
  await until(async () => (await consumers()) === 0);
});

it("waits for the subjects that are asked for and no others, and reports a refusal of a further reader", async () => {
  const fact = RETURNS + 1;
  const end = 2 * RETURNS + 1;
  let release: () => void;
  const options = { connection, inboxPrefix: "_INBOX", from: { sequence: 1 } };
  const reader = new LogReader({
    ...options,
    // It stops at the first entry until it is released, and for good after the fact.
    onEntry: ({ sequence }) =>
      sequence === 1 || sequence > fact
        ? new Promise((resolve) => {
            release = resolve;
          })
        : undefined,
  });
  const positionAtFacts = reader.reachOn([subjects.facts], end).then(() => reader.position);
  await reader.reachOn([subjects.presence, subjectOf("return", "b")], end);
  expect(reader.position).toBe(0);
  (await until(() => release))();
  expect(await positionAtFacts).toBe(fact);

  const refused = await new LogReader({ ...options, onEntry: () => undefined }).ended;
  expect(refused.message).toMatch(/allows it no more readers; end some/);
  reader.stop();
});
