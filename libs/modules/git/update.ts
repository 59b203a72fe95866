import type { StateResult } from "../../execution/index.ts";
import { ExecutionError } from "../../execution/index.ts";
import { attempt, changed, unchanged } from "../../execution/state-outcome.ts";
import { dict } from "../../python/index.ts";
import { alignRemote, fetchGoal, fetchRefs, type Progress } from "./fetch.ts";
import { alignUpstream, type Goal, sentences, short } from "./goal.ts";
import type { Repository } from "./repository.ts";

/** Updates a repository that exists. A failure still reports what had changed by then. */
export async function update(
  repository: Repository,
  goal: Goal | undefined,
  remoteRefs: Map<string, string>,
): Promise<StateResult> {
  const { args, context } = repository;
  const progress: Progress = { notes: [], changes: new Map() };
  const { notes, changes } = progress;
  const outcome = await attempt(async () => {
    // Unlike the questions that follow, this fails aloud, as when the repository is another user's.
    await repository.git("rev-parse", "--git-dir");
    await alignRemote(repository, progress);
    let remark = "";
    if (args.bare || args.mirror) await updateBare(repository, remoteRefs, progress);
    else if (goal) {
      await fetchGoal(repository, goal, remoteRefs, progress);
      remark = await updateWorkTree(repository, goal, progress);
    } else if (await repository.commitOf("HEAD")) {
      throw new ExecutionError(
        "Remote repository is empty, cannot update from a non-empty to an empty repository",
      );
    }
    if (changes.size > 0) return changed(context, sentences(notes), changes);
    const asides =
      notes.length > 0 ? `\n\nChanges ${context.test ? "that would be " : ""}made: ${sentences(notes)}` : "";
    return unchanged(`Repository ${args.target} is up-to-date${remark}${asides}`);
  });
  if (outcome.result !== false || context.test || notes.length === 0) return outcome;
  return {
    result: false,
    comment: `${outcome.comment}\n\nChanges already made: ${sentences(notes)}`,
    changes,
  };
}

async function updateBare(
  repository: Repository,
  remoteRefs: Map<string, string>,
  { notes, changes }: Progress,
) {
  const { args, context } = repository;
  const local = await repository.refs();
  const wanted = args.mirror ? ["refs/"] : ["refs/heads/", ...(args.fetch_tags ? ["refs/tags/"] : [])];
  const stale = [...remoteRefs].filter(
    ([name, id]) =>
      wanted.some((prefix) => name.startsWith(prefix)) && !name.endsWith("^{}") && local.get(name) !== id,
  );
  if (stale.length === 0) return;
  const [old = null, head = null] = [await repository.commitOf("HEAD"), remoteRefs.get("HEAD")];
  if (!context.test)
    await fetchRefs(
      repository,
      wanted.map((prefix) => `${args.mirror ? "+" : ""}${prefix}*:${prefix}*`),
    );
  notes.push(
    `Bare repository at ${args.target} ${context.test ? "would be fetched" : "was fetched, resulting in updated refs"}`,
  );
  changes.set(
    "updated refs",
    stale.map(([name]) => name),
  );
  if (old !== head) changes.set("revision", dict({ old, new: head }));
}

/** Gives a remark for the comment, when it has left something as it was on purpose. */
async function updateWorkTree(repository: Repository, goal: Goal, progress: Progress): Promise<string> {
  const { args, context } = repository;
  const { notes, changes } = progress;
  const head = await repository.commitOf("HEAD");
  const commit = await repository.commitOf(goal.commit);
  if (!commit && !context.test) {
    throw new ExecutionError(
      `Fetch did not successfully retrieve rev '${args.rev}' from ${repository.shownUrl}`,
    );
  }
  const currentBranch = await repository.currentBranch();
  const newBranch = args.branch === currentBranch ? undefined : args.branch;
  const dirty =
    head !== undefined &&
    (await repository.git("status", "--porcelain", "--untracked-files=no", "--ignore-submodules")) !== "";
  const inPlace = commit !== undefined && head === commit;
  if (!newBranch && !inPlace && !args.update_head)
    return `, but update_head=False keeps HEAD at ${short(head)}`;
  if (!newBranch && inPlace && dirty && args.force_reset !== true) {
    return ", but with uncommitted changes. Set 'force_reset' to True to purge uncommitted changes.";
  }
  if (newBranch && dirty && !args.force_checkout) {
    throw new ExecutionError(
      `Local branch '${currentBranch ?? "HEAD"}' has uncommitted changes. Set 'force_checkout' to True to discard them and proceed.`,
    );
  }

  const existing = newBranch && (await repository.commitOf(`refs/heads/${newBranch}`));
  const base = newBranch ? (existing ?? commit) : head;
  const diverged =
    !!base && !!commit && (await repository.ask("merge-base", "--is-ancestor", base, commit)) === undefined;
  const forced = diverged || (dirty && !newBranch);
  if (forced && !args.force_reset) {
    const obstacle = diverged ? "this is not a fast-forward merge" : "there are uncommitted changes";
    throw new ExecutionError(
      `Repository would be updated to ${short(goal.commit)}, but ${obstacle}. Set 'force_reset' to True to force this update.`,
    );
  }

  const step = async (words: string[], subject: string, action: string) => {
    if (!context.test) await repository.git(...words);
    notes.push(`${subject} ${context.test ? "would be" : "was"} ${action}`);
  };
  const to = commit ?? goal.commit;
  if (newBranch) {
    const checkout = ["checkout", ...(args.force_checkout ? ["--force"] : [])];
    if (existing) await step([...checkout, newBranch, "--"], `'${newBranch}'`, "checked out");
    else
      await step(
        [...checkout, "-b", newBranch, goal.kind === "branch" ? `${args.remote}/${args.rev}` : to],
        `New branch '${newBranch}'`,
        `checked out, with ${goal.shown} as a starting point`,
      );
    changes.set("local branch", dict({ old: currentBranch ?? null, new: newBranch }));
  }
  const discards = dirty && (forced || !!newBranch);
  if (discards) notes.push(`Uncommitted changes ${context.test ? "would be" : "were"} discarded`);
  if (diverged || (forced && inPlace)) {
    await step(["reset", "--hard", to], "Repository", `hard-reset to ${goal.shown}`);
    changes.set("forced update", true);
  } else if (base !== to && (existing || !newBranch)) {
    await step(
      forced ? ["reset", "--hard", to] : ["merge", "--ff-only", to],
      "Repository",
      `${commit ? "fast-forwarded" : "updated"} to ${goal.shown}`,
    );
  }
  if (!inPlace) changes.set("revision", dict({ old: head ?? null, new: to }));
  const tracking = await alignUpstream(repository, goal);
  if (tracking) notes.push(tracking);
  if (await repository.updateSubmodules()) {
    notes.push(`Submodules ${context.test ? "would be" : "were"} updated`);
    changes.set("submodules", "updated");
  }
  return "";
}
