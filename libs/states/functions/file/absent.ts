import { resolve } from "node:path";
import { ExecutionError, text } from "../../../execution/index.ts";
import { dict } from "../../../protocol/value/index.ts";
import { defineState } from "../../state-function.ts";
import { changed, unchanged } from "./outcome.ts";
import { absolutePath, entryAt, removePath, withoutFinalSlash } from "./paths.ts";

export const absent = defineState({
  params: { name: text },
  apply({ name }, context) {
    const path = absolutePath(name);
    if (resolve(path) === "/") throw new ExecutionError('Refusing to make "/" absent');
    const entry = entryAt(withoutFinalSlash(path));
    if (!entry) return unchanged(`File ${path} is not present`);
    const kind = entry.isDirectory() ? "Directory" : "File";
    const changes = dict({ removed: path });
    if (context.test) return changed(context, `${kind} ${path} is set for removal`, changes);
    removePath(path);
    return changed(context, `Removed ${kind.toLowerCase()} ${path}`, changes);
  },
});
