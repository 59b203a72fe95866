import { InvalidArgumentsError } from "../../../libs/execution/index.ts";
import { RequestError } from "../../../libs/protocol/index.ts";

/** A refusal of the API's own. The message names the cause and the remedy. */
export class HttpError extends Error {
  override name = "HttpError";
  readonly statusCode: number;

  constructor(statusCode: number, message: string) {
    super(message);
    this.statusCode = statusCode;
  }
}

export const badRequest = (message: string): HttpError => new HttpError(400, message);

/** Salt's clients take only 401 for a want of rights. */
const STATUS_OF_CODE: Record<RequestError["code"], number> = {
  bad_target: 400,
  bad_request: 400,
  refused: 400,
  denied: 401,
  unauthenticated: 401,
  throttled: 429,
  unavailable: 503,
};

export interface Failure {
  readonly status: number;
  /** The message, under the name that Salt gives it. */
  readonly return: string;
  /** The master's reason, which tells a want of rights from a bad token. */
  readonly code?: RequestError["code"];
}

/** `undefined` for a fault of the API's. Fastify's own refusals carry a `statusCode` too. */
export function describeRefusal(error: unknown): Failure | undefined {
  if (error instanceof RequestError)
    return { status: STATUS_OF_CODE[error.code], return: error.message, code: error.code };
  if (error instanceof InvalidArgumentsError)
    return { status: 400, return: `The request is not valid: ${error.message}.` };
  const status = error instanceof Error && "statusCode" in error ? Number(error.statusCode) : 500;
  return status < 500 ? { status, return: (error as Error).message } : undefined;
}
