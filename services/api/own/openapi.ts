import {
  type ConversionConfig,
  type JsonSchema,
  toJsonSchema,
  toJsonSchemaDefs,
} from "@valibot/to-json-schema";
import * as v from "valibot";
import { REFUSAL_CODES, VERSION } from "../../../libs/protocol/index.ts";
import { about, jobSchema, runSchema } from "../../../libs/replies/index.ts";
import { ROUTE_RIGHTS } from "../http/rights.ts";
import { type Operation, strict } from "./operation.ts";

const failureSchema = v.object({
  status: v.pipe(v.number(), v.integer()),
  return: about("The cause, and the remedy.", v.string()),
  code: v.nullish(v.picklist(REFUSAL_CODES)),
});

const NAMED = { Job: jobSchema, Run: runSchema, Failure: failureSchema };

const CONVERSION: ConversionConfig = {
  target: "draft-2020-12",
  typeMode: "input",
  // What only code can check, such as a valid id.
  ignoreActions: ["check"],
  overrideRef: ({ referenceId }) => `#/components/schemas/${referenceId}`,
};

function jsonSchemaOf(schema: v.GenericSchema): JsonSchema {
  const { $schema, $defs, ...converted } = toJsonSchema(schema, { ...CONVERSION, definitions: NAMED });
  return converted;
}

function parametersIn(place: "path" | "query" | "header", fields: v.ObjectEntries = {}) {
  const { properties = {}, required = [] } = jsonSchemaOf(v.object(fields));
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: place,
    required: required.includes(name),
    schema,
  }));
}

const json = (schema: JsonSchema) => ({ "application/json": { schema } });

function describe({ name, id, summary, path, query, headers, body, reply, streams }: Operation) {
  const bodySchema = body && jsonSchemaOf(strict(body));
  const answer = jsonSchemaOf(reply);
  const isOpen = ["anyone", "password"].includes(ROUTE_RIGHTS[name]);
  return {
    operationId: id,
    summary,
    ...(isOpen && { security: [] }),
    parameters: [
      ...parametersIn("path", path),
      ...parametersIn("query", query),
      ...parametersIn("header", headers),
    ],
    ...(bodySchema && {
      requestBody: { required: Boolean(bodySchema.required?.length), content: json(bodySchema) },
    }),
    responses: {
      "200": streams
        ? {
            description: "Server-sent events. The schema is that of each one's data.",
            content: { "text/event-stream": { schema: answer } },
          }
        : { description: "It was done.", content: json(answer) },
      ...(streams && { "204": { description: "The stream has been read to its end." } }),
      default: {
        description: "It was refused, or failed.",
        content: json({ $ref: "#/components/schemas/Failure" }),
      },
    },
  };
}

/** `prefix` is where the server's routes begin. */
export function openApiDocument(operations: readonly Operation[], prefix: string): Record<string, unknown> {
  const paths: Record<string, Record<string, unknown>> = {};
  for (const each of operations) {
    const [method = "", path = ""] = each.name.replace(/:(\w+)/g, "{$1}").split(" ");
    paths[path] = { ...paths[path], [method.toLowerCase()]: describe(each) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Brine", version: VERSION },
    servers: [{ url: prefix || "/" }],
    security: [{ bearer: [] }, { token: [] }],
    paths,
    components: {
      schemas: toJsonSchemaDefs(NAMED, CONVERSION),
      securitySchemes: {
        bearer: { type: "http", scheme: "bearer" },
        token: { type: "apiKey", in: "header", name: "X-Auth-Token" },
      },
    },
  };
}
