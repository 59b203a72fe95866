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
import { type Dict, isDict, pythonStr } from "../../python/index.ts";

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
  // Salt takes anything here, and some trees mistake it for the environment variables.
  __env__: optional(parameter("a value", pythonStr)),
  failhard: optional(flag),
  onfail_stop: optional(flag),
  reload_grains: withDefault(flag, false),
  reload_pillar: withDefault(flag, false),
};

export type GlobalArguments = ArgumentsOf<typeof params>;

export const GLOBAL_NAMES: readonly string[] = Object.keys(params);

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

export function readGlobalArguments(global: Dict): GlobalArguments {
  return bindArguments({ params }, [], global).named;
}
