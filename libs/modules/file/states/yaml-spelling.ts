import { randomBytes } from "node:crypto";
import { isDict, isEqual, type Value } from "../../../python/index.ts";
import { dumpYaml, loadYaml, resolvePlain } from "../../../yaml/index.ts";

/** Numbers, dates and single words: what programs read in different ways. */
const AMBIGUOUS = /^(?:[\w.+~-][\w.:+-]*|\d{4}-[\d :.+TZtz-]+)$/;

/**
 * Dumps `merged`, spelling each scalar that it kept from `body` as `body` does. The file is another program's, to which
 * `0640`, `on`, `1.10` and `2024-01-02` may mean something else than Brine would write back.
 */
export function dumpKeepingSpelling(body: string, merged: Value, dump: (data: Value) => string): string {
  const mark = `x${randomBytes(6).toString("hex")}`;
  const spellings: string[] = [];
  const readPlain = (text: string) => {
    const value = resolvePlain(text);
    if (!AMBIGUOUS.test(text) || dumpYaml(value).split("\n")[0] === text) return value;
    if (!spellings.includes(text)) spellings.push(text);
    return `${mark}${spellings.indexOf(text)}`;
  };
  const marked = withMarks(merged, loadYaml(body), loadYaml(body, { readPlain }));
  return dump(marked).replace(new RegExp(`${mark}(\\d+)`, "g"), (_, at) => spellings[Number(at)] ?? "");
}

/** `marked` is `old`, entry for entry, with marks for its scalars. */
function withMarks(merged: Value, old: Value, marked: Value): Value {
  if (!isDict(merged) || !isDict(old) || !isDict(marked)) return isEqual(merged, old) ? marked : merged;
  const twins = [...marked];
  const places = new Map(Array.from(old.keys(), (key, at) => [key, twins[at]]));
  return new Map(
    Array.from(merged, ([key, value]) => {
      const twin = places.get(key);
      return twin ? [twin[0], withMarks(value, old.get(key) ?? null, twin[1])] : [key, value];
    }),
  );
}
