import { randomUUID } from "node:crypto";
import { closeSync, createReadStream, fsyncSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { every } from "../platform/index.ts";
import { STREAM, validate } from "../protocol/index.ts";
import { describeFailure } from "./connect.ts";
import { readSetupFile } from "./credentials.ts";
import { callApi, LogError, readStreamInfo, requestJson, streamInfoSchema } from "./jetstream.ts";
import type { BusConnection } from "./transport.ts";

/** The whole log as files, in the broker's own format, which keeps each event's sequence and time. */

const CHUNK_BYTES = 256 * 1024;
const SILENT_SECONDS_UNTIL_BROKEN = 60;
const UNPACK_WITHIN_MS = 3_600_000;
const ATTEMPTS = 5;

const descriptionSchema = v.object({ config: v.looseObject({}), state: v.looseObject({}) });

/** `description` is written last, so a folder that has it is whole. */
export function snapshotPaths(folder: string): { events: string; description: string } {
  return { events: join(folder, "events.tar.s2"), description: join(folder, "stream.json") };
}

/** Copies the log while it is in use. Gives the least number of events that the copy holds. */
export async function saveLog(
  connection: BusConnection,
  inboxPrefix: string,
  folder: string,
): Promise<number> {
  const paths = snapshotPaths(folder);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const before = (await readStreamInfo(connection)).state;
    const description = await receive(connection, `${inboxPrefix}.${randomUUID()}`, paths.events);
    const after = (await readStreamInfo(connection)).state;
    // A trim can remove a file that the broker was about to copy, and some brokers don't say so.
    if (after.messages - before.messages !== after.last_seq - before.last_seq) continue;
    writeFileSync(paths.description, JSON.stringify(description), { mode: 0o600, flush: true });
    return before.messages;
  }
  throw new LogError(`it was trimmed during each of ${ATTEMPTS} tries to copy it; try again`);
}

async function receive(connection: BusConnection, inbox: string, path: string): Promise<object> {
  const file = openSync(path, "w", 0o600);
  const cleanUps = [() => closeSync(file)];
  try {
    const received = new Promise<void>((resolve, reject) => {
      let silentSeconds = 0;
      const watchdog = every(connection.clock, 1000, () => {
        if (connection.isClosed() || ++silentSeconds > SILENT_SECONDS_UNTIL_BROKEN)
          reject(new LogError("the broker stopped sending its copy"));
      });
      const subscription = connection.subscribe(inbox, {
        callback(error, message) {
          silentSeconds = 0;
          try {
            if (error) throw new LogError(describeFailure(error));
            const status = message.headers?.code ?? 0;
            if (status >= 300) throw new LogError(`the broker broke off its copy, with status ${status}`);
            if (message.data.length === 0) return resolve();
            writeFileSync(file, message.data);
            if (message.reply) message.respond("");
          } catch (failure) {
            reject(failure);
          }
        },
      });
      cleanUps.push(
        watchdog.cancel.bind(watchdog),
        () => connection.isClosed() || subscription.unsubscribe(),
      );
    });
    const request = { deliver_subject: inbox, no_consumers: true, chunk_size: CHUNK_BYTES };
    const [description] = await Promise.all([
      callApi(connection, `STREAM.SNAPSHOT.${STREAM}`, request, descriptionSchema, 60_000),
      received,
    ]);
    fsyncSync(file);
    return description;
  } finally {
    for (const cleanUp of cleanUps.reverse()) cleanUp();
  }
}

/** Gives brokers that have no log the one in the folder. Resolves to its number of events. */
export async function loadLog(connection: BusConnection, folder: string, replicas: number): Promise<number> {
  const paths = snapshotPaths(folder);
  const { config, state } = readSetupFile(paths.description, "Run brine-master restore again.", (text) =>
    validate(descriptionSchema, JSON.parse(text)),
  );
  const { deliver_subject: subject } = await callApi(
    connection,
    `STREAM.RESTORE.${STREAM}`,
    { config: { ...config, num_replicas: replicas }, state },
    v.object({ deliver_subject: v.string() }),
    30_000,
  );
  for await (const chunk of createReadStream(paths.events, { highWaterMark: CHUNK_BYTES })) {
    const reply = await connection.request(subject, chunk, { timeout: 30_000 });
    if (reply.data.length > 0) throw new LogError(`the broker refused the saved log (${reply.string()})`);
  }
  const loaded = await requestJson(connection, subject, "", streamInfoSchema, { timeout: UNPACK_WITHIN_MS });
  return loaded.state.messages;
}
