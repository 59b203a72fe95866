import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { WRAPPING_LEVELS } from "../../../libs/output/format-output.ts";
import {
  type Dict,
  dumpJson,
  fromPlain,
  JsonError,
  parseJson,
  type Value,
} from "../../../libs/python/index.ts";
import { dumpYaml, loadYaml, YamlError } from "../../../libs/yaml/index.ts";
import { badRequest, HttpError } from "./errors.ts";

/** The formats of requests and answers. Values keep Python's types in both. */

export interface Body {
  readonly text: string;
  /** Null when there is no body. */
  readonly value: Value;
  /** All its values are text, and a repeated key makes a list. */
  readonly isForm: boolean;
}

export const NO_BODY: Body = { text: "", value: null, isForm: false };

const FORM = "application/x-www-form-urlencoded";

function parseForm(text: string): Dict {
  const fields: Dict = new Map();
  for (const [name, value] of new URLSearchParams(text)) {
    const earlier = fields.get(name);
    if (Array.isArray(earlier)) earlier.push(value);
    else fields.set(name, earlier === undefined ? value : [earlier, value]);
  }
  return fields;
}

/** A browser sends a script's JSON as plain text, unless it is told otherwise. */
function parseText(text: string): Value {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

const PARSERS: Record<string, (text: string) => Value> = {
  "application/json": parseJson,
  [FORM]: parseForm,
  "application/x-yaml": loadYaml,
  "application/yaml": loadYaml,
  "text/yaml": loadYaml,
  "text/plain": parseText,
};

export function readBodies(server: FastifyInstance): void {
  server.removeAllContentTypeParsers();
  const add = (type: string, parse: (text: string) => Value): void =>
    server.addContentTypeParser(type, { parseAs: "buffer" }, async (_: FastifyRequest, bytes: Buffer) => {
      const text = bytes.toString();
      try {
        return text.trim() === "" ? NO_BODY : { text, value: parse(text), isForm: type === FORM };
      } catch (error) {
        if (!(error instanceof JsonError || error instanceof YamlError)) throw error;
        throw badRequest(`The body is not valid ${type}: ${error.message}`);
      }
    });
  for (const [type, parse] of Object.entries(PARSERS)) add(type, parse);
  add("*", () => {
    throw new HttpError(406, `Set Content-Type to one of ${Object.keys(PARSERS).join(", ")}.`);
  });
}

export const valueOfData = (data: unknown): Value => fromPlain(data, -WRAPPING_LEVELS);
export const jsonOf = (value: Value): string => dumpJson(value, { strict: true });

const WRITERS = {
  "application/json": jsonOf,
  "application/x-yaml": (value: Value) => dumpYaml(value, { flowStyle: false }),
};
type AnswerType = keyof typeof WRITERS;

/** It is asked before anything is done, so that nothing runs whose answer can't be sent. */
export function answerTypeFor(request: FastifyRequest): AnswerType {
  const type = request.type(Object.keys(WRITERS));
  if (!type) throw new HttpError(406, `Accept must allow ${Object.keys(WRITERS).join(" or ")}.`);
  return type as AnswerType;
}

export function sendData(reply: FastifyReply, type: AnswerType, data: unknown): FastifyReply {
  // Given text, Fastify would add a charset to the type, which some clients compare whole.
  const bytes = Buffer.from(WRITERS[type](valueOfData(data)));
  return reply.type(type).header("cache-control", "no-store").send(bytes);
}
