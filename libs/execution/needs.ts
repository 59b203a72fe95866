import { type Dict, isTruthy, type Value } from "../python/index.ts";
import type { Need } from "./parameters.ts";
import { positionalNames, type Signature } from "./signature.ts";

export interface Needy extends Signature {
  /** What every call needs. A parameter may add to it. */
  readonly needs?: readonly Need[] | undefined;
}

/** What one call needs: all that its function declares, and all that the parameters it sets do. */
export function needsOf(definition: Needy, args: readonly Value[], kwargs: Dict): Need[] {
  const needs = [...(definition.needs ?? [])];
  for (const [name, declared] of Object.entries(definition.params)) {
    if (!declared.needs) continue;
    const given = kwargs.get(name) ?? args[positionalNames(definition).indexOf(name)];
    if (isTruthy(given)) needs.push(...declared.needs);
  }
  return needs;
}
