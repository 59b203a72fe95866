import { asksForNothing, type StateFunction } from "../../execution/index.ts";
import { type Dict, isTruthy, type Value } from "../../python/index.ts";
import type { Chunk } from "../compile/chunks.ts";
import { REQUISITE_KEYWORDS } from "../compile/keywords.ts";
import { GLOBAL_NAMES, GUARD_OPTIONS } from "./global-arguments.ts";
import { likelySpelling } from "./spelling.ts";

/** The compiler has used `order`, and the runner `parallel` and `fire_event`. Brine looks for programs at each call, so it has no modules to reload. */
const SPENT = new Set([
  ...REQUISITE_KEYWORDS,
  "order",
  "parallel",
  "fire_event",
  "reload_modules",
  "force_reload_modules",
]);

/** Salt's global arguments that Brine lacks, with their defaults. */
const LACKING: Readonly<Record<string, Value>> = {
  aggregate: false,
  beacon: false,
  runas_password: null,
  provider: null,
};

/** Salt's compiler drops these, so not even a strict function sees them. */
const DROPPED = ["state", "fun"];

export interface SortedArguments {
  /** For the function. */
  readonly own: Dict;
  /** For the runner. */
  readonly global: Dict;
  /** Those that fail the state. */
  readonly refused: string[];
  /** Those that do nothing in Salt either. */
  readonly ignored: string[];
  /** Those of `own` that only a template sees. */
  readonly variables: string[];
}

/** `strict` refuses what would be ignored. */
export function sortArguments(
  chunk: Pick<Chunk, "name" | "args">,
  fn: StateFunction,
  strict: boolean,
): SortedArguments {
  const own: Dict = new Map<Value, Value>([["name", chunk.name]]);
  const sorted: SortedArguments = { own, global: new Map(), refused: [], ignored: [], variables: [] };
  const { args } = chunk;
  const guarded = args.has("onlyif") || args.has("unless");
  const templated = fn.templateVariables && isTruthy(args.get("template") ?? null);
  const refusesOthers = typeof fn.strict === "function" ? fn.strict(chunk.name) : fn.strict;
  const ignored = strict ? sorted.refused : sorted.ignored;
  for (const [key, value] of args) {
    const isDeclared = Object.hasOwn(fn.params, key);
    const isGlobal = GLOBAL_NAMES.includes(key) && !(isDeclared && key === "check_cmd");
    if (isGlobal) sorted.global.set(key, value);
    if (isDeclared) own.set(key, value);
    if (isDeclared || isGlobal || SPENT.has(key)) continue;
    const meant = entryOf(fn.aliases, key);
    // Salt runs the guards of any state inside `root`.
    const lacking = guarded && key === "root" ? null : entryOf({ ...LACKING, ...fn.lacks }, key);
    if (meant !== undefined) {
      if ((args.get(meant) ?? null) === null) own.set(meant, value);
    } else if (lacking !== undefined) {
      if (!asksForNothing(value, lacking)) sorted.refused.push(key);
    } else if (fn.varkwargs) own.set(key, value);
    else if (templated) {
      own.set(key, value);
      sorted.variables.push(key);
    } else if (!guarded || !GUARD_OPTIONS.includes(key)) {
      const isHarmless = !refusesOthers || DROPPED.includes(key) || fn.ignores?.includes(key);
      (isHarmless ? ignored : sorted.refused).push(key);
    }
  }
  return sorted;
}

function entryOf<T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Such as ` Did you mean 'mode'?`, or nothing. */
export function spellingHint(key: string, fn: StateFunction): string {
  if (Object.hasOwn({ ...LACKING, ...fn.lacks }, key)) return "";
  const likely = likelySpelling(key, [...Object.keys(fn.params), ...GLOBAL_NAMES, ...SPENT, "names"]);
  return likely ? ` Did you mean '${likely}'?` : "";
}

export function argumentWarnings(full: string, fn: StateFunction, sorted: SortedArguments): string[] {
  return [
    ...sorted.ignored.map((key) => `${full} ignores the argument '${key}'.${spellingHint(key, fn)}`),
    ...sorted.variables.flatMap((key) => {
      const hint = spellingHint(key, fn);
      return hint ? `${full} only hands the argument '${key}' to its template.${hint}` : [];
    }),
  ];
}
