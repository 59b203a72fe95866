import { createReadStream, lstatSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { defineState, ExecutionError, flag, optional, text, withDefault } from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import {
  copyTree,
  entryAt,
  expandHome,
  isDirectory,
  makeDirectories,
  moveEntry,
  ownerOf,
  ownerParams,
  type Permissions,
  permissionChanges,
  refuseNesting,
  replaceEntry,
  requireAbsolute,
  resolveFullOwner,
  searchable,
  setPermissions,
  statOf,
  walk,
  withoutFinalSlash,
} from "../../../host/files/index.ts";
import { digestOfFile } from "../../../host/sources/index.ts";
import { fileMode, writeFileAtomic } from "../../../host/system/index.ts";

const params = {
  name: text,
  source: text,
  force: withDefault(flag, false),
  makedirs: withDefault(flag, false),
};

export const copy = defineState({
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
    if (!original) throw new ExecutionError(`Source file "${source}" is not present`);
    const owner = args.preserve ? ownerOf(original) : await resolveFullOwner(args, context);
    const wanted = { ...owner, mode: (args.preserve ? undefined : args.mode) ?? original.mode & 0o7777 };
    const path = args.subdir && isDirectory(name) ? join(name, basename(source)) : name;
    const present = entryAt(path);
    if (present && !args.force) return unchanged(spared(path));
    const from = realpathSync(source);
    refuseNesting(from, path);
    if (present && permissionChanges(present, wanted).size === 0 && sameTree(from, path)) {
      return unchanged(`The target file "${path}" is already a copy of "${source}"`);
    }
    if (context.test) return { result: null, comment: `File "${source}" is set to be copied to "${path}"` };

    prepareParent(path, args.makedirs, { ...owner, mode: args.dir_mode ?? searchable(wanted.mode) });
    await replaceEntry(path, async (temporary) => {
      if (original.isFile()) await writeFileAtomic(temporary, createReadStream(from), { mode: 0o600 });
      else await copyTree(from, temporary, () => owner);
      setPermissions(temporary, lstatSync(temporary), wanted);
    });
    // Salt reports what differs from a plain copy.
    const plain = { uid: process.geteuid?.() ?? 0, gid: process.getegid?.() ?? 0, mode: original.mode };
    const adjusted = args.preserve ? [] : permissionChanges(plain, wanted);
    return changed(context, `Copied "${source}" to "${name}"`, new Map([[path, source], ...adjusted]));
  },
});

export const rename = defineState({
  params,
  async apply(args, context) {
    const path = withoutFinalSlash(requireAbsolute(args.name));
    const source = withoutFinalSlash(expandHome(args.source));
    if (!entryAt(source)) return unchanged(`Source file "${source}" has already been moved out of place`);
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
  const describe = (root: string) => {
    const stats = lstatSync(root);
    const below = stats.isDirectory() ? [...walk(root)] : [];
    const entries = below.map((entry) => [
      relative(root, entry.path),
      entry.stats.mode,
      substance(entry.path, entry.stats),
    ]);
    return JSON.stringify([substance(root, stats), entries]);
  };
  return describe(left) === describe(right);
}

function substance(path: string, stats: Stats): string {
  if (stats.isSymbolicLink()) return `link ${readlinkSync(path)}`;
  return stats.isFile() ? digestOfFile(path).hex : `directory: ${stats.isDirectory()}`;
}
