import { resolve } from "node:path";
import { defineState, ExecutionError, text } from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import { entryAt, removePath, requireAbsolute, withoutFinalSlash } from "../../../host/files/index.ts";
import { dict } from "../../../python/index.ts";

export const absent = defineState({
  doc: "Removes a file, a link or a whole folder.",
  params: { name: text },
  apply({ name }, context) {
    const path = requireAbsolute(name);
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
