import * as v from "valibot";
import { childMethod } from "../child/index.ts";
import { type Call, callSchema, dictField, publishRequest, valueField } from "../protocol/index.ts";
import type { Value } from "../python/index.ts";

/** What the master and the process that renders reactors say to each other. */

export const actionSchema = v.object({
  name: v.string(),
  kind: v.picklist(["local", "runner", "wheel"]),
  call: callSchema,
  /** For a `local` action. */
  job: v.optional(v.pick(publishRequest, ["target", "timeoutSeconds", "queueSeconds", "subset", "batch"])),
  /** What the file says that changes nothing. */
  note: v.optional(v.string()),
  /** The master adds those of the event, to mask them in the job. */
  secrets: v.optional(v.array(v.string())),
});
export type Action = v.InferOutput<typeof actionSchema>;

const orderSchema = v.object({
  /** As the `reactor` key has it. */
  file: v.string(),
  events: v.array(v.object({ tag: v.string(), data: dictField })),
  /** The master's configuration. */
  opts: dictField,
});
export type Order = v.InferOutput<typeof orderSchema>;

/** A glob names several files, so one event may give both. */
const renderedSchema = v.object({ actions: v.array(actionSchema), problems: v.array(v.string()) });
export type Rendered = v.InferOutput<typeof renderedSchema>;

/** Answers for the first events only, once they have taken some time, but for one at least. */
export const renderReactions = childMethod("render", orderSchema, v.array(renderedSchema));

export const runRunner = childMethod("runRunner", callSchema, valueField);

/** The longest that one event's render may take. */
export const RENDER_LIMIT_MS = 30_000;

export type Renderer = (order: Order) => Promise<Rendered[]>;

/** `runRunner` serves the templates, and the signal ends the renderer. */
export type OpenRenderer = (runRunner: (call: Call) => Promise<Value>, signal: AbortSignal) => Renderer;
