import { type Dict, float, isDict, isNumeric, isTruthy, toNumber, type Value } from "../python/index.ts";
import { ShapeMismatch } from "./settings.ts";
import { fixed, shownName, textOf } from "./text.ts";

/** One entry of a state run's return, or several that share an id. The four names are printable. */
export interface StateResult {
  module: string;
  id: string;
  name: string;
  function: string;
  result: Value;
  changes: Value;
  fields: Dict;
  /** How many states it stands for, and how many of them have changes. */
  count: number;
  changedCount: number;
}

/** The states of one minion's return, in the order in which they ran. */
export function readStates(run: Dict): StateResult[] {
  const states: StateResult[] = [];
  for (const [tag, fields] of run) {
    if (!isDict(fields) || !fields.has("result")) continue;
    const [module = "", id = "", ...rest] = textOf(tag).split("_|-").map(shownInField);
    const changes = fields.get("changes");
    if (rest.length < 2 || changes === undefined) throw new ShapeMismatch();
    states.push({
      module,
      id,
      name: rest.slice(0, -1).join("_|-"),
      function: rest.at(-1) ?? "",
      result: fields.get("result") ?? null,
      changes,
      fields,
      count: 1,
      changedCount: Number(isTruthy(changes)),
    });
  }
  return states.sort((a, b) => numberIn(a, "__run_num__") - numberIn(b, "__run_num__"));
}

/** A state's name is often a whole script, so it keeps its newlines. */
function shownInField(text: string): string {
  return text.split(/\r?\n/).map(shownName).join("\n");
}

/** Also reads `"12.5 ms"`; what isn't a number counts as 0. */
export function numberIn(state: StateResult, field: string): number {
  const value = state.fields.get(field) ?? 0;
  return (isNumeric(value) ? toNumber(value) : Number.parseFloat(textOf(value))) || 0;
}

/** Folds the states that `names:` made from one id, where their results agree. */
export function compressIds(states: StateResult[]): StateResult[] {
  const groups = new Map<string, [StateResult, ...StateResult[]]>();
  for (const state of states) {
    const origin = [state.module, state.id, state.fields.get("__sls__") ?? null, state.result];
    const key = JSON.stringify(origin.map(textOf));
    const group = groups.get(key);
    if (group) group.push(state);
    else groups.set(key, [state]);
  }
  return Array.from(groups.values(), (group) => {
    const [first] = group;
    if (group.length === 1) return first;
    const changed = group.filter((state) => state.changedCount > 0);
    const byName: Dict = new Map(
      changed.map((state) => [state.fields.get("name") ?? state.name, state.changes]),
    );
    const duration = group.reduce((sum, state) => sum + numberIn(state, "duration"), 0);
    const source = shownName(first.fields.get("__sls__") ?? null);
    return {
      ...first,
      id: `${first.id} (${group.length})`,
      name: `state_compressed_${source}_${first.id}_${shownName(first.result)}`,
      changes: changed.some((state) => state !== first)
        ? new Map([["compressed changes", byName]])
        : first.changes,
      fields: new Map(first.fields).set("duration", float(Number(fixed(duration, 3)))),
      count: group.length,
      changedCount: changed.length,
    };
  });
}
