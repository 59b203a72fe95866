import * as v from "valibot";
import { HISTORY_WAIT_MS } from "../../../libs/client/look-up.ts";
import {
  listHighstates,
  listPresence,
  nameField,
  namesField,
  surveyTarget,
} from "../../../libs/protocol/index.ts";
import { pythonStr, traverse, type Value } from "../../../libs/python/index.ts";
import {
  about,
  grainTableSchema,
  highstateListSchema,
  presenceSchema,
  surveySchema,
} from "../../../libs/replies/index.ts";
import { isoTime, warnOfLag } from "../../../libs/runners/jobs/description.ts";
import { HttpError } from "../http/errors.ts";
import { run } from "./fleet.ts";
import { operation } from "./operation.ts";
import { MINION_PATH, PERIOD, TARGET, targetOf } from "./shapes.ts";

/** How the hosts stand: their presence now and over time, their grains, and their last highstates. */

const MAX_GRAIN_CHARACTERS = 200;

const survey = operation(
  {
    name: "GET /v1/fleet",
    id: "surveyFleet",
    summary: "Of the minions that the user may see, those that a target selects, by their presence.",
    query: { target: v.optional(v.string(), "*"), target_type: TARGET.target_type },
    reply: surveySchema,
  },
  ({ query }, { client }) => client.ask(surveyTarget, { target: targetOf(query) }, 60_000),
);

function shortText(value: Value | undefined): string | null {
  if (value === undefined) return null;
  const text = Array.isArray(value) ? value.map((item) => pythonStr(item)).join(", ") : pythonStr(value);
  return text.length > MAX_GRAIN_CHARACTERS ? `${text.slice(0, MAX_GRAIN_CHARACTERS)}…` : text;
}

const grainTable = operation(
  {
    name: "POST /v1/grains",
    id: "tabulateGrains",
    summary: "A few grains of many minions. It takes a rule for cache.grains.",
    body: {
      minions: v.pipe(namesField, v.minLength(1), v.maxLength(1000)),
      names: about("A colon leads into a nested grain.", v.pipe(namesField, v.maxLength(20))),
    },
    reply: grainTableSchema,
  },
  async ({ body: { minions, names } }, exchange) => {
    const found = await run(exchange, "cache.grains", { tgt: minions, tgt_type: "list" });
    return {
      minions: Array.from(found, ([minion, grains]) => {
        return { minion: String(minion), values: names.map((name) => shortText(traverse(grains, name))) };
      }),
    };
  },
);

const highstates = operation(
  {
    name: "GET /v1/highstates",
    id: "listHighstates",
    summary: "Each minion's last highstate that returned, if the user may see that job.",
    query: { minion: v.optional(nameField) },
    reply: highstateListSchema,
  },
  async ({ query }, exchange) => {
    const { highstates, lag } = await exchange.client.ask(listHighstates, query, HISTORY_WAIT_MS);
    warnOfLag(exchange, lag);
    return {
      highstates: highstates.map(({ publishedAt, wouldChange, ...rest }) => {
        return { ...rest, published_at: isoTime(publishedAt), would_change: wouldChange };
      }),
    };
  },
);

const presence = operation(
  {
    name: "GET /v1/minions/:minion/presence",
    id: "getPresence",
    summary: "When a minion was connected: the stretches that began in the period, and the one before them.",
    path: MINION_PATH,
    query: { from: PERIOD.from, to: PERIOD.to },
    reply: presenceSchema,
  },
  async ({ path, query }, exchange) => {
    const request = { ...path, ...query };
    const {
      stretches,
      more = false,
      lag,
    } = await exchange.client.ask(listPresence, request, HISTORY_WAIT_MS);
    warnOfLag(exchange, lag);
    if (!stretches) throw new HttpError(404, "No minion that you may see has that id.");
    return {
      stretches: stretches.map(({ from, to, reason }) => {
        return {
          connected_at: new Date(from).toISOString(),
          disconnected_at: isoTime(to ?? undefined),
          reason,
        };
      }),
      more,
    };
  },
);

export const HOST_OPERATIONS = [survey, grainTable, highstates, presence];
