import type { StateModule } from "../../state-function.ts";
import { absent } from "./absent.ts";
import { append, prepend } from "./append.ts";
import { copy, rename } from "./copy.ts";
import { directory } from "./directory.ts";
import { blockreplace, comment, line, replace, uncomment } from "./edit-states.ts";
import { keyvalue } from "./keyvalue.ts";
import { managed } from "./managed.ts";
import { exists, missing, touch } from "./presence.ts";
import { recurse } from "./recurse.ts";
import { serialize } from "./serialize.ts";
import { symlink } from "./symlink.ts";

export const file: StateModule = {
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
