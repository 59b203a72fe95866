import { constants } from "node:fs";
import { type FileHandle, lstat, mkdir, open } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { ExecutionError } from "../../execution/index.ts";
import { writeHostFile } from "../../host/files/index.ts";
import { toText, type User, unlessMissing } from "../../host/system/index.ts";

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants;
const MAX_BYTES = 16 * 1024 * 1024;

/** Expands the tokens of sshd's `AuthorizedKeysFile`. */
export function keyFilePath(config: string, user: User): string {
  const tokens: Record<string, string> = { "%": "%", h: user.home, u: user.name, U: String(user.uid) };
  const expanded = config.replace(/%(.?)/gs, (token, letter: string) => {
    const value = tokens[letter];
    if (value === undefined)
      throw new ExecutionError(`'config' holds ${token}; only %h, %u, %U and %% are known.`);
    return value;
  });
  return resolve("/", user.home, expanded);
}

/** A name inside an open folder. Unlike a path, it can't be redirected by renaming a folder above it. */
function inside(folder: FileHandle, name: string): string {
  return `/proc/self/fd/${folder.fd}/${name}`;
}

function isOurs({ uid }: { uid: number }): boolean {
  return uid === 0 || uid === process.geteuid?.();
}

function linkRefusal(path: string): ExecutionError {
  return new ExecutionError(
    `${path} is a link that a user may have planted, so it is not followed. Remove it, or give its target as 'config'.`,
  );
}

/** Walks down from the root, through no symbolic link but root's own. Makes folders only for `creator`. */
async function openFolder(path: string, creator?: User): Promise<FileHandle | undefined> {
  if (path === "/") return open("/", O_RDONLY | O_DIRECTORY);
  const parent = await openFolder(dirname(path), creator);
  if (!parent) return undefined;
  try {
    const entry = inside(parent, basename(path));
    const found = await unlessMissing(lstat(entry));
    if (found?.isSymbolicLink()) {
      if (!isOurs(found) || !isOurs(await parent.stat())) throw linkRefusal(path);
      return await open(entry, O_RDONLY | O_DIRECTORY);
    }
    if (found && !found.isDirectory()) throw new ExecutionError(`${path} is not a folder.`);
    if (found) return await open(entry, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (!creator) return undefined;
    const home = resolve(creator.home);
    if (`${home}/`.startsWith(`${path}/`)) {
      throw new ExecutionError(
        `The home folder of ${creator.name}, ${home}, does not exist. Create it first.`,
      );
    }
    const isInHome = path.startsWith(`${home}/`);
    await mkdir(entry, isInHome ? 0o700 : 0o755);
    const folder = await open(entry, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (isInHome) await folder.chown(creator.uid, creator.gid);
    return folder;
  } finally {
    await parent.close();
  }
}

async function readIn(folder: FileHandle, path: string, user: User) {
  const entry = inside(folder, basename(path));
  const found = await unlessMissing(lstat(entry));
  if (!found) return undefined;
  if (found.isSymbolicLink()) throw linkRefusal(path);
  const file = await open(entry, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    const stats = await file.stat();
    if (stats.nlink > 1 && stats.uid !== user.uid) throw linkRefusal(path);
    if (!stats.isFile() || stats.size > MAX_BYTES) {
      throw new ExecutionError(`${path} is not a regular file of at most 16 MiB.`);
    }
    return { stats, content: toText(await file.readFile()) };
  } finally {
    await file.close();
  }
}

/** A missing file is empty. */
export async function readKeyFile(path: string, user: User): Promise<string> {
  const folder = await openFolder(dirname(path));
  try {
    return (folder && (await readIn(folder, path, user))?.content) ?? "";
  } finally {
    await folder?.close();
  }
}

export async function writeKeyFile(path: string, user: User, content: string): Promise<void> {
  const folder = await openFolder(dirname(path), user);
  if (!folder) throw new ExecutionError(`${dirname(path)} could not be created.`);
  try {
    const vetted = (await readIn(folder, path, user))?.stats ?? null;
    const { uid, gid, mode } = vetted ?? { ...user, mode: 0o600 };
    await writeHostFile(inside(folder, basename(path)), content, {
      uid,
      gid,
      mode: mode & 0o777,
      followSymlinks: false,
      vetted,
    });
  } finally {
    await folder.close();
  }
}
