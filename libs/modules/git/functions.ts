import { join } from "node:path";
import {
  type ArgumentsOf,
  action,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  flag,
  INVALID,
  listOf,
  optional,
  type ParameterList,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { absolutePath } from "../../host/files/index.ts";
import { redactUrl } from "../../host/sources/index.ts";
import { outputLines, runTool, shellSplit } from "../../host/system/index.ts";
import { dict, type Value } from "../../python/index.ts";
import { initOptions, initParams } from "./checkouts.ts";
import { Git, outputOf } from "./command.ts";
import { GitConfig, scopeParams, valueParams, wantedValues } from "./config.ts";
import { params, word } from "./params.ts";
import { parseRefs } from "./repository.ts";

const off = withDefault(flag, false);
const options = withDefault(
  parameter<string[]>("options as text, or a list of them", (value) =>
    typeof value === "string" ? shellSplit(value) : value === null ? INVALID : listOf(text).convert(value),
  ),
  [],
);
const { identity, https_user, https_pass } = params;
const commonParams = {
  opts: options,
  git_opts: options,
  user: optional(text),
  identity,
  ignore_retcode: off,
};
type Common = ArgumentsOf<typeof commonParams> & {
  cwd: string;
  url?: string;
  https_user?: string;
  https_pass?: string;
};

type Words = [subcommand: string, ...rest: (string | false | undefined)[]];

/** `opts` go after the subcommand, and `git_opts` before it. */
async function run(named: Common, [subcommand, ...rest]: Words, context: ExecutionContext): Promise<string> {
  const git = new Git({ ...named, name: named.url, target: named.cwd }, context);
  const words = rest.filter((each) => typeof each === "string");
  const result = await git.attempt(...named.git_opts, subcommand, ...named.opts, ...words);
  if (result.retcode !== 0 && !named.ignore_retcode) outputOf(result, `git ${subcommand} failed`);
  return result.stdout.trimEnd();
}

/** A function that runs one git command in the repository `cwd`. */
function command<P extends ParameterList>(
  doc: string,
  own: P,
  wordsOf: (named: ArgumentsOf<P>) => Words,
  present: (output: string, named: ArgumentsOf<P>) => Value = (output) => output,
) {
  return action(doc, { cwd: absolutePath, ...own, ...commonParams }, async (bound, context) => {
    const named = bound as ArgumentsOf<P> & Common;
    return present(await run(named, wordsOf(named), context), named);
  });
}

const STATUSES: Record<string, string> = {
  M: "modified",
  D: "deleted",
  A: "new",
  "?": "untracked",
  R: "renamed",
};

function parseStatus(output: string): Value {
  const groups = new Map<string, string[]>();
  // A renamed file's entry is followed by its old name.
  for (const [entry] of output.matchAll(/[RC]. [^\0]+\0[^\0]+|[^\0]+/g)) {
    const [code, path = ""] = [entry.slice(0, 2).trim(), entry.slice(3).split("\0")[0]];
    const status = STATUSES[code.charAt(0)] ?? code;
    groups.set(status, [...(groups.get(status) ?? []), path]);
  }
  return groups;
}

function parseRemotes(output: string, redact: boolean): Map<string, Map<string, string>> {
  const remotes = new Map<string, Map<string, string>>();
  for (const [, name = "", url = "", use = ""] of output.matchAll(/^(\S+)\t(.*) \((fetch|push)\)/gm))
    remotes.set(name, (remotes.get(name) ?? new Map()).set(use, redact ? redactUrl(url) : url));
  return remotes;
}

const head = withDefault(word, "HEAD");
const origin = withDefault(word, "origin");
const redact_auth = withDefault(flag, true);
const configParams = { cwd: optional(absolutePath), ...scopeParams };
const configOf = (named: ArgumentsOf<typeof configParams>, context: ExecutionContext) =>
  new GitConfig({ ...named, repo: named.cwd }, context);

export const functions: ExecutionModule = {
  version: action(
    "Returns git's version; with versioninfo=True, as a list.",
    { versioninfo: off },
    async ({ versioninfo }, context) => {
      const [, , version = ""] = (await runTool(context, ["git", "--version"])).trim().split(" ");
      return versioninfo
        ? version.split(".").map((part) => (/^\d+$/.test(part) ? Number(part) : part))
        : version;
    },
  ),
  clone: action(
    "Clones url into cwd, or into the folder name under it.",
    { cwd: absolutePath, url: word, name: optional(text), ...commonParams, https_user, https_pass },
    (named, context) =>
      run(
        { ...named, cwd: "/" },
        ["clone", "--", named.url, join(named.cwd, named.name ?? "")],
        context,
      ).then(() => true),
  ),
  init: action(
    "Makes cwd a repository.",
    { cwd: absolutePath, bare: off, ...initParams, ...commonParams },
    (named, context) =>
      run({ ...named, cwd: "/" }, ["init", ...initOptions(named), "--", named.cwd], context),
  ),
  remote_refs: action(
    "Returns the references of the repository at a URL, each with its commit.",
    { url: word, heads: off, tags: off, ...commonParams, https_user, https_pass },
    async (named, context) =>
      parseRefs(
        await run(
          { ...named, cwd: "/" },
          ["ls-remote", named.heads && "--heads", named.tags && "--tags", named.url],
          context,
        ),
      ),
  ),
  ls_remote: command(
    "Returns the references of a remote, each with its commit.",
    { remote: origin, ref: optional(word) },
    ({ remote, ref }) => ["ls-remote", remote, ref],
    parseRefs,
  ),
  add: command("Stages a path.", { filename: text }, ({ filename }) => ["add", "--verbose", "--", filename]),
  rm: command("Removes a path from the index and the working tree.", { filename: text }, ({ filename }) => [
    "rm",
    "--",
    filename,
  ]),
  commit: command(
    "Commits what is staged, or one file.",
    { message: text, filename: optional(text) },
    ({ message, filename }) => ["commit", "-m", message, "--", filename],
  ),
  branch: command(
    "Runs git branch, to make, rename or delete one.",
    { name: optional(word) },
    ({ name }) => ["branch", name],
    () => true,
  ),
  tag: command(
    "Tags a commit.",
    { name: word, ref: head, message: optional(text) },
    ({ name, ref, message }) => ["tag", message && `--message=${message}`, name, ref],
    () => true,
  ),
  checkout: command("Checks a revision out.", { rev: optional(word), force: off }, ({ rev, force }) => [
    "checkout",
    force && "--force",
    rev,
  ]),
  pull: command("Runs git pull.", {}, () => ["pull"]),
  push: command("Runs git push.", { remote: optional(word), ref: optional(word) }, ({ remote, ref }) => [
    "push",
    remote,
    ref,
  ]),
  merge: command("Merges a revision.", { rev: optional(word) }, ({ rev }) => ["merge", "--no-edit", rev]),
  reset: command("Runs git reset.", {}, () => ["reset"]),
  diff: command(
    "Returns a diff.",
    { item1: optional(word), item2: optional(word), cached: off, paths: withDefault(listOf(text), []) },
    ({ item1, item2, cached, paths }) => ["diff", cached && "--cached", item1, item2, "--", ...paths],
  ),
  describe: command(
    "Names a commit by the nearest tag, or else by its short id.",
    { rev: head },
    ({ rev }) => ["describe", "--always", rev],
  ),
  revision: command("Returns a revision's id.", { rev: head, short: off }, ({ rev, short }) => [
    "rev-parse",
    short && "--short",
    rev,
  ]),
  rev_parse: command("Runs git rev-parse.", { rev: optional(word) }, ({ rev }) => ["rev-parse", rev]),
  current_branch: command("Returns the branch that is checked out, or HEAD.", {}, () => [
    "rev-parse",
    "--abbrev-ref",
    "HEAD",
  ]),
  list_branches: command(
    "Returns the local branches; with remote=True, the remote ones.",
    { remote: off },
    ({ remote }) => ["for-each-ref", "--format=%(refname:short)", `refs/${remote ? "remotes" : "heads"}/`],
    outputLines,
  ),
  list_tags: command("Returns the tags.", {}, () => ["tag", "--list"], outputLines),
  status: command(
    "Returns the changed files, by the kind of change.",
    {},
    () => ["status", "--porcelain", "-z"],
    parseStatus,
  ),
  remotes: command(
    "Returns each remote's URLs to fetch and to push.",
    { redact_auth },
    () => ["remote", "--verbose"],
    (output, named) => parseRemotes(output, named.redact_auth),
  ),
  remote_get: command(
    "Returns one remote's URLs to fetch and to push.",
    { remote: origin, redact_auth },
    () => ["remote", "--verbose"],
    (output, named) => {
      const found = parseRemotes(output, named.redact_auth).get(named.remote);
      if (!found) throw new ExecutionError(`Remote '${named.remote}' is not present in this checkout.`);
      return found;
    },
  ),
  fetch: action(
    "Fetches from a remote, and returns the branches and tags that are new or updated.",
    {
      cwd: absolutePath,
      remote: optional(word),
      force: off,
      refspecs: withDefault(listOf(word), []),
      ...commonParams,
    },
    async (named, context) => {
      const refs = async () =>
        parseRefs(
          await run({ ...named, opts: [] }, ["for-each-ref", "--format=%(objectname)%09%(refname)"], context),
        );
      const before = await refs();
      await run(
        named,
        [
          "fetch",
          named.force && "--force",
          named.remote,
          ...named.refspecs.flatMap((each) => each.split(",")),
        ],
        context,
      );
      return describeFetch(before, await refs());
    },
  ),
  is_worktree: action(
    "Returns whether a path lies in a working tree.",
    { cwd: absolutePath, user: commonParams.user },
    async ({ cwd, user }, context) =>
      (await new Git({ target: cwd, user }, context).ask("rev-parse", "--is-inside-work-tree")) === "true",
  ),
  config_get: action(
    "Returns a key's value, or None; with all=True, a list of its values.",
    { key: word, ...configParams, all: off },
    async (named, context) => {
      const values = await configOf(named, context).values(named.key);
      return named.all && values.length > 0 ? values : (values.at(-1) ?? null);
    },
  ),
  config_get_regexp: action(
    "Returns the keys that a regular expression matches, with their values.",
    { key: text, value_regex: optional(text), ...configParams },
    (named, context) => configOf(named, context).matching(named.key, named.value_regex),
  ),
  config_set: action(
    "Sets a key, and returns its values.",
    { key: word, ...valueParams, ...configParams },
    async (named, context) => {
      const config = configOf(named, context);
      await config.set(named.key, wantedValues(named));
      return config.values(named.key);
    },
  ),
};

function describeFetch(before: Map<string, string>, after: Map<string, string>): Value {
  const describe = (kind: string, prefix: RegExp) => {
    const moved = [...after].filter(
      ([ref, id]) => prefix.test(ref) && !ref.endsWith("/HEAD") && before.get(ref) !== id,
    );
    const added = moved.filter(([ref]) => !before.has(ref)).map(([ref]) => ref.replace(prefix, ""));
    const updated = moved
      .filter(([ref]) => before.has(ref))
      .map(([ref, id]) => [ref.replace(prefix, ""), dict({ old: before.get(ref), new: id })] as const);
    return {
      [`new ${kind}`]: added.length > 0 ? added : undefined,
      [`updated ${kind}`]: updated.length > 0 ? new Map(updated) : undefined,
    };
  };
  return dict({ ...describe("branches", /^refs\/remotes\/[^/]+\//), ...describe("tags", /^refs\/tags\//) });
}
