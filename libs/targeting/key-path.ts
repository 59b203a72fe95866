import { listIndexOf, typedKeyOf } from "../python/index.ts";
import { entriesOf, type FactSet, factText, isEmptyMapping, isMapping, lookUp } from "./facts.ts";

export type TextTest = (text: string) => boolean;

/** One delimited part of `a:b:c`, read both as a key and as the start of the pattern. */
interface Part {
  readonly key: string;
  /** What the key means to YAML, where that is not a string: `80` also finds the integer key 80. */
  readonly typedKey: unknown;
  readonly listIndex: number | undefined;
  /** This part and all that follow it. */
  readonly pattern: string;
  readonly test: TextTest;
  readonly next: Part | undefined;
}

/** Matches `key:...:pattern` against nested facts, trying every split into key path and pattern. */
export function compileKeyPath(
  keys: readonly string[],
  delimiter: string,
  compilePattern: (pattern: string) => TextTest,
): (facts: FactSet) => boolean {
  const partAt = (at: number): Part => {
    const key = keys[at] ?? "";
    const pattern = keys.slice(at).join(delimiter);
    return {
      key,
      typedKey: typedKeyOf(key),
      listIndex: listIndexOf(key),
      pattern,
      test: at === 0 ? () => false : compilePattern(pattern),
      next: at + 1 < keys.length ? partAt(at + 1) : undefined,
    };
  };
  const first = partAt(0);
  return (facts) => matchesSomeSplit(facts, first);
}

/** The one top-level key on whose value the match depends, if there is only one. */
export function onlyKeyOf([first = "*"]: readonly string[]): string | undefined {
  return first === "*" || typedKeyOf(first) !== undefined ? undefined : first;
}

function matchesSomeSplit(mapping: FactSet, first: Part): boolean {
  if (first.key === "*" && first.next && matchesValue(mapping, first)) return true;
  let value: unknown = mapping;
  for (let part = first; part.next; part = part.next) {
    value = descend(value, part);
    if (value === undefined) return false;
    if (matchesValue(value, part.next)) return true;
    // Matching a mapping has tried the longer key paths already.
    if (!Array.isArray(value) && part.next.key !== "*") return false;
  }
  return false;
}

function descend(value: unknown, part: Part): unknown {
  if (isMapping(value)) {
    const found = lookUp(value, part.key);
    return found !== undefined || part.typedKey === undefined ? found : lookUp(value, part.typedKey);
  }
  if (!Array.isArray(value)) return undefined;
  for (const member of value) {
    const found = isMapping(member) ? lookUp(member, part.listIndex ?? part.key) : undefined;
    if (found !== undefined) return found;
  }
  return part.listIndex === undefined ? undefined : value.at(part.listIndex);
}

function matchesValue(value: unknown, rest: Part): boolean {
  if (typeof value === "string") return rest.test(value);
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length; at++) {
      const member: unknown = value[at];
      if (isMapping(member) && matchesMapping(member, rest)) return true;
      if (rest.test(factText(member))) return true;
    }
    return false;
  }
  if (!isMapping(value)) return rest.test(factText(value));
  return !(rest.key === "*" && isEmptyMapping(value)) && matchesMapping(value, rest);
}

/** On a mapping the rest is `*`, a key's name or a deeper path. A leading `*` key spans zero or one level. */
function matchesMapping(mapping: FactSet, part: Part): boolean {
  const rest = part.key === "*" && part.next ? part.next : part;
  if (rest.pattern === "*" || lookUp(mapping, rest.pattern) !== undefined) return true;
  if (matchesSomeSplit(mapping, rest)) return true;
  return rest !== part && entriesOf(mapping).some(([, child]) => matchesUnderStar(child, rest));
}

function matchesUnderStar(child: unknown, rest: Part): boolean {
  if (isMapping(child)) return matchesMapping(child, rest);
  return Array.isArray(child) ? child.some((item) => rest.test(factText(item))) : rest.test(factText(child));
}
