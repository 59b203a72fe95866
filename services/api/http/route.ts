import type { FastifyReply, FastifyRequest } from "fastify";
import type { BrineClient } from "../../../libs/client/index.ts";
import type { ApiConfig } from "../../../libs/config/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import type { Body } from "./bodies.ts";
import type { RouteName } from "./rights.ts";
import type { StreamLimits } from "./stream-limits.ts";

/** What lasts as long as the process. */
export interface Api {
  readonly settings: ApiConfig;
  /** With the API's own credential, which can only log users in and act for their tokens. */
  readonly client: BrineClient;
  readonly streams: StreamLimits;
  readonly log: Logger;
}

/** One request. */
export interface Exchange {
  readonly request: FastifyRequest;
  readonly reply: FastifyReply;
  readonly params: Readonly<Record<string, string | undefined>>;
  readonly body: Body;
  /** Acts for the request's token. Using it without one is refused. */
  readonly client: BrineClient;
  /** Fires when the caller has gone. Their jobs go on. */
  readonly signal: AbortSignal;
  /** Tells the caller what the answer's shape has no room for, in a header. */
  warn(text: string): void;
}

export interface ApiRoute {
  readonly name: RouteName;
  /** Where the config moves it to. */
  readonly path?: string;
  /** It chooses its own content type, and sends the reply itself. Else its result is sent as JSON or YAML. */
  readonly sendsItself?: boolean;
  /** A GET that runs a job, which is therefore guarded against other sites as a POST is. */
  readonly publishes?: boolean;
  /** It counts against `max_streams`. Its token may be in the query, since a browser's `EventSource` can set no header. */
  readonly isStream?: boolean;
  /** Gives plain data or Brine's values. It refuses by throwing a `RequestError` or an `HttpError`. */
  handle(exchange: Exchange): unknown;
}
