import { join } from "node:path";
import type { StateResult } from "../../execution/index.ts";
import { ExecutionError } from "../../execution/index.ts";
import { attempt, changed } from "../../execution/state-outcome.ts";
import { destinationOf, isDirectory, leadsThrough, namesIn, removePath } from "../../host/files/index.ts";
import { dict } from "../../python/index.ts";
import { alignUpstream, type Goal, sentences } from "./goal.ts";
import type { Repository } from "./repository.ts";

export async function clone(repository: Repository, goal: Goal | undefined): Promise<StateResult> {
  const { args, context, shownUrl } = repository;
  const { target } = args;
  if (destinationOf(target) === "/" && args.force_clone)
    throw new ExecutionError('Refusing force_clone on "/"');
  const occupants = isDirectory(target) ? namesIn(target) : [];
  if (occupants.length > 0 && !args.force_clone) {
    throw new ExecutionError(
      `Target '${target}' exists, is non-empty and is not a git repository. Set 'force_clone' to True to replace what it holds.`,
    );
  }
  const origin = args.name.replace(/^file:\/\//, "");
  if (origin.startsWith("/") && occupants.some((name) => leadsThrough(origin, join(target, name)))) {
    throw new ExecutionError(
      `Target '${target}' holds the repository to clone, so it is not emptied. Choose another target.`,
    );
  }
  const changes = dict({
    "forced clone": occupants.length > 0 || undefined,
    new: `${shownUrl} => ${target}`,
  });
  if (context.test) {
    const clearing = occupants.length > 0 ? ", after deleting what is there" : "";
    return changed(context, `Repository ${shownUrl} would be cloned to ${target}${clearing}`, changes);
  }

  for (const name of occupants) removePath(join(target, name));
  const [kind, shownKind] = args.mirror
    ? [["--mirror"], " as mirror"]
    : args.bare
      ? [["--bare"], " as bare repository"]
      : [[], ""];
  const depth = args.depth === undefined ? [] : [`--depth=${args.depth}`];
  if (args.depth !== undefined && args.rev !== "HEAD") depth.push(`--branch=${args.rev}`);
  await repository.outside(
    "Clone failed",
    "clone",
    ...kind,
    `--origin=${args.remote}`,
    ...depth,
    "--",
    args.name,
    target,
  );
  const notes = [`${shownUrl} cloned to ${target}${shownKind}`];
  const outcome = await attempt(async () => {
    if (goal && kind.length === 0) notes.push(...(await checkOut(repository, goal)));
    const head = await repository.commitOf("HEAD");
    if (head) changes.set("revision", dict({ old: null, new: head }));
    return { result: true, comment: sentences(notes) };
  });
  return { ...outcome, changes };
}

async function checkOut(repository: Repository, goal: Goal): Promise<string[]> {
  const { branch, rev } = repository.args;
  const commit = await repository.commitOf(goal.commit);
  if (!commit) throw new ExecutionError(`Revision '${rev}' does not exist in clone`);
  const notes: string[] = [];
  if (branch && branch !== (await repository.currentBranch())) {
    await repository.git(
      "checkout",
      "-B",
      branch,
      goal.kind === "branch" ? `${repository.args.remote}/${rev}` : commit,
    );
    notes.push(`Branch '${branch}' checked out, with ${goal.shown} as a starting point`);
  } else if (commit !== (await repository.commitOf("HEAD"))) {
    await repository.git("reset", "--hard", commit);
    notes.push(`Repository was reset to ${goal.shown}`);
  }
  const tracking = await alignUpstream(repository, goal);
  await repository.updateSubmodules();
  return tracking ? [...notes, tracking] : notes;
}
