import {
  type ArgumentsOf,
  anyValue,
  listOf,
  mapping,
  optional,
  type Surplus,
  text,
} from "../../execution/index.ts";
import type { Dict, Value } from "../../python/index.ts";

/** Of `saltutil.runner`, on a minion and in pillar alike. */
export const runnerSignature = {
  params: { name: text, arg: optional(listOf(anyValue)), kwarg: optional(mapping) },
  varkwargs: "kwargs",
};

export function runnerCall(
  { name, arg = [], kwarg = new Map() }: ArgumentsOf<typeof runnerSignature.params>,
  { kwargs }: Surplus,
): [name: string, args: Value[], kwargs: Dict] {
  return [name, arg, new Map([...kwarg, ...kwargs])];
}
