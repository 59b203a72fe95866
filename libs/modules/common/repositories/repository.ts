import { mkdir, readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { writeHostFile } from "../../../host/files/index.ts";
import type { SourceContext } from "../../../host/sources/index.ts";
import { unlessMissing } from "../../../host/system/index.ts";
import type { Dict } from "../../../python/index.ts";

export type PlanContext = SourceContext & { readonly test: boolean };

/** What it takes to bring a repository to the wanted state. */
export interface RepositoryPlan {
  readonly changes: Dict;
  /** New content by path; `undefined` deletes the file. */
  readonly files: Map<string, string | Uint8Array | undefined>;
}

export async function filesIn(folder: string, ending: string): Promise<string[]> {
  const names = (await unlessMissing(readdir(folder))) ?? [];
  return names
    .filter((name) => name.endsWith(ending))
    .sort()
    .map((name) => join(folder, name));
}

export async function writePlan({ files }: RepositoryPlan): Promise<void> {
  for (const [path, content] of files) {
    if (content === undefined) {
      await rm(path, { force: true });
      continue;
    }
    await mkdir(dirname(path), { recursive: true, mode: 0o755 });
    // apt checks signatures as an unprivileged user, so a key must be readable whatever the umask.
    await writeHostFile(path, content, typeof content === "string" ? {} : { mode: 0o644 });
  }
}
