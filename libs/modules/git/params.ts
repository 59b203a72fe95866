import {
  type ArgumentsOf,
  either,
  flag,
  INVALID,
  integer,
  listOf,
  oneOf,
  optional,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";

/** Text that git can't mistake for an option. */
export const word = parameter<string>("text that doesn't start with '-'", (value) => {
  const converted = text.convert(value);
  return converted === INVALID || /^(-|$)/.test(converted) ? INVALID : converted;
});

export const params = {
  name: word,
  target: text,
  rev: withDefault(word, "HEAD"),
  branch: optional(word),
  user: optional(text),
  update_head: withDefault(flag, true),
  force_checkout: withDefault(flag, false),
  force_clone: withDefault(flag, false),
  force_fetch: withDefault(flag, false),
  force_reset: withDefault(either(flag, oneOf("remote-changes")), false),
  submodules: withDefault(flag, false),
  bare: withDefault(flag, false),
  mirror: withDefault(flag, false),
  remote: withDefault(word, "origin"),
  fetch_tags: withDefault(flag, true),
  sync_tags: withDefault(flag, true),
  depth: optional(integer),
  identity: optional(listOf(text)),
  https_user: optional(text),
  https_pass: optional(text),
  refspec_branch: withDefault(word, "*"),
  refspec_tag: withDefault(word, "*"),
};

/** For every state of the module. `password` is for Windows. */
export const argumentRules = { strict: true, lacks: { output_encoding: null }, ignores: ["password"] };

export type Arguments = ArgumentsOf<typeof params>;
