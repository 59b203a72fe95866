import { withFileRoots } from "../serving/files.ts";
import type { Answer } from "./runner.ts";

export const fileEnvironments: Answer<"fileserver.envs"> = async (_named, term) => ({
  value: await withFileRoots(term, (roots) => roots.environments()),
});

export function listing(kind: "files" | "directories"): Answer<"fileserver.file_list"> {
  return async ({ saltenv }, term) => ({
    value: (await withFileRoots(term, (roots) => roots.list(saltenv)))[kind],
  });
}

/** Every request looks at the disk, so all that is left to do is to see that the roots can be served. */
export const updateFiles: Answer<"fileserver.update"> = (_named, term) =>
  withFileRoots(term, async () => ({ value: true }));
