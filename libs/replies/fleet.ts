import * as v from "valibot";
import { countField, jidField, namesField } from "../protocol/plain-fields.ts";
import { about, groupsSchema, outcomeField, textOrNull, timeOrNull } from "./common.ts";

export const surveySchema = v.object({
  connected: namesField,
  offline: v.array(v.object({ minion: v.string(), evidence: about("Since when, and why.", v.string()) })),
  unknown: about("Named in a list, but not accepted.", namesField),
  undecided: about("The target needs facts that they lack.", groupsSchema),
});

export const grainsSchema = v.object({ grains: about("Null until it has reported them.", v.unknown()) });

export const grainTableSchema = v.object({
  minions: v.array(
    v.object({
      minion: v.string(),
      values: about(
        "In the order of the names, each as a short text; null where it is missing.",
        v.array(textOrNull),
      ),
    }),
  ),
});

export const highstateListSchema = v.object({
  highstates: v.array(
    v.object({
      minion: v.string(),
      jid: jidField,
      published_at: timeOrNull,
      outcome: outcomeField,
      states: about("0 when it didn't compile.", countField),
      changed: countField,
      would_change: countField,
      failed: countField,
    }),
  ),
});

export const presenceSchema = v.object({
  stretches: v.array(
    v.object({
      connected_at: v.pipe(v.string(), v.isoTimestamp()),
      disconnected_at: about("Null while it is connected.", timeOrNull),
      reason: about("Why it went offline.", textOrNull),
    }),
  ),
  more: about("Earlier stretches of the period are left out.", v.boolean()),
});
