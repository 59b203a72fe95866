import {
  type ArgumentsOf,
  anyValue,
  commaList,
  either,
  environment,
  flag,
  INVALID,
  integer,
  listOf,
  number,
  optional,
  type Parameter,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { fileMode } from "../../host/system/index.ts";
import { isTruthy } from "../../python/index.ts";
import { templateParams } from "../common/templates.ts";

/** The command line types the word `true` before it gets here, and the program's name is in lower case. */
const word = parameter("text", (value) => (typeof value === "boolean" ? String(value) : text.convert(value)));

export const commandLine: Parameter<string | string[]> = either(word, listOf(word));

const seconds = parameter("a number of seconds", (value) => {
  const converted = number.convert(value);
  return converted !== INVALID && converted >= 0 ? converted : INVALID;
});

function unsupported(remedy: string): Parameter<undefined> {
  return optional(parameter(`left out (${remedy})`, (value) => (isTruthy(value) ? INVALID : undefined)));
}

/** In Salt's positional order, as far as anyone passes them by position. */
export const commandParams = {
  cwd: optional(text),
  stdin: optional(anyValue),
  runas: { ...optional(text), inheritsFromState: true },
  group: optional(text),
  shell: optional(text),
  python_shell: optional(flag),
  env: optional(environment),
  clean_env: withDefault(flag, false),
  template: templateParams.template,
  rstrip: withDefault(flag, true),
  umask: { ...optional(fileMode), inheritsFromState: true },
  output_encoding: optional(text),
  // Brine never logs a command or its output, so every level is as quiet as `quiet`.
  output_loglevel: withDefault(text, "debug"),
  log_callback: unsupported("it takes a Python function"),
  hide_output: withDefault(flag, false),
  timeout: optional(seconds),
  reset_system_locale: withDefault(flag, true),
  ignore_retcode: withDefault(flag, false),
  saltenv: templateParams.saltenv,
  use_vt: withDefault(flag, false),
  bg: withDefault(flag, false),
  // These two mean something on Windows alone, in Salt as well.
  password: optional(text),
  encoded_cmd: withDefault(flag, false),
  raise_err: withDefault(flag, false),
  prepend_path: optional(text),
  success_retcodes: optional(commaList(integer)),
  success_stdout: optional(commaList(text)),
  success_stderr: optional(commaList(text)),
  redirect_stderr: optional(flag),
  stdin_raw_newlines: withDefault(flag, false),
  pillarenv: templateParams.pillarenv,
  pillar: templateParams.pillar,
};

export type CommandOptions = ArgumentsOf<typeof commandParams>;
