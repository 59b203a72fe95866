import { isAbsolute, join } from "node:path";
import { defineState, ExecutionError } from "../../execution/index.ts";
import { isDirectory, statOf } from "../../host/files/index.ts";
import { clone } from "./clone.ts";
import { findGoal } from "./goal.ts";
import { argumentRules, params } from "./params.ts";
import { parseRefs, Repository } from "./repository.ts";
import { update } from "./update.ts";

export const latest = defineState({
  doc: "Clones a repository, and keeps it at the newest commit of a branch, or at a tag or a commit.",
  ...argumentRules,
  params,
  async apply(args, context) {
    const { target } = args;
    const bare = args.bare || args.mirror;
    if (!isAbsolute(target)) throw new ExecutionError(`target '${target}' is not an absolute path`);
    if (statOf(target) && !isDirectory(target)) {
      throw new ExecutionError(`Target '${target}' exists and is a regular file, cannot proceed`);
    }
    if (bare && args.rev !== "HEAD")
      throw new ExecutionError("'rev' is not compatible with the 'mirror' and 'bare' arguments");
    const repository = new Repository(args, context);
    const remoteRefs = parseRefs(
      await repository.outside("Failed to check remote refs", "ls-remote", args.name),
    );
    const goal = findGoal(remoteRefs, args);
    if (args.depth !== undefined && goal?.kind === "commit") {
      throw new ExecutionError(
        "When 'depth' is used, 'rev' must be set to the name of a branch or tag on the remote repository",
      );
    }
    const exists = statOf(join(target, bare ? "refs" : ".git")) !== undefined;
    return exists ? update(repository, goal, remoteRefs) : clone(repository, goal);
  },
});
