import { createReadStream } from "node:fs";
import {
  chmod,
  chown,
  cp,
  link,
  mkdir,
  readdir,
  readlink,
  realpath,
  rename,
  rm,
  rmdir,
  stat,
  symlink,
} from "node:fs/promises";
import { basename, dirname, join, normalize, resolve } from "node:path";
import {
  type ArgumentsOf,
  action,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  flag,
  integer,
  optional,
  withDefault,
} from "../../../execution/index.ts";
import {
  absolutePath,
  anyPath,
  assertRegularFile,
  isInside,
  probe,
  probeEntry,
  withoutFinalSlash,
} from "../../../host/files/index.ts";
import { errorCode, fileMode, temporaryBeside, writeFileAtomic } from "../../../host/system/index.ts";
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
    await mkdir(folder, { mode, recursive: true });
    await chown(folder, ...owner);
    if (mode !== undefined) await chmod(folder, mode);
  }
}

async function removeTree(path: string): Promise<void> {
  if ((await probeEntry(path))?.isDirectory() && (await realpath(path)) === "/") {
    throw new ExecutionError("Refusing to remove the root folder.");
  }
  await rm(path, { recursive: true, force: true });
}

async function copy(src: string, dst: string, recurse: boolean, removeExisting: boolean): Promise<void> {
  const source = await probe(src);
  if (!source) throw new ExecutionError(`No such file or directory '${src}'`);
  const ontoFolder = (await probe(dst))?.isDirectory();
  if ((source.isDirectory() || ontoFolder) && !recurse) {
    throw new ExecutionError("Cannot copy overwriting a directory without recurse flag set to true!");
  }
  const owner = process.getuid?.() === 0 ? { uid: source.uid, gid: source.gid } : undefined;
  const mode = source.mode & 0o7777;
  if (!source.isDirectory()) {
    const target = ontoFolder ? join(dst, basename(src)) : dst;
    return writeFileAtomic(target, createReadStream(await assertRegularFile(src)), { ...owner, mode });
  }
  const [from, to] = [await realpath(src), ontoFolder ? await realpath(dst) : resolve(dst)];
  if (to === from || isInside(to, from) || (removeExisting && isInside(from, to))) {
    throw new ExecutionError(`Could not copy '${src}' to '${dst}': one lies inside the other.`);
  }
  if (removeExisting) await removeTree(to);
  await cp(from, to, { recursive: true, verbatimSymlinks: true });
  if (owner) await chown(to, owner.uid, owner.gid);
  await chmod(to, mode);
}

async function move(src: string, dst: string, context: ExecutionContext): Promise<void> {
  const intoFolder = (await probe(dst))?.isDirectory();
  const target = intoFolder ? join(dst, basename(src)) : dst;
  if (intoFolder && (await probeEntry(target)))
    throw new Error(`Destination path '${target}' already exists`);
  try {
    await rename(src, target);
  } catch (error) {
    if (errorCode(error) !== "EXDEV") throw error;
    // Between file systems, mv keeps owners, times and links.
    const { retcode, stderr } = await context.run({ argv: ["mv", "-f", "--", src, target] });
    if (retcode !== 0) throw new Error(stderr.trim());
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
  const temporary = temporaryBeside(path);
  await symlink(src, temporary);
  await rename(temporary, path).finally(() => rm(temporary, { force: true }));
}

/** Deepest first. */
async function foldersUnder(path: string): Promise<string[]> {
  const found: string[] = [];
  for (const entry of await readdir(path, { withFileTypes: true })) {
    if (entry.isDirectory()) found.push(...(await foldersUnder(join(path, entry.name))));
  }
  return [...found, path];
}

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
      for (const folder of recurse ? await foldersUnder(path) : [path]) {
        if (older_than && (await stat(folder)).mtimeMs >= Date.now() - older_than * DAY_MS) continue;
        await rmdir(folder).then(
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
    { src: absolutePath, dst: absolutePath, recurse: off, remove_existing: off },
    ({ src, dst, recurse, remove_existing }) =>
      explaining(`Could not copy '${src}' to '${dst}'`, copy(src, dst, recurse, remove_existing)),
  ),
  rename: action(
    "Renames a file or folder within one file system.",
    { src: absolutePath, dst: absolutePath },
    ({ src, dst }) => explaining(`Could not rename '${src}' to '${dst}'`, rename(src, dst)),
  ),
  move: action(
    "Moves a file or folder, between file systems too unless disallow_copy_and_unlink=True.",
    { src: absolutePath, dst: absolutePath, disallow_copy_and_unlink: off },
    async ({ src, dst, disallow_copy_and_unlink }, context) => {
      if (disallow_copy_and_unlink)
        return explaining(`Could not rename '${src}' to '${dst}'`, rename(src, dst));
      await explaining(`Unable to move '${src}' to '${dst}'`, move(src, dst, context));
      return dict({ result: true, comment: `'${src}' moved to '${dst}'` });
    },
  ),
  link: action("Makes path a hard link to src.", { src: absolutePath, path: absolutePath }, ({ src, path }) =>
    explaining(`Could not create '${path}'`, link(src, path)),
  ),
  symlink: action(
    "Makes path a symbolic link to src. With force=True or atomic=True, it replaces a file or link in one step.",
    { src: anyPath, path: absolutePath, force: off, atomic: off },
    async ({ src, path, force, atomic }) => {
      const existing = await probeEntry(path);
      if (existing?.isSymbolicLink() && normalize(`${await readlink(path)}/`) === normalize(`${src}/`))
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
