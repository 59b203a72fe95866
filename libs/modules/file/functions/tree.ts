import type { Stats } from "node:fs";
import { chmod, chown, link, mkdir, rename, rm, rmdir, stat, symlink } from "node:fs/promises";
import { basename, dirname, join, normalize, resolve } from "node:path";
import {
  type ArgumentsOf,
  action,
  ExecutionError,
  type ExecutionModule,
  flag,
  INVALID,
  integer,
  optional,
  parameter,
  withDefault,
} from "../../../execution/index.ts";
import {
  absolutePath,
  anyPath,
  assertRegularFile,
  copyHostFile,
  copyTree,
  destinationOf,
  entryAt,
  leadsThrough,
  linkTarget,
  locationOf,
  makeDirectories,
  modeUnder,
  moveEntry,
  namesIn,
  ownerOf,
  probe,
  probeEntry,
  realPath,
  refuseLinkToItself,
  refuseNesting,
  setPermissions,
  withoutFinalSlash,
} from "../../../host/files/index.ts";
import { errorCode, fileMode, onDisk, temporaryBeside } from "../../../host/system/index.ts";
import { dict } from "../../../python/index.ts";
import { account, ownerIds } from "./ownership.ts";

const DAY_MS = 86_400_000;
const off = withDefault(flag, false);
const folderParams = { user: optional(account), group: optional(account), mode: optional(fileMode) };

/** Only the folders that it makes get the owner and mode. */
async function makeFolders(
  path: string,
  { user, group, mode }: ArgumentsOf<typeof folderParams>,
): Promise<void> {
  const owner = await ownerIds(user, group);
  const missing: string[] = [];
  for (let folder = resolve(path); !(await probe(folder))?.isDirectory(); folder = dirname(folder))
    missing.unshift(folder);
  for (const folder of missing) {
    // Recursive, so that losing a race with another job is no error.
    await mkdir(onDisk(folder), { mode, recursive: true });
    await chown(onDisk(folder), ...owner);
    if (mode !== undefined) await chmod(onDisk(folder), mode);
  }
}

async function removeTree(path: string): Promise<void> {
  if ((await probeEntry(path))?.isDirectory() && realPath(path) === "/") {
    throw new ExecutionError("Refusing to remove the root folder.");
  }
  await rm(onDisk(path), { recursive: true, force: true });
}

async function copy(src: string, dst: string, recurse: boolean, removeExisting: boolean): Promise<void> {
  const source = await probe(src);
  if (!source) throw new ExecutionError(`No such file or directory '${src}'`);
  const ontoFolder = (await probe(dst))?.isDirectory();
  if ((source.isDirectory() || ontoFolder) && !recurse) {
    throw new ExecutionError("Cannot copy overwriting a directory without recurse flag set to true!");
  }
  if (!source.isDirectory())
    return copyFile(
      await assertRegularFile(src),
      ontoFolder ? join(dst, basename(src)) : dst,
      source,
      source,
    );
  const [from, to] = [realPath(src), destinationOf(dst)];
  if (leadsThrough(to, from) || (removeExisting && leadsThrough(src, to))) {
    throw new ExecutionError(`Could not copy '${src}' to '${dst}': one lies inside the other.`);
  }
  const top = { ...(isRoot() ? ownerOf(source) : {}), mode: source.mode & 0o7777 };
  makeDirectories(dirname(to));
  if (removeExisting || !entryAt(to)) return copyTree(from, to, ownerOf(ownIds()), top);
  await mergeCopy(from, to);
  setPermissions(to, await stat(onDisk(to)), top);
}

const ownIds = () => ({ uid: process.geteuid?.() ?? 0, gid: process.getegid?.() ?? 0 });
const isRoot = () => ownIds().uid === 0;

/** Only root can give the copy to `owner`. */
function copyFile(
  from: string,
  to: string,
  source: Stats,
  owner: { uid: number; gid: number },
): Promise<void> {
  const { uid, gid } = ownIds();
  if (!isRoot()) return copyHostFile(from, to, { mode: modeUnder(source, uid, gid) });
  return copyHostFile(from, to, {
    uid: owner.uid,
    gid: owner.gid,
    mode: modeUnder(source, owner.uid, owner.gid),
  });
}

async function mergeCopy(from: string, to: string): Promise<void> {
  const [source, present] = [entryAt(from), entryAt(to)];
  if (source?.isFile() && present?.isFile()) return copyFile(from, to, source, present);
  if (!present?.isDirectory() && !(present && source?.isDirectory()))
    return copyTree(from, to, ownerOf(ownIds()));
  if (!source?.isDirectory() || !present.isDirectory())
    throw new Error(`only one of '${from}' and '${to}' is a folder`);
  for (const name of namesIn(from)) await mergeCopy(join(from, name), join(to, name));
}

/** Moving a link onto what it points at would leave only the link. */
async function renameEntry(src: string, dst: string): Promise<void> {
  if (entryAt(src)?.isSymbolicLink() && locationOf(src) !== locationOf(dst)) refuseNesting(src, dst);
  await rename(onDisk(src), onDisk(dst));
}

async function move(src: string, dst: string): Promise<void> {
  const intoFolder = (await probe(dst))?.isDirectory();
  const target = intoFolder ? join(dst, basename(src)) : dst;
  if (intoFolder && (await probeEntry(target)))
    throw new Error(`Destination path '${target}' already exists`);
  try {
    await renameEntry(src, target);
  } catch (error) {
    if (errorCode(error) !== "EXDEV") throw error;
    if (entryAt(src)?.isDirectory() && entryAt(target)) throw new Error(`'${target}' is not a folder`);
    refuseNesting(src, target);
    await moveEntry(withoutFinalSlash(src), target);
  }
}

