import { ExecutionError } from "../../execution/index.ts";
import type { Arguments } from "./params.ts";
import type { Repository } from "./repository.ts";

/** The commit that `rev` names on the remote. */
export interface Goal {
  readonly kind: "head" | "branch" | "tag" | "commit";
  /** May be abbreviated when `rev` is. */
  readonly commit: string;
  /** Such as `origin/main (1a2b3c4)`. */
  readonly shown: string;
}

export function short(commit: string | undefined): string {
  return commit?.slice(0, 7) ?? "nothing";
}

export function sentences(parts: readonly string[]): string {
  return parts.join(". ") + (parts.length > 1 ? "." : "");
}

/** Gives `undefined` for an empty remote. */
export function findGoal(refs: Map<string, string>, { rev, remote }: Arguments): Goal | undefined {
  const goal = (kind: Goal["kind"], label: string, commit: string | undefined) =>
    commit === undefined ? undefined : { kind, commit, shown: `${label} (${short(commit)})` };
  if (rev === "HEAD") return goal("head", "remote HEAD", refs.get("HEAD"));
  const named =
    goal("branch", `${remote}/${rev}`, refs.get(`refs/heads/${rev}`)) ??
    goal("tag", rev, refs.get(`refs/tags/${rev}^{}`) ?? refs.get(`refs/tags/${rev}`));
  if (named) return named;
  const commit = rev.toLowerCase();
  if (/^[0-9a-f]{4,64}$/.test(commit)) return { kind: "commit", commit, shown: short(commit) };
  throw new ExecutionError(`No revision matching '${rev}' exists in the remote repository`);
}

/** Makes the current branch track the wanted one, or none for a tag or a commit. Gives what it did, if anything. */
export async function alignUpstream(repository: Repository, goal: Goal): Promise<string | undefined> {
  const { args, context } = repository;
  if (goal.kind === "head" || !(await repository.currentBranch())) return undefined;
  const current = await repository.ask("rev-parse", "--abbrev-ref", "@{upstream}");
  const wanted = goal.kind === "branch" ? `${args.remote}/${args.rev}` : undefined;
  if (current === wanted) return undefined;
  if (!context.test)
    await repository.git("branch", wanted ? `--set-upstream-to=${wanted}` : "--unset-upstream");
  const action = wanted ? `${current ? "updated" : "set"} to ${wanted}` : "unset";
  return `Tracking branch ${context.test ? "would be" : "was"} ${action}`;
}
