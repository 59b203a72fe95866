import type * as v from "valibot";
import type { Family } from "../subjects.ts";

/** A right is named as the family of subjects that carries its requests. `ask` is a minion's, and `login` the API's. */
export type Right = Extract<Family, "ask" | "history" | "read" | "operate" | "administer"> | "login";

/** One kind of request. The broker lets a credential use a family of subjects or not, so that is its right. */
export interface Method<Request, Reply> {
  readonly family: Right;
  readonly name: string;
  readonly request: v.GenericSchema<unknown, Request>;
  readonly reply: v.GenericSchema<unknown, Reply>;
  /** For a request that mostly waits: how many one caller may have in progress, apart from their others. */
  readonly maxInFlight?: number;
}

/** Whatever can make requests of the master and the jobcache. It rejects with a `RequestError`. */
export interface Requester {
  ask<Request, Reply>(
    method: Method<Request, Reply>,
    request: NoInfer<Request>,
    timeoutMs?: number,
  ): Promise<Reply>;
}

export type RequestOf<M> = M extends Method<infer Request, unknown> ? Request : never;
export type ReplyOf<M> = M extends Method<unknown, infer Reply> ? Reply : never;

// @__NO_SIDE_EFFECTS__
export function method<Request, Reply>(
  family: Right,
  name: string,
  request: v.GenericSchema<unknown, Request>,
  reply: v.GenericSchema<unknown, Reply>,
): Method<Request, Reply> {
  return { family, name, request, reply };
}

/**
 * - `bad_target`, `bad_request`: the caller's mistake.
 * - `unavailable`: a service or its store is away; trying again may help.
 * - `refused`: understood, and not done.
 * - `denied`: no access rule permits it.
 * - `unauthenticated`: the password or the token is not valid.
 * - `throttled`: too many attempts to log in.
 */
export const REFUSAL_CODES = [
  "bad_target",
  "bad_request",
  "unavailable",
  "refused",
  "denied",
  "unauthenticated",
  "throttled",
] as const;
type RefusalCode = (typeof REFUSAL_CODES)[number];

/** A request that was not carried out. The message, for the user, names the cause and the remedy. */
export class RequestError extends Error {
  override name = "RequestError";
  readonly code: RefusalCode;

  constructor(code: RefusalCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
