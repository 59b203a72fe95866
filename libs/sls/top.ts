import type { Facts } from "../execution/index.ts";
import { type Dict, isDict, isNumeric, isTruthy, pythonStr, type Value } from "../python/index.ts";
import { isTargetType, TARGET_TYPES } from "../targeting/index.ts";
import { asSlsError, SlsError } from "./errors.ts";
import { matchFacts } from "./match-facts.ts";

/** One target of a top file, with what it assigns. */
export interface TopEntry {
  readonly file: string;
  readonly env: string;
  readonly target: string;
  /** From `- match:`; `compound` by default. */
  readonly type: string;
  readonly order: number;
  readonly ignoreMissing: boolean;
  /** SLS names and globs. */
  readonly names: readonly string[];
  /** Any other `- key: value` items. In a state top file they name an SLS of another environment. */
  readonly others: readonly (readonly [string, Value])[];
}

export interface Top {
  /** SLS names of further top files. */
  readonly includes: readonly string[];
  /** In file order. */
  readonly entries: readonly TopEntry[];
}

/** Checks the shape of a rendered top file. Throws an `SlsError`. */
export function parseTop(data: Value, file: string): Top {
  const refuse = (reason: string) => new SlsError(file, undefined, reason);
  if (!isDict(data)) throw refuse("a top file must be a mapping of environments, such as 'base:'");
  const includes = data.get("include") ?? [];
  if (!Array.isArray(includes) || !includes.every((name) => typeof name === "string")) {
    throw refuse("'include' must be a list of SLS names");
  }
  const entries: TopEntry[] = [];
  for (const [key, targets] of data) {
    if (key === "include") continue;
    const env = pythonStr(key);
    if (!isDict(targets)) throw refuse(`the environment '${env}' must hold a mapping of targets`);
    for (const [target, items] of targets) entries.push(parseEntry(file, env, pythonStr(target), items));
  }
  return { includes, entries };
}

function parseEntry(file: string, env: string, target: string, body: Value): TopEntry {
  const refuse = (problem: string) => new SlsError(file, undefined, `the target '${target}' ${problem}`);
  const items = typeof body === "string" ? [body] : body;
  if (!Array.isArray(items)) throw refuse("must hold a list of SLS names; write [] for none");
  const names: string[] = [];
  const options: Dict = new Map();
  const others: [string, Value][] = [];
  for (const item of items) {
    if (typeof item === "string" || isNumeric(item)) names.push(pythonStr(item));
    else if (isDict(item)) {
      for (const [key, value] of item) {
        if (key === "match" || key === "order" || key === "ignore_missing") options.set(key, value);
        else others.push([pythonStr(key), value]);
      }
    } else if (item !== null) throw refuse("lists something that is not an SLS name; put the name in quotes");
  }
  // Such an option reads as a name, and the target would then silently match nobody.
  if (names.some((name) => /^(match|order|ignore_missing):/.test(name))) {
    throw refuse("has an option without a plain space after its colon; a no-break space doesn't count");
  }
  return {
    file,
    env,
    target,
    type: pythonStr(options.get("match") ?? "compound"),
    order: Math.trunc(Number(pythonStr(options.get("order") ?? 0))) || 0,
    ignoreMissing: isTruthy(options.get("ignore_missing")),
    names,
    others,
  };
}

/** Whether the entry selects the minion. A malformed target selects nobody, with a warning. */
export function topEntryMatches(entry: TopEntry, facts: Facts, warn: (message: string) => void): boolean {
  if (!isTargetType(entry.type)) {
    const reason = `'match: ${entry.type}' is not supported. Use one of: ${TARGET_TYPES.join(", ")}`;
    throw new SlsError(entry.file, undefined, reason);
  }
  try {
    const verdict = matchFacts({ type: entry.type, expr: entry.target }, facts);
    if (typeof verdict === "boolean") return verdict;
    warn(`${entry.file}: the target '${entry.target}' matches nobody. ${verdict.message}`);
    return false;
  } catch (error) {
    throw asSlsError(entry.file, error);
  }
}
