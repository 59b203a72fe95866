import {
  type ArgumentsOf,
  either,
  flag,
  integer,
  oneOf,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import { ownerParams } from "../../host/files/index.ts";
import { candidates, verificationParams } from "../../host/sources/index.ts";

export const params = {
  name: text,
  source: candidates,
  ...verificationParams,
  keep: optional(flag),
  source_hash_update: withDefault(flag, false),
  skip_files_list_verify: withDefault(flag, false),
  password: optional(text),
  options: optional(text),
  force: withDefault(flag, false),
  overwrite: withDefault(flag, false),
  clean: withDefault(flag, false),
  clean_parent: withDefault(flag, false),
  ...ownerParams,
  if_missing: optional(text),
  trim_output: withDefault(either(integer, flag), false),
  // Brine always uses the unzip program.
  use_cmd_unzip: optional(flag),
  enforce_toplevel: withDefault(flag, true),
  enforce_ownership_on: optional(text),
  archive_format: optional(oneOf("tar", "zip")),
};

export type Arguments = ArgumentsOf<typeof params>;
