import { createHash } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import type { ExecutionContext } from "../../execution/index.ts";
import { writeFileAtomic } from "../../host/system/index.ts";
import { pythonStr } from "../../python/index.ts";

/** What an archive held when a state last opened it, so that later runs need not fetch or read it. */
const RecordSchema = v.object({
  digest: v.string(),
  dotted: v.boolean(),
  members: v.array(v.tuple([v.string(), v.picklist(["directory", "file", "link"])])),
});

type ArchiveRecord = v.InferOutput<typeof RecordSchema>;

export function recordPath(identity: readonly string[], { opts }: ExecutionContext): string {
  const key = createHash("sha256").update(JSON.stringify(identity)).digest("hex");
  return join(pythonStr(opts.get("cachedir") ?? ""), "archives", `${key}.json`);
}

export function readRecord(path: string): ArchiveRecord | undefined {
  try {
    return v.parse(RecordSchema, JSON.parse(readFileSync(path, "utf8")));
  } catch {
    // Missing or damaged, it only costs another look at the archive.
    return undefined;
  }
}

export async function writeRecord(path: string, { digest, dotted, members }: ArchiveRecord): Promise<void> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  await writeFileAtomic(path, JSON.stringify({ digest, dotted, members }));
}
