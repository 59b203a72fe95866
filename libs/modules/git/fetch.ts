import { ExecutionError } from "../../execution/index.ts";
import { redactUrl } from "../../host/sources/index.ts";
import { compileGlob, type Dict, dict } from "../../python/index.ts";
import type { Goal } from "./goal.ts";
import type { Repository } from "./repository.ts";

const TAGS = "refs/tags/";

/** What an update has done so far or, in test mode, would do. */
export interface Progress {
  readonly notes: string[];
  readonly changes: Dict;
}

export async function alignRemote(repository: Repository, { notes, changes }: Progress): Promise<void> {
  const { args, context, shownUrl } = repository;
  const current = await repository.ask("config", "--get", `remote.${args.remote}.url`);
  if (current === args.name) return;
  if (!context.test) await repository.git("remote", current ? "set-url" : "add", args.remote, args.name);
  const old = current ? redactUrl(current) : null;
  const action = old ? `changed from ${old} to ${shownUrl}` : `set to ${shownUrl}`;
  notes.push(`Remote '${args.remote}' ${context.test ? "would be " : ""}${action}`);
  changes.set(`remotes/${args.remote}`, dict({ old, new: shownUrl }));
}

/** Brings tags in line with the remote's, and fetches if they or the goal call for it. */
export async function fetchGoal(
  repository: Repository,
  goal: Goal,
  remoteRefs: Map<string, string>,
  { notes, changes }: Progress,
): Promise<void> {
  const { args, context } = repository;
  const local = await repository.refs();
  const tag = TAGS + args.rev;
  const tagMoved = goal.kind === "tag" && local.has(tag) && local.get(tag) !== remoteRefs.get(tag);
  if (tagMoved && !args.force_reset) {
    throw new ExecutionError(
      `The tag '${args.rev}' has moved on the remote. Set 'force_reset' to True to follow it.`,
    );
  }
  // A shallow clone would grow by the history of every tag.
  const followsTags = args.fetch_tags && args.depth === undefined;
  const added = followsTags ? tagsOnlyIn(remoteRefs, local).filter(compileGlob(args.refspec_tag)) : [];
  const deleted = args.sync_tags ? tagsOnlyIn(local, remoteRefs) : [];
  if (added.length > 0) changes.set("new_tags", added);
  if (deleted.length > 0) {
    if (!context.test) await repository.git("tag", "--delete", "--", ...deleted);
    changes.set("deleted_tags", deleted);
    notes.push(
      `The following tags ${context.test ? "would be" : "were"} removed from the local checkout: ${deleted.join(", ")}`,
    );
  }

  const tracking = `refs/remotes/${args.remote}/`;
  const behind =
    goal.kind === "branch"
      ? local.get(tracking + args.rev) !== goal.commit
      : !(await repository.commitOf(goal.commit));
  if (!behind && !tagMoved && added.length === 0) return;
  if (context.test) {
    notes.push(`Remote '${args.remote}' would be fetched`);
    return;
  }
  const refspecs = followsTags ? [`+${TAGS}${args.refspec_tag}:${TAGS}${args.refspec_tag}`] : [];
  const branches = args.depth !== undefined && goal.kind === "branch" ? args.rev : args.refspec_branch;
  if (goal.kind === "tag") refspecs.push(`+${tag}:${tag}`);
  if (goal.kind === "head") refspecs.push("HEAD");
  if (args.depth === undefined || goal.kind === "branch")
    refspecs.push(`refs/heads/${branches}:${tracking}${branches}`);
  // A single-branch clone can track another branch only once its configuration names it.
  if (args.depth !== undefined && goal.kind === "branch")
    await repository.git("remote", "set-branches", args.remote, args.rev);
  await fetchRefs(repository, refspecs);
  notes.push(`${repository.shownUrl} was fetched, resulting in updated refs`);
}

export async function fetchRefs(repository: Repository, refspecs: string[]): Promise<void> {
  const { force_fetch, fetch_tags, remote } = repository.args;
  try {
    await repository.git(
      "fetch",
      ...(force_fetch ? ["--force"] : []),
      ...(fetch_tags ? [] : ["--no-tags"]),
      remote,
      ...refspecs,
    );
  } catch (error) {
    if (!(error instanceof ExecutionError) || !error.message.includes("[rejected]")) throw error;
    throw new ExecutionError(
      `Fetch failed. Set 'force_fetch' to True to accept rewritten history. ${error.message}`,
    );
  }
}

function tagsOnlyIn(these: Map<string, string>, those: Map<string, string>): string[] {
  return [...these.keys()]
    .filter((name) => name.startsWith(TAGS) && !name.endsWith("^{}") && !those.has(name))
    .map((name) => name.slice(TAGS.length));
}
