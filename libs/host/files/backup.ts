import { mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { StateContext } from "../../execution/index.ts";
import { INVALID, optional, parameter } from "../../execution/index.ts";
import { isTruthy, pythonStr } from "../../python/index.ts";
import { onDisk } from "../system/index.ts";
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
export async function keepMinionBackup(path: string, wanted: boolean | undefined, { opts }: StateContext) {
  if (!(wanted ?? minionBackup.convert(opts.get("backup_mode") ?? null) === true)) return;
  const now = new Date();
  const [weekday, month, day, year, time] = now.toString().split(" ");
  const microseconds = String(now.getMilliseconds() * 1000).padStart(6, "0");
  const stamp = [weekday, month, day, time, microseconds, year].join("_");
  const copy = join(pythonStr(opts.get("cachedir") ?? ""), "file_backup", `${path}_${stamp}`);
  mkdirSync(onDisk(dirname(copy)), { recursive: true, mode: 0o700 });
  await copyAside(path, copy);
}
