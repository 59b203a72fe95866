import { ExecutionError } from "../../../libs/execution/index.ts";
import { RequestError } from "../../../libs/protocol/index.ts";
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

/** Every request looks at the disk, so only git has anything to update. */
export const updateFiles: Answer<"fileserver.update"> = (_named, term) =>
  withFileRoots(term, async (roots) => {
    await roots.update("all");
    return { value: true };
  });

export const updateGitPillar: Answer<"git_pillar.update"> = async (_named, term) => {
  try {
    await term.pillarPool.updateGit(term.config.current().opts);
    return { value: true };
  } catch (error) {
    throw error instanceof ExecutionError ? new RequestError("refused", error.message) : error;
  }
};
