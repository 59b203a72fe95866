import { join } from "node:path";
import {
  bindArguments,
  defineState,
  ExecutionError,
  either,
  flag,
  optional,
  type StateContext,
  text,
  withDefault,
} from "../../execution/index.ts";
import { attempt, changed, unchanged } from "../../execution/state-outcome.ts";
import {
  absolutePath,
  destinationOf,
  isDirectory,
  namesIn,
  removePath,
  statOf,
} from "../../host/files/index.ts";
import { dict, pythonStr } from "../../python/index.ts";
import { clone } from "./clone.ts";
import { Git } from "./command.ts";
import { alignRemote, type Progress } from "./fetch.ts";
import { findGoal, sentences } from "./goal.ts";
import { type Arguments, argumentRules, params, word } from "./params.ts";
import { parseRefs, Repository } from "./repository.ts";

const { name, user, identity, https_user, https_pass, remote, force_clone, force_checkout, submodules } =
  params;
const sourceParams = { name, target: absolutePath, user, identity, https_user, https_pass };

/** What isn't given is as for `git.latest`. */
function repositoryOf(given: Pick<Arguments, "name" | "target"> & Partial<Arguments>, context: StateContext) {
  const defaults = bindArguments({ params }, [given.name, given.target], new Map()).named;
  return new Repository({ ...defaults, ...given }, context);
}

const isCheckout = (path: string) => statOf(join(path, ".git")) !== undefined;

export const cloned = defineState({
  doc: "Clones a repository if it isn't there, and switches to the branch if one is given. It fetches nothing later.",
  ...argumentRules,
  params: { ...sourceParams, branch: optional(word) },
  async apply({ branch, ...args }, context) {
    const repository = repositoryOf(args, context);
    const made = isCheckout(args.target) ? undefined : await clone(repository, undefined);
    if (made && context.test) return made;
    const old = await repository.currentBranch();
    if (!branch || branch === old) return made ?? unchanged(`Repository already exists at ${args.target}`);
    const changes = new Map([
      ...(made?.changes ?? []),
      ...dict({ branch: dict({ old: old ?? null, new: branch }) }),
    ]);
    if (context.test) return changed(context, `Branch would be changed to '${branch}'`, changes);
    const switched = await attempt(async () => {
      await repository.git("checkout", branch, "--");
      return changed(
        context,
        sentences([made?.comment ?? [], `Branch changed to '${branch}'`].flat()),
        changes,
      );
    });
    return { changes: made?.changes, ...switched };
  },
});

/** The commit that `rev` names. Only in test mode may it be one that the clone doesn't have yet. */
async function resolveRevision(repository: Repository, mayFetch: boolean): Promise<string> {
  const { args, context } = repository;
  const known = /^[0-9a-f]{4,64}$/i.test(args.rev) ? await repository.commitOf(args.rev) : undefined;
  if (known) return known;
  let wanted =
    (await repository.commitOf(`refs/remotes/${args.remote}/${args.rev}`)) ?? `refs/tags/${args.rev}`;
  if (mayFetch) {
    const refs = parseRefs(await repository.outside("Failed to check remote refs", "ls-remote", args.name));
    wanted = findGoal(refs, args)?.commit ?? wanted;
    if (!(await repository.commitOf(wanted))) {
      if (context.test) return wanted;
      await repository.git(
        "fetch",
        args.remote,
        `+refs/heads/*:refs/remotes/${args.remote}/*`,
        "+refs/tags/*:refs/tags/*",
      );
    }
  }
  const commit = await repository.commitOf(wanted);
  if (!commit) throw new ExecutionError(`Revision '${args.rev}' does not exist`);
  return commit;
}

export const detached = defineState({
  doc: "Keeps a clone at the commit that a branch, tag or id names, with a detached HEAD.",
  ...argumentRules,
  params: {
    ...sourceParams,
    rev: word,
    remote,
    force_clone,
    force_checkout,
    submodules,
    fetch_remote: withDefault(flag, true),
    hard_reset: withDefault(flag, false),
  },
  async apply(args, context) {
    const repository = repositoryOf(args, context);
    const made = isCheckout(args.target) ? undefined : await clone(repository, undefined);
    if (made && context.test) return made;
    const progress: Progress = { notes: made ? [made.comment] : [], changes: made?.changes ?? new Map() };
    const { notes, changes } = progress;
    changes.delete("revision");
    const was = context.test ? "would be" : "was";
    const outcome = await attempt(async () => {
      await alignRemote(repository, progress);
      const commit = await resolveRevision(repository, args.fetch_remote);
      if (args.hard_reset && (await repository.git("status", "--porcelain", "--untracked-files=no"))) {
        if (!context.test) await repository.git("reset", "--hard", "HEAD");
        notes.push(`Repository ${was} reset to HEAD`);
        changes.set("hard reset", true);
      }
      const head = await repository.commitOf("HEAD");
      if (head !== commit || (await repository.currentBranch())) {
        if (!context.test)
          await repository.git("checkout", "--detach", ...(args.force_checkout ? ["--force"] : []), commit);
        notes.push(`Commit ID ${commit} ${was} checked out at ${args.target}`);
        changes.set("HEAD", dict({ old: made ? null : (head ?? null), new: commit }));
      }
      if (await repository.updateSubmodules()) changes.set("submodules", "updated");
      if (changes.size === 0) return unchanged("Already checked out at correct revision");
      return changed(context, sentences(notes), changes);
    });
    return { ...outcome, changes };
  },
});

export const initParams = {
  template: optional(text),
  separate_git_dir: optional(text),
  shared: optional(either(flag, text)),
};

export function initOptions(args: {
  bare: boolean;
  template?: string;
  separate_git_dir?: string;
  shared?: boolean | string;
}): string[] {
  // YAML reads the mode 0660 as the number 660.
  const shared = pythonStr(args.shared ?? false)
    .toLowerCase()
    .replace(/^\d{3}$/, "0$&");
  return [
    args.bare && "--bare",
    args.template && `--template=${args.template}`,
    args.separate_git_dir && `--separate-git-dir=${args.separate_git_dir}`,
    args.shared && `--shared=${shared}`,
  ].filter((option): option is string => Boolean(option));
}

export const present = defineState({
  doc: "Makes a folder a repository, by default a bare one. With force, it first deletes whatever else is there.",
  ...argumentRules,
  params: {
    name: absolutePath,
    force: withDefault(flag, false),
    bare: withDefault(flag, true),
    ...initParams,
    user,
  },
  async apply(args, context) {
    const path = args.name;
    const kind = args.bare ? "bare repository" : "repository";
    if (statOf(join(path, args.bare ? "HEAD" : ".git"))) return unchanged(`A ${kind} is present in ${path}`);
    const occupants = isDirectory(path) ? namesIn(path) : [];
    if (occupants.length > 0 && (!args.force || destinationOf(path) === "/")) {
      throw new ExecutionError(
        `Target '${path}' exists, is non-empty, and is not a git repository. Set 'force' to True to replace what it holds.`,
      );
    }
    const changes = dict({ "forced init": occupants.length > 0 || undefined, new: path });
    if (context.test) return changed(context, `New ${kind} would be created`, changes);
    const git = new Git({ target: path, user: args.user }, context);
    // Nothing is deleted for a git or a user that isn't there.
    await git.outside("git failed", "--version");
    for (const occupant of occupants) removePath(join(path, occupant));
    await git.outside("git init failed", "init", ...initOptions(args), "--", path);
    return changed(context, `Initialized ${kind} in ${path}`, changes);
  },
});
