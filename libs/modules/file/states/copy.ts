import { basename, dirname, join, relative } from "node:path";
import {
  defineState,
  ExecutionError,
  flag,
  NotThereError,
  optional,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import {
  copyHostFile,
  copyTree,
  destinationOf,
  entryAt,
  expandHome,
  isDirectory,
  locationOf,
  makeDirectories,
  modeUnder,
  moveEntry,
  ownerOf,
  ownerParams,
  type Permissions,
  permissionChanges,
  realPath,
  refuseNesting,
  replaceEntry,
  requireAbsolute,
  resolveFullOwner,
  searchable,
  statOf,
  treeAt,
  withoutFinalSlash,
} from "../../../host/files/index.ts";
import { substance } from "../../../host/sources/index.ts";
import { fileMode } from "../../../host/system/index.ts";

const params = {
  name: text,
  source: text,
  force: withDefault(flag, false),
  makedirs: withDefault(flag, false),
};

export const copy = defineState({
  doc: "Copies a file or a folder that is on the minion.",
  aliases: { owner: "user" },
  params: {
    ...params,
    preserve: withDefault(flag, false),
    ...ownerParams,
    mode: optional(fileMode),
    dir_mode: optional(fileMode),
    subdir: withDefault(flag, false),
  },
  async apply(args, context) {
    const name = withoutFinalSlash(requireAbsolute(args.name));
    const source = expandHome(args.source);
    const original = statOf(source);
    if (!original) throw new NotThereError(`Source file "${source}" is not present`, source);
    const owner = args.preserve ? ownerOf(original) : await resolveFullOwner(args, context);
    const [uid, gid] = [owner.user?.id, owner.group?.id];
    const mode = (args.preserve ? undefined : args.mode) ?? modeUnder(original, uid, gid);
    const wanted = { ...owner, mode };
    const path = args.subdir && isDirectory(name) ? join(name, basename(source)) : name;
    const present = entryAt(path);
    if (present && !args.force) return unchanged(spared(path));
    const from = realPath(source);
    if (!original.isFile() && !original.isDirectory())
      throw new ExecutionError(`${source} is not a file or a directory, so it can't be copied`);
    for (const way of [source, from]) refuseNesting(way, path);
    if (present && permissionChanges(present, wanted).size === 0 && sameTree(from, path)) {
      return unchanged(`The target file "${path}" is already a copy of "${source}"`);
    }
    if (context.test) return { result: null, comment: `File "${source}" is set to be copied to "${path}"` };

    prepareParent(path, args.makedirs, { ...owner, mode: args.dir_mode ?? searchable(wanted.mode) });
    const copyFile = (to: string) => copyHostFile(from, to, { uid, gid, mode });
    if (original.isDirectory()) await copyTree(from, path, owner, wanted);
    else if (present?.isFile()) await copyFile(path);
    else await replaceEntry(path, copyFile);
    // Salt reports what differs from a plain copy.
    const plain = { uid: process.geteuid?.() ?? 0, gid: process.getegid?.() ?? 0, mode: original.mode };
    const adjusted = args.preserve ? [] : permissionChanges(plain, wanted);
    return changed(context, `Copied "${source}" to "${name}"`, new Map([[path, source], ...adjusted]));
  },
});

export const rename = defineState({
  doc: "Moves a file or a folder, if it is still at its source.",
  params,
  async apply(args, context) {
    const path = withoutFinalSlash(requireAbsolute(args.name));
    const source = withoutFinalSlash(expandHome(args.source));
    const isLinkBack =
      entryAt(source)?.isSymbolicLink() && entryAt(path) && destinationOf(source) === locationOf(path);
    if (!entryAt(source) || isLinkBack)
      return unchanged(`Source file "${source}" has already been moved out of place`);
    if (entryAt(path) && !args.force) return unchanged(spared(path));
    refuseNesting(source, path);
    if (context.test) return { result: null, comment: `File "${source}" is set to be moved to "${path}"` };
    prepareParent(path, args.makedirs);
    await moveEntry(source, path);
    return changed(context, `Moved "${source}" to "${path}"`, new Map([[path, source]]));
  },
});

function spared(path: string): string {
  return `The target file "${path}" exists and will not be overwritten`;
}

function prepareParent(path: string, makedirs: boolean, wanted?: Permissions): void {
  const parent = dirname(path);
  if (!makedirs && !isDirectory(parent))
    throw new ExecutionError(`The target directory ${parent} is not present`);
  makeDirectories(parent, wanted);
}

function sameTree(left: string, right: string): boolean {
  const describe = (root: string) =>
    JSON.stringify(
      // A copy may have lost its set-id bits, and its top has a mode of its own.
      treeAt(root).map(({ path, stats }) => [
        relative(root, path),
        path !== root && stats.mode & ~0o6000,
        substance(path, stats),
      ]),
    );
  return describe(left) === describe(right);
}
