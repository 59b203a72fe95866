import { type ArgumentsOf, flag, listOf, oneOf, optional, text, withDefault } from "../../execution/index.ts";
import type { Dict } from "../../python/index.ts";
import { readSettings } from "../../sls/index.ts";

const KEYS = {
  saltenv: optional(text),
  /** The older name of `saltenv`. */
  environment: optional(text),
  state_top: withDefault(text, "top.sls"),
  state_top_saltenv: optional(text),
  top_file_merging_strategy: withDefault(oneOf("merge", "same", "merge_all"), "merge"),
  env_order: withDefault(listOf(text), []),
  default_top: withDefault(text, "base"),
  state_auto_order: withDefault(flag, true),
  state_strict_arguments: withDefault(flag, false),
  test: withDefault(flag, false),
  failhard: withDefault(flag, false),
  lock_saltenv: withDefault(flag, false),
};

export type StateSettings = ArgumentsOf<typeof KEYS>;

/** What a minion's configuration says about state runs. */
export function readStateSettings(opts: Dict): StateSettings {
  const settings = readSettings(KEYS, opts);
  return { ...settings, saltenv: settings.saltenv ?? settings.environment };
}
