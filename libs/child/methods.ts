import * as v from "valibot";
import { type Method, validate } from "../protocol/index.ts";
import { errorToWire, ProtocolError } from "./errors.ts";

export type Schema<T> = v.GenericSchema<unknown, T>;

/** A call that gets one answer. It is a method of the bus without a family of subjects. */
export type ChildMethod<Request, Reply> = Omit<Method<Request, Reply>, "family">;

/** A message that gets no answer. */
export interface Notification<Params> {
  readonly name: string;
  readonly params: Schema<Params>;
}

export function childMethod<Request, Reply>(
  name: string,
  request: Schema<Request>,
  reply: Schema<Reply>,
): ChildMethod<Request, Reply> {
  return { name, request, reply };
}

export function notification<Params>(name: string, params: Schema<Params>): Notification<Params> {
  return { name, params };
}

/** Takes nil for absent, as a list's items and Python's `None` need. */
export function maybe<T>(schema: Schema<T>): Schema<T | undefined> {
  return v.pipe(
    v.nullish(schema),
    v.transform((given) => given ?? undefined),
  );
}

export const nothing: Schema<void> = maybe(v.never());

/** What one side does with one kind of message. */
export type Handler =
  | { readonly name: string; answer(params: unknown, signal: AbortSignal): unknown }
  | { readonly name: string; listen(params: unknown): void };

/** `signal` fires when the caller cancels, with the caller's reason as text. The call is answered all the same. */
export function onCall<Request, Reply>(
  { name, request }: ChildMethod<Request, Reply>,
  answer: (request: Request, signal: AbortSignal) => NoInfer<Reply> | Promise<NoInfer<Reply>>,
): Handler {
  return { name, answer: (params, signal) => answer(admit(request, params, `call of ${name}`), signal) };
}

export function onNotification<Params>(
  { name, params: schema }: Notification<Params>,
  listen: (params: Params) => void,
): Handler {
  return { name, listen: (params) => listen(admit(schema, params, `notification ${name}`)) };
}

/** Validates what has arrived. */
export function admit<T>(schema: Schema<T>, data: unknown, what: string): T {
  try {
    return validate(schema, data);
  } catch (cause) {
    throw new ProtocolError(`Invalid ${what}: ${errorToWire(cause).message}`, { cause });
  }
}
