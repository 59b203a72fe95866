import type { StateModule } from "../../execution/index.ts";
import { absent } from "./states/absent.ts";
import { append, prepend } from "./states/append.ts";
import { copy, rename } from "./states/copy.ts";
import { directory } from "./states/directory.ts";
import { blockreplace, comment, line, replace, uncomment } from "./states/edit-states.ts";
import { keyvalue } from "./states/keyvalue.ts";
import { managed } from "./states/managed.ts";
import { exists, missing, touch } from "./states/presence.ts";
import { recurse } from "./states/recurse.ts";
import { serialize } from "./states/serialize.ts";
import { symlink } from "./states/symlink.ts";

export const states: StateModule = {
  absent,
  append,
  blockreplace,
  comment,
  copy,
  directory,
  exists,
  keyvalue,
  line,
  managed,
  missing,
  prepend,
  recurse,
  rename,
  replace,
  serialize,
  symlink,
  touch,
  uncomment,
};
