import * as v from "valibot";
import { OUTCOMES } from "../protocol/outcome.ts";
import { countField, namesField } from "../protocol/plain-fields.ts";

export function about<Schema extends v.GenericSchema>(text: string, schema: Schema) {
  return v.pipe(schema, v.description(text));
}

export const textOrNull = v.nullable(v.string());
export const timeOrNull = v.nullable(v.pipe(v.string(), v.isoTimestamp()));

export const next = about("Pass it as `before` to get the next page. It is null on the last.", textOrNull);

export const groupsSchema = v.array(v.object({ reason: v.string(), minions: namesField }));
export const countsSchema = about(
  "How many minions have each outcome.",
  v.partial(v.object(v.entriesFromList(OUTCOMES, countField))),
);

export { outcomeField } from "../protocol/plain-fields.ts";
