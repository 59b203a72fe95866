import {
  type ArgumentsOf,
  bindArguments,
  ExecutionError,
  flag,
  InvalidArgumentsError,
  listOf,
  mapping,
  optional,
  type ParameterList,
  text,
  withDefault,
} from "../execution/index.ts";
import { type Dict, isTruthy, pythonStr } from "../python/index.ts";
import type { TemplateOptions } from "../template/index.ts";
import { type GpgSettings, keyringFolder } from "./gpg.ts";

/** A configuration key has a value that Brine can't work with. */
export class SettingsError extends ExecutionError {
  override name = "SettingsError";
}

export interface RenderSettings {
  /** The pipeline of a file without a shebang. */
  readonly renderer: string;
  readonly whitelist: readonly string[];
  readonly blacklist: readonly string[];
  readonly template: TemplateOptions;
  readonly gpg: GpgSettings;
}

/** Reads and checks the named keys of a configuration, and passes over the others. */
export function readSettings<P extends ParameterList>(params: P, config: Dict): ArgumentsOf<P> {
  try {
    return bindArguments({ params, varkwargs: "others" }, [], config).named;
  } catch (error) {
    if (!(error instanceof InvalidArgumentsError)) throw error;
    throw new SettingsError(`In the configuration, ${error.message}.`);
  }
}

const KEYS = {
  renderer: withDefault(text, "jinja|yaml"),
  renderer_whitelist: withDefault(listOf(text), []),
  renderer_blacklist: withDefault(listOf(text), []),
  jinja_sls_env: optional(mapping),
  jinja_trim_blocks: withDefault(flag, false),
  jinja_lstrip_blocks: withDefault(flag, false),
  allow_undefined: withDefault(flag, false),
  gpg_keydir: optional(text),
  gpg_decrypt_must_succeed: withDefault(flag, true),
};

/** What a master's or minion's configuration says about rendering SLS files. */
export function readRenderSettings(config: Dict): RenderSettings {
  const keys = readSettings(KEYS, config);
  if (keys.allow_undefined) {
    throw new SettingsError(
      "allow_undefined is not supported. Remove it, and use the default filter in templates.",
    );
  }
  const template = { trimBlocks: keys.jinja_trim_blocks, lstripBlocks: keys.jinja_lstrip_blocks };
  for (const [option, value] of keys.jinja_sls_env ?? []) {
    const name = pythonStr(option).toLowerCase();
    if (name === "trim_blocks") template.trimBlocks ||= isTruthy(value);
    else if (name === "lstrip_blocks") template.lstripBlocks ||= isTruthy(value);
    else if (isTruthy(value) && value !== JINJA_DEFAULTS.get(name)) {
      throw new SettingsError(
        `jinja_sls_env: ${name} is not supported. Brine offers trim_blocks and lstrip_blocks.`,
      );
    }
  }
  return {
    renderer: keys.renderer,
    whitelist: keys.renderer_whitelist,
    blacklist: keys.renderer_blacklist,
    template,
    gpg: {
      keydir: keyringFolder(config),
      mustSucceed: keys.gpg_decrypt_must_succeed,
    },
  };
}

/** Salt's sample configuration spells these out, and they change nothing. */
const JINJA_DEFAULTS = new Map([
  ["block_start_string", "{%"],
  ["block_end_string", "%}"],
  ["variable_start_string", "{{"],
  ["variable_end_string", "}}"],
  ["comment_start_string", "{#"],
  ["comment_end_string", "#}"],
  ["newline_sequence", "\n"],
]);
