import { randomUUID } from "node:crypto";
import * as v from "valibot";
import {
  API_NAME,
  decode,
  encode,
  lacksRight,
  type Method,
  REFUSAL_CODES,
  RequestError,
  type Right,
  subjectOf,
  VERSION,
  validate,
} from "../protocol/index.ts";
import { describeFailure, isForbidden, isNoResponder } from "./connect.ts";
import { requestPaged } from "./paged-reply.ts";
import { replyBinding, type Seal } from "./seal.ts";
import type { BusConnection } from "./transport.ts";

/** Under the broker's payload limit, with room for the sealing that a dispatch adds. */
export const MAX_MESSAGE_BYTES = 1_000_000;

/** No service took the request, so it surely had no effect. */
export class NoServiceError extends RequestError {
  override name = "NoServiceError";
}

export interface Asker {
  readonly connection: BusConnection;
  /** The minion's id or the operator's name. */
  readonly name: string;
  /** With it, only a reply sealed for this very request counts. */
  readonly seal?: Seal;
  /** It sends every request to the master, on the one subject that it may use. */
  readonly isRestricted?: boolean;
  /** The API's credential acts for this token. */
  readonly token?: string | undefined;
  readonly sudoUser?: string | undefined;
}

/** The subject of a request, and whether the request must name its right because the subject doesn't. */
function routeOf(
  { name, isRestricted, token }: Asker,
  right: Right,
): { subject: string; isRelayed: boolean } {
  if (name === API_NAME) return { subject: subjectOf("ask", name), isRelayed: true };
  // Others could overhear the password or the token.
  if (right === "login" || token !== undefined) throw lacksRight(name, "login");
  return { subject: subjectOf(isRestricted ? "restricted" : right, name), isRelayed: isRestricted === true };
}

const replySchema = v.object({
  reply: v.optional(v.unknown()),
  error: v.optional(
    v.object({
      code: v.fallback(v.picklist(REFUSAL_CODES), "refused"),
      message: v.string(),
    }),
  ),
});

/** Makes one request. Rejects only with a `RequestError`. */
export async function ask<Request, Reply>(
  asker: Asker,
  method: Method<Request, Reply>,
  request: NoInfer<Request>,
  timeoutMs: number,
): Promise<Reply> {
  const { connection, name, seal, token } = asker;
  const { subject, isRelayed } = routeOf(asker, method.family);
  const service = method.family === "history" && !isRelayed ? "jobcache" : "master";
  const nonce = seal && randomUUID();
  const payload = encode({
    method: method.name,
    right: isRelayed ? method.family : undefined,
    token,
    sudoUser: asker.sudoUser,
    nonce,
    request,
  });
  if (payload.length > MAX_MESSAGE_BYTES) {
    const limit = `The request is ${payload.length} bytes, and the limit is ${MAX_MESSAGE_BYTES}`;
    throw new RequestError("bad_request", `${limit}. Serve large content from file_roots instead.`);
  }
  try {
    const bytes = await requestPaged(connection, subject, payload, timeoutMs);
    const opened = seal ? seal.open(bytes, replyBinding(nonce ?? "")) : bytes;
    if (!opened) throw new Error("its reply is not authentic");
    const { reply, error } = validate(replySchema, decode(opened));
    if (error) throw new RequestError(error.code, error.message);
    return validate(method.reply, reply);
  } catch (cause) {
    if (cause instanceof RequestError) throw cause;
    if (isForbidden(cause)) throw lacksRight(name, method.family);
    if (isNoResponder(cause)) {
      // A master answers only once it can write to the log.
      const hint =
        service === "master" ? " If it runs, read its log: the broker may be out of disk space." : "";
      throw new NoServiceError(
        "unavailable",
        `The ${service} can't be reached: none is running. Start brine-${service}.${hint}`,
      );
    }
    throw new RequestError("unavailable", `The ${service} can't be reached: ${describeFailure(cause)}.`, {
      cause,
    });
  }
}

export function unknownMethod(name: string): RequestError {
  return new RequestError(
    "refused",
    `This service (Brine ${VERSION}) doesn't know the request "${name}". Upgrade it.`,
  );
}
