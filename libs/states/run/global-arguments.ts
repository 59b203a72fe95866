import type { StateFunction } from "../../execution/index.ts";
import {
  type ArgumentsOf,
  anyValue,
  bindArguments,
  flag,
  INVALID,
  listOf,
  number,
  optional,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, isDict, isTruthy, pythonStr, type Value } from "../../python/index.ts";
import type { Chunk } from "../compile/chunks.ts";
import { REQUISITE_KEYWORDS } from "../compile/keywords.ts";

const seconds = parameter("a number that isn't negative", (value) => {
  const converted = number.convert(value);
  return converted !== INVALID && converted >= 0 ? converted : INVALID;
});

const retryParams = {
  attempts: withDefault(seconds, 2),
  until: withDefault(flag, true),
  interval: withDefault(seconds, 30),
  splay: withDefault(seconds, 0),
};

export type RetryPolicy = ArgumentsOf<typeof retryParams>;

const retry = parameter("True, or a mapping of attempts, until, interval and splay", (value) => {
  if (value === false) return undefined;
  if (value !== true && !isDict(value)) return INVALID;
  return bindArguments({ params: retryParams }, [], value === true ? new Map() : value).named;
});

const condition = parameter("a command, or a mapping with 'fun'", (value) =>
  typeof value === "string" ||
  typeof value === "boolean" ||
  (isDict(value) && (value.has("fun") || value.size === 0))
    ? value
    : INVALID,
);

const umask = parameter("an octal number such as 022", (value) =>
  /^0*[0-7]{1,3}$/.test(pythonStr(value)) ? Number.parseInt(pythonStr(value), 8) : INVALID,
);

const params = {
  onlyif: withDefault(listOf(condition), []),
  unless: withDefault(listOf(condition), []),
  creates: optional(anyValue),
  check_cmd: withDefault(listOf(text), []),
  cmd_opts_exclude: withDefault(listOf(text), []),
  retry: optional(retry),
  runas: optional(text),
  umask: optional(umask),
  saltenv: optional(text),
  failhard: optional(flag),
  onfail_stop: optional(flag),
  reload_grains: withDefault(flag, false),
  reload_pillar: withDefault(flag, false),
};

export type GlobalArguments = ArgumentsOf<typeof params>;

/** The compiler has used `order`. Brine looks for programs at each call, so it has no modules to reload. */
const SPENT = new Set([...REQUISITE_KEYWORDS, "order", "reload_modules", "force_reload_modules"]);

/** Salt's global arguments that Brine lacks. Switched off, they ask for nothing. */
const UNSUPPORTED = new Set(["parallel", "fire_event", "aggregate", "beacon", "runas_password"]);

/** A state's arguments that also set up its `onlyif` and `unless` commands. */
export const GUARD_OPTIONS = [
  "cwd",

  "runas",
  "env",
  "prepend_path",
  "umask",
  "timeout",
  "success_retcodes",
  "shell",
];

/** Sorts a chunk's arguments into the function's, the runner's, and those that nothing would use. */
export function splitArguments(
  chunk: Chunk,
  fn: StateFunction,
): { own: Dict; global: Dict; unsupported: string[] } {
  const own: Dict = new Map<Value, Value>([["name", chunk.name]]);
  const global: Dict = new Map();
  const unsupported: string[] = [];
  const guarded = chunk.args.has("onlyif") || chunk.args.has("unless");
  for (const [key, value] of chunk.args) {
    const isDeclared = Object.hasOwn(fn.params, key);
    const isGlobal = Object.hasOwn(params, key) && !(isDeclared && key === "check_cmd");
    if (isGlobal) global.set(key, value);
    if (isDeclared) own.set(key, value);
    if (isDeclared || isGlobal || SPENT.has(key)) continue;
    if (UNSUPPORTED.has(key)) {
      if (isTruthy(value)) unsupported.push(key);
    } else if (fn.varkwargs) own.set(key, value);
    else if (!guarded || !GUARD_OPTIONS.includes(key)) unsupported.push(key);
  }
  return { own, global, unsupported };
}

export function readGlobalArguments(global: Dict): GlobalArguments {
  return bindArguments({ params }, [], global).named;
}
