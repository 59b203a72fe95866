import * as v from "valibot";
import { bindArguments } from "../execution/index.ts";
import { type Call, decode, dictField, encode, mapField, validate, valueField } from "../protocol/index.ts";
import { type Dict, isDict, type Value } from "../python/index.ts";
import { type HighData, readHighData, renderSelection, type Session } from "../states/index.ts";
import { declarationOf, FILES, HIGH, SHOW, SINGLE } from "./calls.ts";

/** All that a run needs of its files. It is rendered once, so that every master runs the same steps. */
export interface Plan {
  readonly high: HighData;
  /** What the run that this one resumes returned. */
  readonly resumed: Dict;
}

const declarationSchema = v.object({
  id: v.string(),
  origin: v.object({
    sls: v.optional(v.string()),
    env: v.optional(v.string()),
    file: v.optional(v.string()),
  }),
  modules: mapField(valueField),
});
const planSchema = v.object({
  high: v.object({
    declarations: v.array(declarationSchema),
    extensions: v.array(declarationSchema),
    exclusions: v.array(valueField),
  }),
  resumed: dictField,
});

export const packPlan = (plan: Plan): Uint8Array => encode(plan);
export const unpackPlan = (packed: Uint8Array): Plan => validate(planSchema, decode(packed));

/** A call's options for its run, and the way to its states. */
export function readCall({ fun, args, kwargs }: Call) {
  const declaration = declarationOf(fun);
  if (declaration === SINGLE) {
    const { named, surplus } = bindArguments(SINGLE, args, kwargs);
    const data: Dict = new Map([[named.name, new Map([[named.fun, [surplus.kwargs]]])]]);
    return { options: named, render: async () => fromData(data) };
  }
  if (declaration === HIGH) {
    const { named } = bindArguments(HIGH, args, kwargs);
    return { options: named, render: async () => fromData(named.data) };
  }
  const { named } =
    declaration === SHOW ? bindArguments(SHOW, args, kwargs) : bindArguments(FILES, args, kwargs);
  return { options: named, render: (session: Session) => renderSelection(session, named) };
}

function fromData(data: Dict): { high: HighData; errors: string[] } {
  const errors = data.has("include")
    ? ["The 'include' declaration needs an SLS file. Use state.orchestrate."]
    : [];
  return { high: readHighData(data, {}, errors), errors };
}

/** Only the steps that succeeded count in a resumed run. */
export function successesIn(returned: Value | undefined): Dict {
  const results = isDict(returned) ? [...returned] : [];
  return new Map(results.filter(([, result]) => isDict(result) && result.get("result") === true));
}
