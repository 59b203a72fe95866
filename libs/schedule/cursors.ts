import * as v from "valibot";
import type { Disk } from "../platform/index.ts";
import { decode, encode, mapField, timeField, validate } from "../protocol/index.ts";

const cursorSchema = v.object({
  timing: v.string(),
  cursor: timeField,
  lastRun: v.optional(timeField),
  /** The last `schedule.run_job` that was carried out. */
  request: v.optional(timeField),
});
export type StoredCursor = v.InferOutput<typeof cursorSchema>;

/** How far a minion has come with each entry of its schedule. Throws if the file is damaged. */
export function readCursors(disk: Disk, path: string): Map<string, StoredCursor> {
  const file = disk.read(path);
  return file ? validate(mapField(cursorSchema), decode(file)) : new Map();
}

export function writeCursors(disk: Disk, path: string, cursors: Map<string, StoredCursor>): void {
  if (cursors.size === 0) disk.remove(path);
  else disk.replace(path, encode(cursors), { flush: true });
}
