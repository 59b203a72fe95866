import { normalize } from "node:path";
import {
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
  makeDirectories,
  minionBackup,
  ownerParams,
  removePath,
  requireAbsolute,
  resolveOwner,
  statOf,
  withoutFinalSlash,
} from "../../../host/files/index.ts";
import { fileMode, formatMode } from "../../../host/system/index.ts";
import { type Dict, dict } from "../../../python/index.ts";
import { findStrays, outermost } from "./clean.ts";
import { directory } from "./directory.ts";
import { managed, modeOrKeep } from "./managed.ts";
import { servedTree, treeParams } from "./served-tree.ts";
import { templateParams } from "./templates.ts";

export const recurse = defineState({
  params: {
    name: text,
    ...treeParams,
    clean: withDefault(flag, false),
    ...ownerParams,
    dir_mode: optional(fileMode),
    file_mode: optional(modeOrKeep),
    ...templateParams,
    replace: withDefault(flag, true),
    backup: minionBackup,
    show_changes: withDefault(flag, true),
    follow_symlinks: withDefault(flag, true),
    // As in Salt, missing parents are made whatever this says.
    makedirs: withDefault(flag, true),
  },
  async apply(args, context) {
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
    const forFiles = {
      ...shared,
      mode: typeof args.file_mode === "number" ? formatMode(args.file_mode) : args.file_mode,
      template: args.template ? "jinja" : undefined,
      context: args.context,
      defaults: args.defaults,
      replace: args.replace,
      backup: args.backup && "minion",
      show_changes: args.show_changes,
      follow_symlinks: args.follow_symlinks,
    };
    const parts = new Map<string, StateResult>();
    const manage = async (name: string, inTheWay: boolean, step: () => Promise<StateResult>) => {
      parts.set(name, await attempt(() => (args.clean && inTheWay ? displace(name, step, context) : step())));
    };
    for (const name of tree.directories) {
      const inTheWay = !isDirectory(name) && entryAt(name) !== undefined;
      await manage(name, inTheWay, () => directory.apply(dict({ ...shared, name }), context));
    }
    for (const [name, source] of tree.files) {
      const inTheWay = args.replace && isDirectory(name);
      await manage(name, inTheWay, () => managed.apply(dict({ ...forFiles, name, source }), context));
    }
    if (isNew && parts.size === 0) {
      parts.set(root, {
        result: context.test ? null : true,
        comment: "",
        changes: dict({ directory: "new" }),
      });
    }

    const spared = { paths: [...parts.keys()], patterns: args.exclude_pat };
    const strays = args.clean ? await findStrays(root, spared, context) : [];
    if (!context.test) for (const stray of outermost(strays)) removePath(stray);
    return summarise(root, parts, strays, context);
  },
});

/** Removes a file where a directory belongs, or the reverse, and then takes the step. */
async function displace(
  path: string,
  step: () => Promise<StateResult>,
  context: StateContext,
): Promise<StateResult> {
  const comment = isDirectory(path)
    ? `Replacing directory ${path} with a file`
    : `Replacing ${path} with a directory`;
  if (context.test) return { result: null, comment };
  removePath(path);
  return step();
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
