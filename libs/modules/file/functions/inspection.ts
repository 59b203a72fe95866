import { constants, type Stats } from "node:fs";
import { access, readlink, realpath } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import {
  action,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  flag,
  integer,
  oneOf,
  optional,
  query,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { hashFile } from "../../../fingerprint/index.ts";
import {
  absolutePath,
  anyPath,
  assertRegularFile,
  listNames,
  probe,
  probeEntry,
} from "../../../host/files/index.ts";
import { formatMode, onDisk, toText } from "../../../host/system/index.ts";
import { dict, float, hashAlgorithm, type Value } from "../../../python/index.ts";
import { expandGlob } from "../../common/glob.ts";
import { groupNameOf, userNameOf } from "./ownership.ts";

const FILE_TYPES = new Map([
  [constants.S_IFDIR, "dir"],
  [constants.S_IFCHR, "char"],
  [constants.S_IFBLK, "block"],
  [constants.S_IFLNK, "link"],
  [constants.S_IFIFO, "pipe"],
  [constants.S_IFSOCK, "socket"],
]);
const ACCESS_MODES = { f: constants.F_OK, r: constants.R_OK, w: constants.W_OK, x: constants.X_OK };
const HASH_TYPES: Record<number, string> = {
  32: "md5",
  40: "sha1",
  56: "sha224",
  64: "sha256",
  96: "sha384",
  128: "sha512",
};

export function fileTypeOf(stats: Stats): string {
  return FILE_TYPES.get(stats.mode & constants.S_IFMT) ?? "file";
}

/** A dangling link is described itself. */
async function statsOrFail(path: string, follow: boolean): Promise<Stats> {
  const stats = (follow && (await probe(path))) || (await probeEntry(path));
  if (!stats) throw new ExecutionError(`Path not found: ${path}`);
  return stats;
}

const targetOf = (link: string) => readlink(onDisk(link), "buffer").then(toText);

function finalTarget(path: string): Promise<string> {
  return realpath(onDisk(path), "buffer").then(toText, async () =>
    resolve(dirname(path), await targetOf(path)),
  );
}

async function digest(path: string, form: string, { signal }: ExecutionContext): Promise<string> {
  const algorithm = hashAlgorithm(form);
  if (!algorithm)
    throw new ExecutionError(`Invalid hash type: ${form}. Use md5, sha1, sha224, sha256, sha384 or sha512.`);
  return hashFile(onDisk(await assertRegularFile(path)), algorithm, signal);
}

const follow_symlinks = withDefault(flag, true);
const form = withDefault(text, "sha256");

function defineAttribute(what: string, pick: (stats: Stats) => Value | Promise<Value>) {
  return query(`Returns a file's ${what}.`, { path: anyPath, follow_symlinks }, async (named) =>
    pick(await statsOrFail(named.path, named.follow_symlinks)),
  );
}

function defineTest(what: string, examine: typeof probe, holds: (stats: Stats) => boolean) {
  return query(`Returns whether a path is ${what}.`, { path: anyPath }, async ({ path }) => {
    const stats = await examine(path);
    return stats !== undefined && holds(stats);
  });
}

export const inspectionFunctions: ExecutionModule = {
  file_exists: defineTest("a regular file", probe, (stats) => stats.isFile()),
  directory_exists: defineTest("a folder", probe, (stats) => stats.isDirectory()),
  is_link: defineTest("a symbolic link", probeEntry, (stats) => stats.isSymbolicLink()),
  is_hardlink: defineTest("one of several names of a file", probeEntry, (stats) => stats.nlink > 1),
  path_exists_glob: query(
    "Returns whether any path matches a glob.",
    { path: anyPath },
    async ({ path }) => (await expandGlob(path)).length > 0,
  ),
  get_mode: defineAttribute("mode, such as '0644'", ({ mode }) => formatMode(mode)),
  get_uid: defineAttribute("user id", ({ uid }) => uid),
  get_gid: defineAttribute("group id", ({ gid }) => gid),
  get_user: defineAttribute("user", ({ uid }) => userNameOf(uid)),
  get_group: defineAttribute("group", ({ gid }) => groupNameOf(gid)),
  stats: query(
    "Returns a file's type, size, owner, mode and times, and with hash_type its sum.",
    { path: anyPath, hash_type: optional(text), follow_symlinks },
    async ({ path, hash_type, follow_symlinks }, context) => {
      const stats = await statsOrFail(path, follow_symlinks);
      return dict({
        inode: stats.ino,
        uid: stats.uid,
        gid: stats.gid,
        group: await groupNameOf(stats.gid),
        user: await userNameOf(stats.uid),
        atime: float(stats.atimeMs / 1000),
        mtime: float(stats.mtimeMs / 1000),
        ctime: float(stats.ctimeMs / 1000),
        size: stats.size,
        mode: formatMode(stats.mode),
        sum: hash_type && (await digest(path, hash_type, context)),
        type: fileTypeOf(stats),
        target: await finalTarget(path),
      });
    },
  ),
  lstat: query(
    "Returns the raw status of a path itself, or an empty mapping.",
    { path: absolutePath },
    async ({ path }) => {
      const stats = await probeEntry(path);
      return dict(
        stats && {
          st_atime: float(stats.atimeMs / 1000),
          st_ctime: float(stats.ctimeMs / 1000),
          st_gid: stats.gid,
          st_mode: stats.mode,
          st_mtime: float(stats.mtimeMs / 1000),
          st_nlink: stats.nlink,
          st_size: stats.size,
          st_uid: stats.uid,
        },
      );
    },
  ),
  access: query(
    "Returns whether a path exists (f), or the minion may read (r), write (w) or execute (x) it.",
    { path: absolutePath, mode: oneOf("f", "r", "w", "x") },
    ({ path, mode }) =>
      access(onDisk(path), ACCESS_MODES[mode]).then(
        () => true,
        () => false,
      ),
  ),
  readdir: query(
    "Returns the names in a folder, with . and .. first.",
    { path: absolutePath },
    async ({ path }) => {
      if (!(await probe(path))?.isDirectory())
        throw new ExecutionError(`A valid directory was not specified: ${path}`);
      return [".", "..", ...(await listNames(path))];
    },
  ),
  readlink: query(
    "Returns what a link points at; with canonicalize=True, the final absolute path.",
    { path: absolutePath, canonicalize: withDefault(flag, false) },
    async ({ path, canonicalize }) => {
      if (!(await probeEntry(path))?.isSymbolicLink())
        throw new ExecutionError(`A valid link was not specified: ${path}`);
      return canonicalize ? finalTarget(path) : targetOf(path);
    },
  ),
  get_hash: action(
    "Returns the hash of a file, which is read in pieces whatever chunk_size is.",
    { path: anyPath, form, chunk_size: withDefault(integer, 65536) },
    ({ path, form }, context) => digest(path, form, context),
  ),
  get_sum: action(
    "Returns the hash of a file, or 'File not found'.",
    { path: anyPath, form },
    async ({ path, form }, context) =>
      (await probe(path))?.isFile() ? digest(path, form, context) : "File not found",
  ),
  check_hash: action(
    "Returns whether a file has a hash, given as HEX or TYPE=HEX.",
    { path: anyPath, file_hash: text },
    async ({ path, file_hash }, context) => {
      const [hex = "", type = HASH_TYPES[hex.length]] = file_hash.toLowerCase().split(/[:=]/).reverse();
      if (!type)
        throw new ExecutionError(`No hash type has ${hex.length} digits. Give the hash as TYPE=HEX.`);
      return (await digest(path, type, context)) === hex;
    },
  ),
};
