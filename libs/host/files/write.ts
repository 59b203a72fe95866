import { constants, createReadStream, type Stats } from "node:fs";
import { type FileHandle, open, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { errorCode, onDisk, syncFolder, temporaryBeside, toBytes } from "../system/index.ts";
import { copyAttributes } from "./coreutils.ts";
import { type Access, grantAccess, hasAccess, rewriteInPlace } from "./in-place.ts";
import { entryAt, followLinks, isSameFile, realPath } from "./paths.ts";
import { modeUnder } from "./permissions.ts";

/** The file is a mount point, as a container's /etc/hosts is; or it is another user's, and the minion isn't root. */
const CANNOT_STAND_IN = ["EBUSY", "EPERM", "EACCES"];

/** Mode and owner default to the existing file's, or else to what the umask and this process give. */
interface WriteOptions extends Partial<Access> {
  /** Writes to what a symbolic link points at, rather than replacing the link. On by default. */
  readonly followSymlinks?: boolean;
  /** A file whose ACL and extended attributes a new file takes. */
  readonly model?: string;
  /** Keeps the inode, even of a file that has one name. */
  readonly inPlace?: boolean;
  /** The only file to keep anything of, where another user could swap it; `null` for none. Any other is replaced. */
  readonly vetted?: Stats | null;
}

/**
 * Writes a file that is the host's, and keeps all else about it. It is replaced in one step where a new file can
 * stand for the old, and otherwise rewritten in place, once all of the content is at hand. Text is as from `toText`.
 */
export async function writeHostFile(
  path: string,
  data: string | Uint8Array | AsyncIterable<Uint8Array>,
  options: WriteOptions = {},
): Promise<void> {
  const bytes = typeof data === "string" ? toBytes(data) : data;
  const target = options.followSymlinks === false ? path : followLinks(path);
  const found = entryAt(target);
  // Renaming over a device such as /dev/null would destroy it.
  if (found?.isCharacterDevice()) return writeFile(onDisk(target), bytes);
  const isVetted = options.vetted === undefined || isSameFile(found, options.vetted ?? undefined);
  const old = found?.isFile() && isVetted ? found : undefined;
  const temporary = temporaryBeside(target);
  const file = await open(onDisk(temporary), "wx+", old || options.mode !== undefined ? 0o600 : 0o666);
  try {
    await writeFile(file, bytes);
    const base = old ?? (await file.stat());
    const { uid = base.uid, gid = base.gid, mode = modeUnder(base, uid, gid) } = options;
    const access = { uid, gid, mode };
    const install = async () => {
      await grantAccess(file, access);
      await file.sync();
      await rename(onDisk(temporary), onDisk(target));
      await syncFolder(dirname(target));
    };
    if (!old) {
      if (options.model) await imitate(realPath(options.model), file, access, target);
      return await install();
    }
    try {
      if (old.nlink === 1 && !options.inPlace && (await imitate(target, file, access, target)))
        return await install();
    } catch (error) {
      if (!CANNOT_STAND_IN.includes(errorCode(error) ?? "")) throw error;
    }
    await rewriteInPlace(target, old, file, access);
  } finally {
    await file.close();
    await rm(onDisk(temporary), { force: true });
  }
}

/** Copies content, and to a new file also the ACL, without which the mode would admit the whole group. */
export function copyHostFile(from: string, to: string, options: WriteOptions): Promise<void> {
  const content = { [Symbol.asyncIterator]: () => createReadStream(onDisk(from))[Symbol.asyncIterator]() };
  return writeHostFile(to, content, { ...options, model: from });
}

/** Gives `file` the ACL and extended attributes of the model, under `access`. Says whether it could. */
async function imitate(path: string, file: FileHandle, access: Access, beside: string): Promise<boolean> {
  const model = await open(onDisk(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  let stencil: FileHandle | undefined;
  try {
    if (!hasAccess(await model.stat(), access)) {
      // The model's mode comes along, and must never apply to the new content. So a nameless file takes it first.
      const name = onDisk(temporaryBeside(beside));
      stencil = await open(name, "wx", 0o600);
      await rm(name);
      if (!(await copyAttributes(model, stencil))) return false;
      await grantAccess(stencil, access);
    }
    await grantAccess(file, { ...access, mode: 0o600 });
    return await copyAttributes(stencil ?? model, file);
  } finally {
    await model.close();
    await stencil?.close();
  }
}
