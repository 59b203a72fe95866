import * as v from "valibot";
import { childMethod } from "../child/index.ts";
import { countField, dictField, namesField, validate } from "../protocol/index.ts";
import { type Dict, toPlain } from "../python/index.ts";

/** What the master asks of its checking process. The answer is the report of `state.check`. */
export const checkMinion = childMethod(
  "check",
  v.object({
    id: v.string(),
    grains: dictField,
    pillar: dictField,
    opts: dictField,
    /** The master's configuration, for its roots. Templates never see it. */
    serving: dictField,
    mods: v.optional(namesField),
    saltenv: v.optional(v.string()),
    /** The parent answers `readMine`. */
    hasMine: v.optional(v.boolean()),
  }),
  dictField,
);
export type CheckOrder = v.InferOutput<typeof checkMinion.request>;

export const readMine = childMethod(
  "mine",
  v.object({ type: v.string(), expr: v.union([v.string(), namesField]), name: v.string() }),
  dictField,
);
export type MineQuestion = v.InferOutput<typeof readMine.request>;

const countsSchema = v.record(v.string(), countField);
export type Counts = v.InferOutput<typeof countsSchema>;

const findingsSchema = v.object({
  states: v.optional(countField),
  errors: v.array(v.string()),
  /** What fails no state today, such as a fault of a top file that Salt passes over too. */
  warnings: v.optional(v.array(v.string())),
  missing: v.optional(
    v.object({ functions: countsSchema, arguments: countsSchema, template_calls: countsSchema }),
  ),
  ignored: v.optional(countsSchema),
  not_evaluated: v.optional(countsSchema),
});
export type CheckFindings = v.InferOutput<typeof findingsSchema>;

export function findingsOf(report: Dict): CheckFindings {
  return validate(findingsSchema, toPlain(report));
}
