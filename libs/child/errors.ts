import { ExecutionError, InvalidArgumentsError, UnknownFunctionError } from "../execution/index.ts";

/** The other side sent what the protocol or a method's schema doesn't allow. */
export class ProtocolError extends ExecutionError {
  override name = "ProtocolError";
}

/** A message is too large or too deep for a frame. Nothing was sent, and the channel stays open. */
export class UnsendableError extends ExecutionError {
  override name = "UnsendableError";
}

/** No answer will come. The cause is set when a fault closed the channel. */
export class ChannelClosedError extends ExecutionError {
  override name = "ChannelClosedError";
}

/** The kinds that arrive as their own class. A subclass travels as the first of these that it extends. */
const KINDS = Object.entries({ InvalidArgumentsError, UnknownFunctionError, ProtocolError, UnsendableError });

interface WireError {
  readonly kind: string;
  readonly message: string;
}

export function errorToWire(error: unknown): WireError {
  if (!(error instanceof Error)) return { kind: "Error", message: String(error) };
  const [kind = error.name] = KINDS.find(([, Class]) => error instanceof Class) ?? [];
  return { kind, message: error.message };
}

/** Even a bug over there is an expected failure here, so any other kind is an `ExecutionError` of that name. */
export function errorFromWire({ kind, message }: WireError): ExecutionError {
  const [, Class = ExecutionError] = KINDS.find(([name]) => name === kind) ?? [];
  // The class's own constructor may word the message, which is already whole.
  const error: ExecutionError = Reflect.construct(ExecutionError, [message], Class);
  error.name = kind;
  return error;
}
