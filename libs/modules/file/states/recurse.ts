import { dirname, normalize } from "node:path";
import {
  anyValue,
  defineState,
  ExecutionError,
  flag,
  optional,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { attempt, unchanged } from "../../../execution/state-outcome.ts";
import {
  entryAt,
  isDirectory,
  isInside,
  keepMinionBackup,
  makeDirectories,
  minionBackup,
  ownerParams,
  removePath,
  requireAbsolute,
  resolveOwner,
  statOf,
  treeAt,
  withoutFinalSlash,
} from "../../../host/files/index.ts";
import { resolveSource } from "../../../host/sources/index.ts";
import { fileMode, formatMode, temporaryBeside } from "../../../host/system/index.ts";
import { type Dict, dict, type Value } from "../../../python/index.ts";
import { findStrays, outermost } from "./clean.ts";
import { directory } from "./directory.ts";
import { managed, modeOrKeep } from "./managed.ts";
import { servedTree, treeParams } from "./served-tree.ts";
import { symlink } from "./symlink.ts";
import { templateParams } from "./templates.ts";

/** Arguments of `file.managed` that each file gets as they are. */
const FORWARDED = [
  "keep_source",
  "skip_verify",
  "verify_ssl",
  "use_etag",
  "source_hash",
  "source_hash_name",
  "create",
  "encoding",
  "encoding_errors",
];

export const recurse = defineState({
  doc: "Keeps a copy of a salt:// folder.",
  aliases: { owner: "user" },
  lacks: { ...managed.lacks, mode: null },
  templateVariables: true,
  params: {
    name: text,
    ...treeParams,
    clean: withDefault(flag, false),
    ...ownerParams,
    dir_mode: optional(fileMode),
    file_mode: optional(modeOrKeep),
    // A link has no mode on Linux. As in Salt, this is for the folders that are made for one.
    sym_mode: optional(fileMode),
    ...templateParams,
    force_symlinks: withDefault(flag, false),
    replace: withDefault(flag, true),
    backup: minionBackup,
    show_changes: withDefault(flag, true),
    follow_symlinks: withDefault(flag, true),
    // As in Salt, missing parents are made whatever this says.
    makedirs: withDefault(flag, true),
    ...Object.fromEntries(FORWARDED.map((key) => [key, optional(anyValue)])),
  },
  async apply(args, context, { kwargs: extras }) {
    const root = withoutFinalSlash(normalize(requireAbsolute(args.name)));
    const owner = await resolveOwner(args, context);
    const tree = await servedTree(root, args, context);
    const isNew = !isDirectory(root);
    if (isNew && statOf(root)) throw new ExecutionError(`The path ${root} exists and is not a directory`);
    if (!context.test) makeDirectories(root, { ...owner, mode: args.dir_mode });

    const shared = {
      user: args.user,
      group: args.group,
      makedirs: true,
      dir_mode: args.dir_mode === undefined ? undefined : formatMode(args.dir_mode),
    };
    const given: Record<string, unknown> = args;
    const forFiles = {
      ...Object.fromEntries(FORWARDED.map((key) => [key, given[key] as Value | undefined])),
      ...shared,
      mode: typeof args.file_mode === "number" ? formatMode(args.file_mode) : args.file_mode,
      template: args.template ? "jinja" : undefined,
      context: args.context,
      defaults: new Map([...extras, ...(args.defaults ?? [])]),
      replace: args.replace,
      backup: args.backup && "minion",
      show_changes: args.show_changes,
      follow_symlinks: args.follow_symlinks,
    };
    const parts = new Map<string, StateResult>();
    const findUnwanted = (paths: string[]) =>
      findStrays(root, { paths, patterns: args.exclude_pat }, context);
    const discard = async (path: string) => {
      for (const file of treeAt(path))
        if (file.stats.isFile()) await keepMinionBackup(file.path, args.backup, context);
      removePath(path);
    };
    /** Removes a file where a directory belongs, or the reverse, unless `clean` would spare it. */
    const displace = async (path: string, step: () => Promise<StateResult>): Promise<StateResult> => {
      const comment = isDirectory(path)
        ? `Replacing directory ${path} with a file`
        : `Replacing ${path} with a directory`;
      if (!(await findUnwanted([])).includes(path))
        return { result: false, comment: `${comment} would remove what 'clean' must spare` };
      if (context.test) return { result: null, comment };
      await discard(path);
      return step();
    };
    for (const name of withExistingParents(tree.directories, root)) {
      const inTheWay = args.clean && !isDirectory(name) && entryAt(name) !== undefined;
      const step = () => directory.apply(dict({ ...shared, name }), context);
      parts.set(name, await attempt(() => (inTheWay ? displace(name, step) : step())));
    }
    for (const [name, source] of tree.files) {
      const step = () => managed.apply(dict({ ...forFiles, name, source }), context);
      const inTheWay = args.clean && args.replace && isDirectory(name);
      const replace = async () => {
        // A rehearsal shows that the source can be had and rendered, while the directory is still there.
        await managed.apply(dict({ ...forFiles, name: temporaryBeside(name), source }), {
          ...context,
          test: true,
        });
        return displace(name, step);
      };
      parts.set(name, await attempt(inTheWay ? replace : step));
    }
    for (const [name, target] of tree.links) {
      const link = dict({
        name,
        target,
        user: args.user,
        group: args.group,
        makedirs: true,
        mode: args.sym_mode === undefined ? undefined : formatMode(args.sym_mode),
        force: args.force_symlinks,
      });
      parts.set(name, await attempt(() => symlink.apply(link, context)));
    }
    if (isNew && parts.size === 0) {
      parts.set(root, {
        result: context.test ? null : true,
        comment: "",
        changes: dict({ directory: "new" }),
      });
    }

    // After a failure, what looks stray may be the only copy of what the source should have brought.
    const mayClean = args.clean && [...parts.values()].every(({ result }) => result !== false);
    let strays = mayClean ? await findUnwanted([...parts.keys()]) : [];
    if (strays.length > 0)
      strays = await findUnwanted([...parts.keys(), ...(await localSources(tree.files.values(), context))]);
    if (!context.test) for (const stray of outermost(strays)) await discard(stray);
    return summarise(root, parts, strays, context);
  },
});

/** A directory that holds only directories needs its owner and mode too. A missing one gets them as it is made. */
function withExistingParents(directories: string[], root: string): string[] {
  const all = new Set(directories);
  for (let path of directories) {
    while (isInside(path, root) && path !== root) {
      path = dirname(path);
      if (entryAt(path)) all.add(path);
    }
  }
  return [...all].sort();
}

/** Where the sources lie on this host, which may be inside the directory to clean. */
async function localSources(urls: Iterable<string>, context: StateContext): Promise<string[]> {
  const paths: string[] = [];
  for (const source of urls)
    paths.push(await (await resolveSource({ name: source, source: [{ source }] }, context)).fetch());
  return paths;
}

function summarise(
  root: string,
  parts: Map<string, StateResult>,
  strays: string[],
  context: StateContext,
): StateResult {
  const changes: Dict = new Map();
  for (const [path, part] of parts) if (part.changes?.size) changes.set(path, part.changes);
  const notable = [...parts].filter(([, part]) => part.result !== true);
  if (strays.length > 0 && context.test)
    notable.push(["removed", { result: null, comment: strays.join("\n") }]);
  else if (strays.length > 0) changes.set("removed", outermost(strays));
  if (notable.length === 0) {
    if (changes.size === 0) return unchanged(`The directory ${root} is in the correct state`);
    return { result: true, comment: `Recursively updated ${root}`, changes };
  }
  const comment = notable.map(([path, part]) => `#### ${path} ####\n${part.comment}`).join("\n\n");
  return {
    result: notable.some(([, part]) => part.result === false) ? false : null,
    comment: comment.trim(),
    changes,
  };
}
