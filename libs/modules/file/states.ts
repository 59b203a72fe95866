import type { StateModule } from "../../execution/index.ts";
import { absent } from "./states/absent.ts";
import { accumulated } from "./states/accumulated.ts";
import { append, prepend } from "./states/append.ts";
import { cached } from "./states/cached.ts";
import { copy, rename } from "./states/copy.ts";
import { decode } from "./states/decode.ts";
import { directory } from "./states/directory.ts";
import { blockreplace, comment, line, replace, uncomment } from "./states/edit-states.ts";
import { hardlink } from "./states/hardlink.ts";
import { keyvalue } from "./states/keyvalue.ts";
import { managed } from "./states/managed.ts";
import { patch } from "./states/patch.ts";
import { exists, missing, touch } from "./states/presence.ts";
import { recurse } from "./states/recurse.ts";
import { serialize } from "./states/serialize.ts";
import { symlink } from "./states/symlink.ts";
import { pruned, tidied } from "./states/tidy.ts";

export const states: StateModule = {
  absent,
  accumulated,
  append,
  blockreplace,
  cached,
  comment,
  copy,
  decode,
  directory,
  exists,
  hardlink,
  keyvalue,
  line,
  managed,
  missing,
  patch,
  prepend,
  pruned,
  recurse,
  rename,
  replace,
  serialize,
  symlink,
  tidied,
  touch,
  uncomment,
};