/** Says what was being done when a system call failed. */
async function explaining(attempt: string, operation: Promise<void>): Promise<true> {
  try {
    await operation;
    return true;
  } catch (cause) {
    if (cause instanceof ExecutionError || !(cause instanceof Error)) throw cause;
    throw new ExecutionError(`${attempt}: ${cause.message}`, { cause });
  }
}

async function replaceWithLink(src: string, path: string): Promise<void> {
  refuseLinkToItself(path, src);
  const temporary = onDisk(temporaryBeside(path));
  await symlink(onDisk(src), temporary);
  await rename(temporary, onDisk(path)).finally(() => rm(temporary, { force: true }));
}

/** Deepest first. */
function foldersUnder(path: string): string[] {
  const inner = namesIn(path)
    .map((name) => join(path, name))
    .filter((entry) => entryAt(entry)?.isDirectory());
  return [...inner.flatMap(foldersUnder), path];
}

/** As a state's `check_cmd`, to keep a backup, `file.copy` gets the new file's path in the place of `recurse`. */
const offOrCandidate = withDefault(
  parameter(flag.expects, (value) => absolutePath.convert(value) !== INVALID || flag.convert(value)),
  false,
);

export const treeFunctions: ExecutionModule = {
  mkdir: action(
    "Makes a folder and its parents.",
    { dir_path: absolutePath, ...folderParams },
    async (named) => {
      await makeFolders(named.dir_path, named);
      return true;
    },
  ),
  makedirs: action(
    "Makes the folders that lead to a file. End the path with a slash to make its last part too.",
    { path: absolutePath, ...folderParams },
    async (named) => {
      const folder = resolve(named.path.endsWith("/") ? named.path : dirname(named.path));
      const found = await probe(folder);
      if (found?.isDirectory()) return `Directory '${folder}' already exists`;
      if (found) return `The path '${folder}' already exists and is not a directory`;
      await makeFolders(folder, named);
      return null;
    },
  ),
  remove: action(
    "Removes a file, a link, or a folder with all in it. Returns False when there was nothing.",
    { path: absolutePath },
    async ({ path }) => {
      const bare = withoutFinalSlash(path);
      return (await probeEntry(bare)) ? explaining(`Could not remove '${path}'`, removeTree(bare)) : false;
    },
  ),
  rmdir: action(
    "Removes an empty folder; with recurse=True, the empty ones under it too. older_than is in days.",
    { path: absolutePath, recurse: off, verbose: off, older_than: optional(integer) },
    async ({ path, recurse, verbose, older_than }) => {
      if (!(await probe(path))?.isDirectory())
        throw new ExecutionError(`A valid directory was not specified: ${path}`);
      const deleted: string[] = [];
      const errors: string[][] = [];
      for (const folder of recurse ? foldersUnder(path) : [path]) {
        if (older_than && (await stat(onDisk(folder))).mtimeMs >= Date.now() - older_than * DAY_MS) continue;
        await rmdir(onDisk(folder)).then(
          () => deleted.push(folder),
          (error: Error) => errors.push([folder, error.message]),
        );
      }
      const result = errors.length === 0 && (recurse || deleted.length > 0);
      return verbose ? dict({ deleted, errors, result }) : result;
    },
  ),
  copy: action(
    "Copies a file with its mode and owner. A folder takes recurse=True, and is merged into dst unless remove_existing=True.",
    { src: absolutePath, dst: absolutePath, recurse: offOrCandidate, remove_existing: off },
    ({ src, dst, recurse, remove_existing }) =>
      explaining(`Could not copy '${src}' to '${dst}'`, copy(src, dst, recurse, remove_existing)),
  ),
  rename: action(
    "Renames a file or folder within one file system.",
    { src: absolutePath, dst: absolutePath },
    ({ src, dst }) => explaining(`Could not rename '${src}' to '${dst}'`, renameEntry(src, dst)),
  ),
  move: action(
    "Moves a file or folder, between file systems too unless disallow_copy_and_unlink=True.",
    { src: absolutePath, dst: absolutePath, disallow_copy_and_unlink: off },
    async ({ src, dst, disallow_copy_and_unlink }) => {
      if (disallow_copy_and_unlink)
        return explaining(`Could not rename '${src}' to '${dst}'`, renameEntry(src, dst));
      await explaining(`Unable to move '${src}' to '${dst}'`, move(src, dst));
      return dict({ result: true, comment: `'${src}' moved to '${dst}'` });
    },
  ),
  link: action("Makes path a hard link to src.", { src: absolutePath, path: absolutePath }, ({ src, path }) =>
    explaining(`Could not create '${path}'`, link(onDisk(src), onDisk(path))),
  ),
  symlink: action(
    "Makes path a symbolic link to src. With force=True or atomic=True, it replaces a file or link in one step.",
    { src: anyPath, path: absolutePath, force: off, atomic: off },
    async ({ src, path, force, atomic }) => {
      const existing = await probeEntry(path);
      if (existing?.isSymbolicLink() && normalize(`${linkTarget(path)}/`) === normalize(`${src}/`))
        return true;
      if (existing && !force && !atomic) {
        throw new ExecutionError(
          `${existing.isSymbolicLink() ? "Found existing symlink" : "Existing path is not a symlink"}: ${path}`,
        );
      }
      return explaining(`Could not create '${path}'`, replaceWithLink(src, path));
    },
  ),
};
