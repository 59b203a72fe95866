import { chown, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { NotThereError } from "../../execution/index.ts";
import { findUser } from "../system/index.ts";

/** Lends `work` a folder of these files, by relative path, that only `reader` can enter. */
export async function withPrivateFiles<T>(
  files: ReadonlyMap<string, string | Uint8Array>,
  reader: string | undefined,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  const user = reader === undefined ? undefined : await findUser(reader);
  if (reader !== undefined && !user) throw new NotThereError(`User '${reader}' is not available`);
  const folder = await mkdtemp(join(tmpdir(), "brine-"));
  try {
    const made = new Set<string>();
    for (const [name, content] of files) {
      const path = join(folder, name);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, content, { mode: 0o600 });
      for (let part = path; part.length > folder.length; part = dirname(part)) made.add(part);
    }
    // The folder goes last: until then its new owner can swap nothing in it.
    if (user) for (const path of [...made, folder]) await chown(path, user.uid, user.gid);
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
