import { isAbsolute } from "node:path";
import { INVALID, type Parameter, parameter, text } from "../../execution/index.ts";
import { expandHome } from "./paths.ts";

/** A path, in which a leading `~/` is the home of the minion's user. */
export const anyPath: Parameter<string> = parameter("a path", (value) => {
  const path = text.convert(value);
  return path === INVALID || path.includes("\0") ? INVALID : expandHome(path);
});

/** For what changes files: the minion's working folder is nothing an operator can rely on. */
export const absolutePath: Parameter<string> = parameter("an absolute path", (value) => {
  const path = anyPath.convert(value);
  return path !== INVALID && isAbsolute(path) ? path : INVALID;
});
