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

function read<T>(schema: v.GenericSchema<T>, path: string): T | undefined {
  try {
    return v.parse(schema, JSON.parse(readFileSync(path, "utf8")));
  } catch {
    // Missing or damaged, it only costs another look at the archive.
    return undefined;
  }
}

async function write(path: string, data: unknown): Promise<void> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  await writeFileAtomic(path, JSON.stringify(data));
}

export const readRecord = (path: string) => read(RecordSchema, path);
export const writeRecord = (path: string, { digest, dotted, members }: ArchiveRecord) =>
  write(path, { digest, dotted, members });

/** The digest of the archive that a state last put in its target, under whatever name; `""` when it found files there. */
export const readInstalled = (path: string) => read(v.string(), path);
export const writeInstalled = (path: string, digest: string) => write(path, digest);
