import { type Dict, dict, isDict, isEqual, traverse, type Value } from "../python/index.ts";
import type { Compiled } from "./compile.ts";
import { BLANK, finished, mergeLayer } from "./layers.ts";
import type { PillarSettings } from "./settings.ts";

/** Tells what each file did to the key, by merging the files again one at a time. */
export function explainKey({ pillar, trace }: Compiled, key: string, settings: PillarSettings): Dict {
  const valueIn = (data: Dict) => {
    const found = traverse(data, key);
    return found === undefined ? undefined : finished(found, settings.topFile);
  };
  const merged: Dict = new Map();
  const history: Dict[] = [];
  const told = new Set<string>();
  let before: Value | undefined;
  for (const { env, file, namedBy, data } of trace) {
    const after = valueIn(mergeLayer(merged, data, settings));
    const given = traverse(data, key);
    const visit = `${env}\0${file}\0${namedBy}`;
    if (!isEqual(before, after) || (given !== undefined && !told.has(visit))) {
      const action = actionOf(before, given, after);
      history.push(dict({ file, env, named_by: namedBy, action, value: valueIn(data) }));
    }
    told.add(visit);
    before = after;
  }
  const value = traverse(pillar, key);
  return dict({ key, found: value !== undefined, value, history });
}

function actionOf(before: Value | undefined, given: Value | undefined, after: Value | undefined): string {
  if (before === undefined) return "set";
  if (after === undefined) return "removed";
  if (given === BLANK && isDict(after)) return "left empty";
  if (isEqual(before, after)) return "repeated";
  const isContainer = isDict(after) || Array.isArray(after);
  const replaced = given !== undefined && isEqual(finished(given, ""), after);
  return isContainer && !replaced ? "merged" : "overrode";
}
