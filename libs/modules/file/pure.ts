import { posix } from "node:path";
import { definePureFunction, type PureModule, text } from "../../execution/index.ts";
import { pythonStr } from "../../python/index.ts";

function definePathFunction(doc: string, change: (path: string) => string) {
  return definePureFunction({ doc, params: { path: text }, run: ({ path }) => change(path) });
}

/** These follow Python, which treats a trailing slash and an absolute later part unlike Node. */
export const pure: PureModule = {
  basename: definePathFunction("Gives what follows the last slash.", (path) =>
    path.slice(path.lastIndexOf("/") + 1),
  ),
  dirname: definePathFunction("Gives what precedes the last slash.", (path) => {
    const head = path.slice(0, path.lastIndexOf("/") + 1);
    return head.replace(/(?<=[^/])\/+$/, "");
  }),
  normpath: definePathFunction("Removes doubled slashes, . and .. from a path.", (path) => {
    const normal = posix.normalize(path).replace(/(?<=.)\/$/, "");
    return /^\/\/(?!\/)/.test(path) ? `/${normal}` : normal;
  }),
  join: definePureFunction({
    doc: "Joins the parts of a path. An absolute part starts it anew.",
    params: { path: text },
    varargs: "parts",
    run: ({ path }, _, { args }) =>
      args.map(pythonStr).reduce((joined, part) => {
        if (part.startsWith("/") || joined === "") return part;
        return joined.endsWith("/") ? joined + part : `${joined}/${part}`;
      }, path),
  }),
};
