import { rm, stat } from "node:fs/promises";
import {
  action,
  defineFunction,
  ExecutionError,
  type ExecutionModule,
  flag,
  integer,
  optional,
  query,
  text,
  withDefault,
} from "../../../execution/index.ts";
import {
  absolutePath,
  copyHostFile,
  keepMinionBackup,
  listMinionBackups,
  probe,
  readBounded,
} from "../../../host/files/index.ts";
import { describeReplacement, fetchSource, redactUrl } from "../../../host/sources/index.ts";
import { onDisk } from "../../../host/system/index.ts";
import { type Dict, dict } from "../../../python/index.ts";

const backupParams = { path: absolutePath, backup_id: integer };

async function backupAt(
  { path, backup_id }: { path: string; backup_id: number },
  opts: Dict,
): Promise<string> {
  const backup = (await listMinionBackups(path, opts))[backup_id];
  if (!backup)
    throw new ExecutionError(`backup_id '${backup_id}' does not exist for ${path}. See file.list_backups.`);
  return backup.location;
}

const list_backups = query(
  "Returns the versions of a file that backup: minion has kept, numbered from the newest.",
  { path: absolutePath, limit: optional(integer) },
  async ({ path, limit }, { opts }) => {
    const listed: Dict = new Map();
    for (const { time, location } of (await listMinionBackups(path, opts)).slice(0, limit))
      listed.set(
        listed.size,
        dict({ "Backup Time": time, Size: (await stat(onDisk(location))).size, Location: location }),
      );
    return listed;
  },
);

const delete_backup = action(
  "Deletes one of a file's kept versions.",
  backupParams,
  async (named, { opts }) => {
    const location = await backupAt(named, opts);
    await rm(onDisk(location));
    return dict({ result: true, comment: `Successfully removed ${location}` });
  },
);

export const backupFunctions: ExecutionModule = {
  list_backups,
  list_backup: list_backups,
  delete_backup,
  remove_backup: delete_backup,
  restore_backup: action(
    "Gives a file the content of a kept version, and keeps the present one first.",
    backupParams,
    async (named, context) => {
      const { path } = named;
      const location = await backupAt(named, context.opts);
      const exists = (await probe(path)) !== undefined;
      if (exists) await keepMinionBackup(path, true, context);
      const { uid, gid, mode } = await stat(onDisk(location));
      await copyHostFile(location, path, exists ? {} : { uid, gid, mode: mode & 0o777 });
      return dict({ result: true, comment: `Successfully restored ${location} to ${path}` });
    },
  ),
  get_diff: defineFunction({
    doc: "Returns the unified diff of two files, each a path or a URL; '' when they are equal.",
    mode: "isolated",
    params: {
      file1: text,
      file2: text,
      saltenv: optional(text),
      show_filenames: withDefault(flag, true),
      show_changes: withDefault(flag, true),
      source_hash_file1: optional(text),
      source_hash_file2: optional(text),
    },
    async run(named, context) {
      const fetch = async (source: string, source_hash?: string) => {
        const copy = await fetchSource(source, { saltenv: named.saltenv, source_hash }, context);
        if (!copy) throw new ExecutionError(`File ${redactUrl(source)} not found`);
        return copy;
      };
      const [from, to] = [
        await fetch(named.file1, named.source_hash_file1),
        await fetch(named.file2, named.source_hash_file2),
      ];
      const after = await readBounded(to);
      if (after.equals(await readBounded(from))) return "";
      if (!named.show_changes) return "<show_changes=False>";
      const diff = await describeReplacement(from, after);
      return named.show_filenames ? diff.replace(/^--- \n\+\+\+ /, () => `--- ${from}\n+++ ${to}`) : diff;
    },
  }),
};
