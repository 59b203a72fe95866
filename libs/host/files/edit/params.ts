// Apart from the editors, so that the minion can declare its functions without loading them.

import {
  either,
  flag,
  INVALID,
  integer,
  oneOf,
  optional,
  parameter,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { isTruthy } from "../../../python/index.ts";
import { regexFlags } from "../regex-flags.ts";

/** The ending for the name of a copy of the old file; `""` for no copy. */
const backupSuffix = withDefault(
  parameter<string>("a file name ending such as .bak, or False", (value) => {
    if (!isTruthy(value)) return "";
    const suffix = value === true ? ".bak" : text.convert(value);
    return suffix === INVALID || suffix.includes("/") ? INVALID : suffix;
  }),
  ".bak",
);

export const replaceParams = {
  pattern: text,
  repl: text,
  count: withDefault(integer, 0),
  flags: regexFlags,
  // Only ever tuned Salt's reading: a pattern sees the whole file there too.
  bufsize: withDefault(either(integer, oneOf("file")), 1),
  append_if_not_found: withDefault(flag, false),
  prepend_if_not_found: withDefault(flag, false),
  not_found_content: optional(text),
  backup: backupSuffix,
  show_changes: withDefault(flag, true),
  ignore_if_missing: withDefault(flag, false),
  backslash_literal: withDefault(flag, false),
};

export const lineParams = {
  content: optional(text),
  match: optional(text),
  mode: optional(text),
  location: optional(oneOf("start", "end")),
  before: optional(text),
  after: optional(text),
  show_changes: withDefault(flag, true),
  backup: withDefault(parameter("True or False", isTruthy), false),
  quiet: withDefault(flag, false),
  indent: withDefault(flag, true),
};

export const blockParams = {
  marker_start: withDefault(text, "#-- start managed zone --"),
  marker_end: withDefault(text, "#-- end managed zone --"),
  content: withDefault(text, ""),
  append_if_not_found: withDefault(flag, false),
  prepend_if_not_found: withDefault(flag, false),
  backup: backupSuffix,
  show_changes: withDefault(flag, true),
  append_newline: optional(flag),
  insert_before_match: optional(text),
  insert_after_match: optional(text),
};

export const commentParams = { regex: text, char: withDefault(text, "#"), backup: backupSuffix };
