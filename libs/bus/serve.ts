import * as v from "valibot";
import {
  API_NAME,
  authorize,
  decode,
  encode,
  everySubjectOf,
  type Family,
  inboxOfCaller,
  type Method,
  nameField,
  nameIn,
  type Principal,
  principalOf,
  RequestError,
  type Right,
  validate,
} from "../protocol/index.ts";
import { unknownMethod } from "./ask.ts";
import { describeFailure } from "./connect.ts";
import { HeldReplies } from "./paged-reply.ts";
import { replyBinding, type Seal } from "./seal.ts";
import type { BusConnection, Message } from "./transport.ts";

export interface Route {
  readonly right: Right;
  readonly name: string;
  readonly maxInFlight?: number | undefined;
  answer(request: unknown, caller: Principal): unknown;
}

export function route<Request, Reply>(
  method: Method<Request, Reply>,
  handle: (request: Request, caller: Principal) => NoInfer<Reply> | Promise<NoInfer<Reply>>,
): Route {
  return {
    right: method.family,
    name: method.name,
    maxInFlight: method.maxInFlight,
    answer(data, caller) {
      return handle(readRequest(method, data), caller);
    },
  };
}

export function readRequest<Request>(method: Method<Request, unknown>, data: unknown): Request {
  try {
    return validate(method.request, data);
  } catch (error) {
    throw new RequestError("bad_request", `The request is not valid: ${describeFailure(error)}.`);
  }
}

/** A method as a request names it, which may be none. */
export interface MethodName {
  readonly family: string;
  readonly name: string;
}

export function findRoute(routes: readonly Route[], { family, name }: MethodName): Route {
  const found = routes.find((candidate) => candidate.right === family && candidate.name === name);
  if (!found) throw unknownMethod(name.slice(0, 100));
  return found;
}

/** Answers one request, if the caller has the right, whether it came over the bus or from the service itself. */
export function answerRequest(
  routes: readonly Route[],
  method: MethodName,
  request: unknown,
  caller: Principal,
): unknown {
  const found = findRoute(routes, method);
  authorize(caller, { right: found.right });
  return found.answer(request, caller);
}

/** Stands before all the routes of a service that has users under access rules. */
export interface RequestGate {
  /** Whom a token that the API sent stands for. It throws if nobody. */
  identify(token: string, method: MethodName): Principal;
  answer(method: MethodName, request: unknown, caller: Principal): unknown;
}

interface ServeOptions {
  readonly gate?: RequestGate;
  /** Admits a minion's request, and gives the seal for its reply. Without a seal it gets no answer. */
  admitMinion?(minion: string, bytes: number): Seal | undefined;
  /** Hears of faults that aren't the caller's. */
  onError(error: unknown): void;
}

const envelopeSchema = v.object({
  method: v.string(),
  /** These two count only on a subject that carries requests of every right. */
  right: v.optional(v.string(), ""),
  token: v.optional(v.string()),
  sudoUser: v.optional(nameField),
  nonce: v.optional(v.string(), ""),
  request: v.unknown(),
});
const MAX_IN_FLIGHT_PER_CALLER = 256;

/** Answers the routes' subjects until the connection closes, or the returned function is called. */
export function serve(
  connection: BusConnection,
  routes: readonly Route[],
  options: ServeOptions,
): () => void {
  const { gate } = options;
  const held = new HeldReplies(connection.clock);
  const inFlight = new Map<string, number>();
  const ownLimits = new Map(routes.map(({ right, name, maxInFlight }) => [`${right} ${name}`, maxInFlight]));

  async function withinLimit(caller: Principal, method: string, work: () => unknown): Promise<unknown> {
    const ownLimit = ownLimits.get(method);
    const who = caller.kind === "user" ? `${caller.via}/${caller.name}` : caller.name;
    const lane = ownLimit ? `${who} ${method}` : who;
    const limit = ownLimit ?? MAX_IN_FLIGHT_PER_CALLER;
    const load = inFlight.get(lane) ?? 0;
    if (load >= limit)
      throw new RequestError("unavailable", `More than ${limit} of your requests are in progress.`);
    inFlight.set(lane, load + 1);
    try {
      return await work();
    } finally {
      const left = (inFlight.get(lane) ?? 1) - 1;
      if (left === 0) inFlight.delete(lane);
      else inFlight.set(lane, left);
    }
  }

  async function answer(
    family: Family,
    sender: Principal,
    data: Uint8Array,
    seal: Seal | undefined,
  ): Promise<Uint8Array> {
    let nonce = "";
    let reply: Uint8Array[];
    try {
      const envelope = readEnvelope(data);
      nonce = envelope.nonce;
      const { request, token, sudoUser } = envelope;
      const isApi = sender.kind === "service" && sender.name === API_NAME;
      const method = {
        family: isApi || sender.kind === "user" ? envelope.right : family,
        name: envelope.method,
      };
      const caller =
        gate && isApi && token !== undefined ? gate.identify(token, method) : { ...sender, sudoUser };
      const work = (): unknown =>
        gate ? gate.answer(method, request, caller) : answerRequest(routes, method, request, caller);
      reply = encodeReply(await withinLimit(caller, `${method.family} ${method.name}`, work));
    } catch (error) {
      if (!(error instanceof RequestError)) options.onError(error);
      const code = error instanceof RequestError ? error.code : "unavailable";
      reply = [encode({ error: { code, message: describeFailure(error) } })];
    }
    return held.firstPage(seal ? seal.closePieces(reply, replyBinding(nonce)) : reply);
  }

  async function receive(family: Family, message: Message): Promise<void> {
    const caller = principalOf(family, nameIn(message.subject));
    const seal =
      caller.kind === "minion" ? options.admitMinion?.(caller.name, message.data.length) : undefined;
    // Reply subjects bypass the broker's permissions, so the others are answered only in their own inbox.
    const admitted =
      caller.kind === "minion" ? seal : message.reply?.startsWith(`${inboxOfCaller(caller.name)}.`);
    if (!admitted || !message.reply) return;
    const page = held.nextPage(message.data) ?? (await answer(family, caller, message.data, seal));
    if (!connection.isClosed()) message.respond(page);
  }

  const families = new Set<Family>(routes.map(({ right }) => (right === "login" ? "ask" : right)));
  if (gate) families.add("restricted");
  const subscriptions = Array.from(families, (family) =>
    connection.subscribe(everySubjectOf(family), {
      callback: (error, message) =>
        error ? options.onError(error) : void receive(family, message).catch(options.onError),
    }),
  );
  return () => {
    if (!connection.isClosed()) for (const subscription of subscriptions) subscription.unsubscribe();
  };
}

/** Bytes, such as a file's chunk, follow their msgpack head as they are: the encoder would copy them three times. */
function encodeReply(reply: unknown): Uint8Array[] {
  if (!(reply instanceof Uint8Array)) return [encode({ reply })];
  const head = Buffer.from("\x81\xa5reply\xc6....", "latin1");
  head.writeUInt32BE(reply.length, head.length - 4);
  return [head, reply];
}

function readEnvelope(data: Uint8Array): v.InferOutput<typeof envelopeSchema> {
  try {
    return validate(envelopeSchema, decode(data));
  } catch {
    throw new RequestError("bad_request", "The request can't be decoded.");
  }
}
