import type { Msg } from "nats";
import * as v from "valibot";
import {
  decode,
  encode,
  everySubjectOf,
  type Family,
  inboxOf,
  type Method,
  nameIn,
  RequestError,
  validate,
} from "../protocol/index.ts";
import { unknownMethod } from "./ask.ts";
import { describeFailure, type NatsConnection } from "./connect.ts";
import { HeldReplies } from "./paged-reply.ts";
import { replyBinding, type Seal } from "./seal.ts";

export interface Route {
  readonly family: Family;
  readonly name: string;
  answer(request: unknown, caller: string): unknown;
}

/** `caller` comes from the subject, which the broker ties to the credential. */
export function route<Request, Reply>(
  method: Method<Request, Reply>,
  handle: (request: Request, caller: string) => NoInfer<Reply> | Promise<NoInfer<Reply>>,
): Route {
  return {
    family: method.family,
    name: method.name,
    answer(data, caller) {
      let request: Request;
      try {
        request = validate(method.request, data);
      } catch (error) {
        throw new RequestError("bad_request", `The request is not valid: ${describeFailure(error)}.`);
      }
      return handle(request, caller);
    },
  };
}

export interface ServeOptions {
  /** Admits a minion's request, and gives the seal for its reply. Without a seal it gets no answer. */
  admitMinion?(minion: string, bytes: number): Seal | undefined;
  /** Hears of faults that aren't the caller's. */
  onError(error: unknown): void;
}

const envelopeSchema = v.object({
  method: v.string(),
  nonce: v.optional(v.string(), ""),
  request: v.unknown(),
});
const MAX_IN_FLIGHT_PER_CALLER = 256;

/** Answers the routes' subjects until the connection closes, or the returned function is called. */
export function serve(
  connection: NatsConnection,
  routes: readonly Route[],
  options: ServeOptions,
): () => void {
  const held = new HeldReplies();
  const inFlight = new Map<string, number>();

  async function answer(
    family: Family,
    caller: string,
    data: Uint8Array,
    seal: Seal | undefined,
  ): Promise<Uint8Array> {
    let nonce = "";
    let reply: Uint8Array;
    const load = (inFlight.get(caller) ?? 0) + 1;
    inFlight.set(caller, load);
    try {
      const envelope = readEnvelope(data);
      nonce = envelope.nonce;
      if (load > MAX_IN_FLIGHT_PER_CALLER) {
        throw new RequestError(
          "unavailable",
          `More than ${MAX_IN_FLIGHT_PER_CALLER} of your requests are in progress.`,
        );
      }
      const found = routes.find(
        (candidate) => candidate.family === family && candidate.name === envelope.method,
      );
      if (!found) throw unknownMethod(envelope.method.slice(0, 100));
      reply = encode({ reply: await found.answer(envelope.request, caller) });
    } catch (error) {
      if (!(error instanceof RequestError)) options.onError(error);
      const code = error instanceof RequestError ? error.code : "unavailable";
      reply = encode({ error: { code, message: describeFailure(error) } });
    } finally {
      const left = (inFlight.get(caller) ?? 1) - 1;
      if (left === 0) inFlight.delete(caller);
      else inFlight.set(caller, left);
    }
    return held.firstPage(seal ? seal.close(reply, replyBinding(nonce)) : reply);
  }

  async function receive(family: Family, message: Msg): Promise<void> {
    const caller = nameIn(message.subject);
    const seal = family === "ask" ? options.admitMinion?.(caller, message.data.length) : undefined;
    // Reply subjects bypass the broker's permissions, so an operator is answered only in their own inbox.
    const admitted = family === "ask" ? seal : message.reply?.startsWith(`${inboxOf("operator", caller)}.`);
    if (!admitted || !message.reply) return;
    const page = held.nextPage(message.data) ?? (await answer(family, caller, message.data, seal));
    if (!connection.isClosed()) message.respond(page);
  }

  const subscriptions = Array.from(new Set(routes.map(({ family }) => family)), (family) =>
    connection.subscribe(everySubjectOf(family), {
      callback: (error, message) =>
        error ? options.onError(error) : void receive(family, message).catch(options.onError),
    }),
  );
  return () => {
    if (!connection.isClosed()) for (const subscription of subscriptions) subscription.unsubscribe();
  };
}

function readEnvelope(data: Uint8Array): v.InferOutput<typeof envelopeSchema> {
  try {
    return validate(envelopeSchema, decode(data));
  } catch {
    throw new RequestError("bad_request", "The request can't be decoded.");
  }
}
