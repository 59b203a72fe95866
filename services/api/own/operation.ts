import * as v from "valibot";
import { UnknownJobError } from "../../../libs/client/index.ts";
import { RequestError, validate } from "../../../libs/protocol/index.ts";
import { toPlain } from "../../../libs/python/index.ts";
import { sendData } from "../http/bodies.ts";
import { describeRefusal } from "../http/errors.ts";
import type { ApiRoute, Exchange } from "../http/route.ts";

/** One of Brine's own routes. Its schemas both check a request and make the OpenAPI document. */

type Fields = v.ObjectEntries;
type Read<Entries extends Fields> = v.InferOutput<v.ObjectSchema<Entries, undefined>>;

interface Description<
  Path extends Fields,
  Query extends Fields,
  Headers extends Fields,
  Body extends Fields,
> {
  readonly name: ApiRoute["name"];
  /** Its `operationId`. */
  readonly id: string;
  readonly summary: string;
  readonly path?: Path;
  readonly query?: Query;
  /** By their names in lower case. */
  readonly headers?: Headers;
  readonly body?: Body;
  /** It answers with server-sent events, and `reply` is their data. */
  readonly streams?: boolean;
}

export interface Operation extends Description<Fields, Fields, Fields, Fields> {
  readonly reply: v.GenericSchema;
  readonly route: ApiRoute;
}

/** A field that is misspelt must not pass for one that was left out. */
export function strict<Entries extends Fields>(entries: Entries) {
  return v.strictObject(entries, ({ expected }) =>
    expected === "never"
      ? "There is no such field"
      : expected === "Object"
        ? "Expected an object"
        : "It is required",
  );
}

export function operation<
  Reply extends v.GenericSchema,
  Path extends Fields = Record<never, never>,
  Query extends Fields = Record<never, never>,
  Headers extends Fields = Record<never, never>,
  Body extends Fields = Record<never, never>,
>(
  description: Description<Path, Query, Headers, Body> & { readonly reply: Reply },
  handle: (
    input: { path: Read<Path>; query: Read<Query>; headers: Read<Headers>; body: Read<Body> },
    exchange: Exchange,
  ) => Promise<NoInfer<v.InferOutput<Reply>> | undefined>,
): Operation {
  const { name, streams, path = {}, query = {}, headers = {}, body = {} } = description;
  const inputSchema = v.object({
    path: v.object(path),
    query: strict(query),
    headers: v.object(headers),
    body: strict(body),
  });
  const read = ({ request, params, body: { value } }: Exchange): Parameters<typeof handle>[0] => {
    const given = {
      path: params,
      query: typed(query, request.query as object),
      headers: request.headers,
      body: toPlain(value) ?? {},
    };
    try {
      // The defaults above hide from the compiler that these are the description's own fields.
      return validate(inputSchema, given) as Parameters<typeof handle>[0];
    } catch (error) {
      throw new RequestError("bad_request", `The request is not valid: ${(error as Error).message}.`);
    }
  };
  const route: ApiRoute = {
    name,
    sendsItself: streams,
    isStream: streams,
    async handle(exchange) {
      try {
        return await handle(read(exchange), exchange);
      } catch (error) {
        const status = ownStatusOf(error);
        if (status === undefined) throw error;
        const failure = { ...describeRefusal(error), status };
        exchange.reply.code(status);
        return streams ? sendData(exchange.reply, "application/json", failure) : failure;
      }
    },
  };
  return { ...description, route };
}

/** Salt's clients must be given 401 or 400 for these. */
function ownStatusOf(error: unknown): number | undefined {
  if (error instanceof UnknownJobError) return 404;
  if (!(error instanceof RequestError)) return undefined;
  return error.code === "denied" ? 403 : error.code === "refused" ? 409 : undefined;
}

/** A query has only text. What isn't of its field's type is left for the schema to refuse. */
function typed(fields: Fields, query: object): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(query).map(([name, text]) => {
      const field = fields[name];
      const { type } = (field && "wrapped" in field ? (field.wrapped as v.GenericSchema) : field) ?? {};
      if (type === "number" && /^\d+$/.test(text)) return [name, Number(text)];
      if (type === "boolean" && /^(true|false)$/.test(text)) return [name, text === "true"];
      return [name, type === "array" ? [text].flat() : text];
    }),
  );
}
