import * as v from "valibot";
import { RequestError, STREAM, validate } from "../protocol/index.ts";
import { describeFailure, isForbidden, isNoResponder } from "./connect.ts";
import type { BusConnection, RequestOptions } from "./transport.ts";

/** JetStream's JSON API, as far as Brine uses it. */

export class LogError extends RequestError {
  override name = "LogError";
  /** JetStream's own code; absent when it gave no answer, so that a write may or may not have been stored. */
  readonly errorCode: number | undefined;

  constructor(problem: string, errorCode?: number, options?: ErrorOptions) {
    super("unavailable", `The event log is not available: ${problem}.`, options);
    this.errorCode = errorCode;
  }

  /** The broker refused, and would again. A cluster that is busy answers too, but only for now. */
  get isDefinite(): boolean {
    return this.errorCode !== undefined && ![CHOOSING_LEADER, WRITE_UNDER_WAY].includes(this.errorCode);
  }
}

const CHOOSING_LEADER = 10008;
export const TOO_MANY_CONSUMERS = 10026;
export const NO_SUCH_MESSAGE = 10037;
export const NO_SUCH_STREAM = 10059;
export const WRONG_LAST_SEQUENCE = 10071;
/** An earlier write to the subject, which may be this very one, is still being replicated. */
export const WRITE_UNDER_WAY = 10164;

const failureSchema = v.object({
  error: v.object({ description: v.string(), err_code: v.optional(v.number(), 0) }),
});

export async function requestJson<T>(
  connection: BusConnection,
  subject: string,
  payload: Uint8Array | string,
  schema: v.GenericSchema<unknown, T>,
  options: RequestOptions = { timeout: 5000 },
): Promise<T> {
  let reply: unknown;
  try {
    reply = (await connection.request(subject, payload, options)).json();
  } catch (cause) {
    if (isForbidden(cause))
      throw new RequestError(
        "refused",
        "This credential may not use the event log. Ask an admin for an operator's.",
      );
    const problem = isNoResponder(cause)
      ? "the broker isn't storing events; see its log, and its free disk space"
      : describeFailure(cause);
    throw new LogError(problem, undefined, { cause });
  }
  if (v.is(failureSchema, reply)) {
    const { description, err_code: code = 0 } = reply.error;
    throw new LogError(
      code === WRITE_UNDER_WAY ? "its brokers have not confirmed a write yet" : description,
      code,
    );
  }
  return validate(schema, reply);
}

export function callApi<T>(
  connection: BusConnection,
  action: string,
  body: object | undefined,
  schema: v.GenericSchema<unknown, T>,
  timeout = 5000,
): Promise<T> {
  return requestJson(connection, `$JS.API.${action}`, body ? JSON.stringify(body) : "", schema, { timeout });
}

export const streamInfoSchema = v.object({
  created: v.string(),
  config: v.looseObject({ max_bytes: v.number(), num_replicas: v.number() }),
  state: v.object({ messages: v.number(), bytes: v.number(), first_seq: v.number(), last_seq: v.number() }),
  cluster: v.optional(
    v.object({
      leader: v.optional(v.string()),
      replicas: v.optional(
        v.array(v.object({ name: v.string(), current: v.boolean(), offline: v.optional(v.boolean()) })),
      ),
    }),
  ),
});
export type StreamInfo = v.InferOutput<typeof streamInfoSchema>;

export function readStreamInfo(connection: BusConnection, timeoutMs?: number): Promise<StreamInfo> {
  return callApi(connection, `STREAM.INFO.${STREAM}`, undefined, streamInfoSchema, timeoutMs);
}

/** `undefined` when the brokers say that there is no log. */
export function lookForLog(connection: BusConnection): Promise<StreamInfo | undefined> {
  return readStreamInfo(connection).catch((error: unknown) => {
    if (error instanceof LogError && error.errorCode === NO_SUCH_STREAM) return undefined;
    throw error;
  });
}

export interface StoredMessage {
  readonly subject: string;
  readonly sequence: number;
  /** Milliseconds since 1970, to the microsecond. */
  readonly time: number;
  readonly payload: Uint8Array;
}

const storedSchema = v.object({
  message: v.object({
    subject: v.string(),
    seq: v.number(),
    time: v.string(),
    data: v.optional(v.string(), ""),
  }),
});

export async function readMessage(
  connection: BusConnection,
  which: { seq: number; next_by_subj?: string } | { last_by_subj: string },
): Promise<StoredMessage | undefined> {
  try {
    const { message } = await callApi(connection, `STREAM.MSG.GET.${STREAM}`, which, storedSchema);
    const microseconds = Number((/\.(\d+)/.exec(message.time)?.[1] ?? "").padEnd(6, "0").slice(0, 6));
    const time = (Date.parse(message.time.replace(/\.\d+/, "")) * 1000 + microseconds) / 1000;
    return {
      subject: message.subject,
      sequence: message.seq,
      time,
      payload: Buffer.from(message.data, "base64"),
    };
  } catch (error) {
    if (error instanceof LogError && error.errorCode === NO_SUCH_MESSAGE) return undefined;
    throw error;
  }
}

/** The last entry that a reader has dealt with. */
export interface Cursor {
  readonly sequence: number;
  readonly time: number;
}

export async function isInLog(connection: BusConnection, { sequence, time }: Cursor): Promise<boolean> {
  return (await readMessage(connection, { seq: sequence }))?.time === time;
}

export type StartPoint = { readonly sequence: number } | { readonly time: number };

/**
 * Where to read on from. A broker that lost the log's tail reuses its sequences, so unless the cursor's
 * own entry is still there, only its time can be trusted. Entries of that very time may then come again.
 */
export async function resumePoint(connection: BusConnection, cursor: Cursor): Promise<StartPoint> {
  if (cursor.sequence === 0) return { sequence: 1 };
  return (await isInLog(connection, cursor)) ? { sequence: cursor.sequence + 1 } : { time: cursor.time };
}
