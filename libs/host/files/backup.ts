import { mkdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { INVALID, optional, parameter } from "../../execution/index.ts";
import { type Dict, isTruthy, pythonStr } from "../../python/index.ts";
import { onDisk, unlessMissing } from "../system/index.ts";
import { listNames } from "./paths.ts";
import { copyHostFile } from "./write.ts";

/** Whether the minion keeps what it replaces. Left out, the `backup_mode` setting decides. */
export const minionBackup = optional(
  parameter("minion, or False", (value) => {
    if (value === "minion" || value === "both") return true;
    return isTruthy(value) ? INVALID : false;
  }),
);

/** Copies a file with its owner, mode and ACL, so that a backup is as private as the original. It is never set-id. */
export async function copyAside(path: string, copy: string): Promise<void> {
  const { mode, uid, gid } = statSync(onDisk(path));
  const owner = process.geteuid?.() === 0 ? { uid, gid } : {};
  await copyHostFile(path, copy, { ...owner, mode: mode & 0o777, followSymlinks: false, vetted: null });
}

/** Uses Salt's layout: `CACHEDIR/file_backup/etc/motd_Fri_Dec_25_12:00:00_000000_2026`. */
export async function keepMinionBackup(path: string, wanted: boolean | undefined, { opts }: { opts: Dict }) {
  if (!(wanted ?? minionBackup.convert(opts.get("backup_mode") ?? null) === true)) return;
  const now = new Date();
  const [weekday, month, day, year, time] = now.toString().split(" ");
  const microseconds = String(now.getMilliseconds() * 1000).padStart(6, "0");
  const stamp = [weekday, month, day, time, microseconds, year].join("_");
  const copy = `${backupStem(path, opts)}${stamp}`;
  mkdirSync(onDisk(dirname(copy)), { recursive: true, mode: 0o700 });
  await copyAside(path, copy);
}

function backupStem(path: string, opts: Dict): string {
  return join(pythonStr(opts.get("cachedir") ?? ""), "file_backup", `${path}_`);
}

/** Newest first. */
export async function listMinionBackups(
  path: string,
  opts: Dict,
): Promise<{ time: string; location: string }[]> {
  const stem = backupStem(path, opts);
  const names = (await unlessMissing(listNames(dirname(stem)))) ?? [];
  const found = names.flatMap((name) => {
    const stamp = name.startsWith(basename(stem)) ? name.slice(basename(stem).length) : "";
    const [, date, clock, microseconds, year] =
      /^(\w{3}_\w{3}_\d\d)_([\d:]{8})_(\d{6})_(\d{4})$/.exec(stamp) ?? [];
    if (!date) return [];
    const second = `${date.replaceAll("_", " ")} ${year} ${clock}`;
    return {
      time: `${second}.${microseconds}`,
      location: stem + stamp,
      rank: Date.parse(second) + Number(microseconds) / 1000,
    };
  });
  return found.sort((a, b) => b.rank - a.rank);
}
