import { dirname, join, posix } from "node:path";
import type { StateContext } from "../../../execution/index.ts";
import {
  type ArgumentsOf,
  ExecutionError,
  flag,
  integer,
  listOf,
  optional,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { parseLocation } from "../../../host/sources/index.ts";
import { matching, pathPatterns } from "./path-patterns.ts";

export const treeParams = {
  source: listOf(text),
  include_empty: withDefault(flag, false),
  include_pat: pathPatterns,
  exclude_pat: pathPatterns,
  maxdepth: optional(integer),
  keep_symlinks: withDefault(flag, false),
};

interface ServedTree {
  /** Destination to `salt://` URL. */
  readonly files: Map<string, string>;
  /** Destination to target, with `keep_symlinks`. */
  readonly links: Map<string, string>;
  /** Destinations, parents first. */
  readonly directories: string[];
}

/** What `file.recurse` is to put under `root`, from the first of its sources that exists. */
export async function servedTree(
  root: string,
  args: ArgumentsOf<typeof treeParams>,
  context: StateContext,
): Promise<ServedTree> {
  for (const source of args.source) {
    const location = source.startsWith("salt://") ? parseLocation(source, context.saltenv) : undefined;
    if (location?.kind !== "served") throw new ExecutionError("Invalid source (must be a salt:// URI)");
    const { saltenv, path } = location;
    const listing = await context.files.list(saltenv, path);
    if (listing.files.length + listing.directories.length === 0 && !listing.links) {
      const siblings = await context.files.list(saltenv, posix.dirname(path).replace(/^\.$/, ""));
      if (!siblings.directories.includes(path)) continue;
    }
    const relative = (full: string) => posix.relative(`/${path}`, `/${full}`);
    const targets = new Map(
      args.keep_symlinks ? listing.links?.map(([link, target]) => [relative(link), target]) : [],
    );
    const isThroughLink = (name: string): boolean =>
      name !== "." && (targets.has(name) || isThroughLink(dirname(name)));
    const chosen = (served: string[]) =>
      choose(
        served.map(relative).filter((name) => !isThroughLink(name)),
        args,
      );
    const outermost = [...targets.keys()].filter((name) => !isThroughLink(dirname(name)));
    const links = new Map(choose(outermost, args).map((name) => [join(root, name), targets.get(name) ?? ""]));
    const names = chosen(listing.files);
    context.files.expect?.(
      saltenv,
      names.map((name) => posix.join(path, name)),
    );
    const files = new Map(
      names.map((name) => [join(root, name), `salt://${posix.join(path, name)}?saltenv=${saltenv}`]),
    );
    const directories = new Set(
      args.include_empty ? chosen(listing.directories).map((name) => join(root, name)) : [],
    );
    for (const destination of [...files.keys(), ...links.keys()]) directories.add(dirname(destination));
    return { files, links, directories: [...directories].sort() };
  }
  throw new ExecutionError("Recurse failed: none of the specified sources were found");
}

function choose(names: string[], args: ArgumentsOf<typeof treeParams>): string[] {
  const included = args.include_pat?.length ? matching(names, args.include_pat) : undefined;
  const excluded = matching(names, args.exclude_pat);
  return names.filter((name) => {
    const steps = name.split("/");
    if (name === "" || steps[0] === ".." || steps.length > (args.maxdepth ?? steps.length) + 1) return false;
    return (included?.has(name) ?? true) && !excluded.has(name);
  });
}
