import { tmpdir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { defineState, ExecutionError, type StateContext, type StateResult } from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import {
  entryAt,
  isDirectory,
  isInside,
  leadsThrough,
  makeDirectories,
  namesIn,
  type Permissions,
  removePath,
  resolveOwner,
  statOf,
} from "../../host/files/index.ts";
import { resolveSource, type Source } from "../../host/sources/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { guessFormat, programOptions } from "./options.ts";
import { type Arguments, params } from "./params.ts";
import { readInstalled, readRecord, recordPath, writeInstalled, writeRecord } from "./record.ts";
import { differs, enforceOwner, type Survey, survey, topLevel } from "./survey.ts";
import { type Contents, type Recipe, type Unpacked, withUnpacked } from "./unpack.ts";

interface Job {
  readonly args: Arguments;
  readonly target: string;
  readonly source: Source;
  readonly owner: Permissions;
  readonly context: StateContext;
}

export const extracted = defineState({
  doc: "Unpacks a tar or zip archive into a folder, unless its members are there.",
  lacks: { list_options: null, extract_perms: true, excludes: null },
  params,
  async apply(args, context) {
    const target = checkedTarget(args);
    if (args.if_missing && statOf(args.if_missing)) return unchanged(`Path ${args.if_missing} exists`);
    const owner = await resolveOwner(args, context);
    const request = { ...args, keep_source: args.keep_source && args.keep !== false, verifyServed: true };
    const source = await resolveSource(request, context);
    try {
      return await converge({ args, target, source, owner, context });
    } finally {
      source.release?.();
    }
  },
});

function checkedTarget(args: Arguments): string {
  if (!isAbsolute(args.name)) throw new ExecutionError(`${args.name} is not an absolute path`);
  const target = resolve(args.name);
  if (statOf(target) && !isDirectory(target))
    throw new ExecutionError(`${target} exists and is not a directory`);
  for (const key of ["if_missing", "enforce_ownership_on"] as const) {
    if (!isAbsolute(args[key] ?? "/")) throw new ExecutionError(`Value for '${key}' is not an absolute path`);
  }
  const owned = resolve(args.enforce_ownership_on ?? target);
  if (owned !== target && !isInside(owned, target)) {
    throw new ExecutionError(`Value for 'enforce_ownership_on' must be within ${target}/`);
  }
  if (args.clean && args.clean_parent)
    throw new ExecutionError("Only one of 'clean' and 'clean_parent' can be set to True");
  if (args.clean_parent && target === "/") throw new ExecutionError('Refusing to clean "/"');
  return target;
}

async function converge(job: Job): Promise<StateResult> {
  const { args, target, source, context } = job;
  const { shown } = source.location;
  const format = args.archive_format ?? guessFormat(source.location.path);
  if (args.password && format !== "zip")
    throw new ExecutionError("The 'password' argument is only supported for zip archives");
  const recipe: Recipe = { format, options: programOptions(format, args.options), password: args.password };
  const recordAt = recordPath([target, shown, ...recipe.options], context);
  const record = readRecord(recordAt);
  const digest = source.digest.hex;
  const installedAt = recordPath(["installed", target, context.stateId], context);
  const installed = readInstalled(installedAt) ?? record?.digest ?? "";
  const inDoubt = args.source_hash_update && installed !== digest;
  let renewed = inDoubt && record !== undefined && record.digest !== digest;
  const isDue = ({ incomplete, clashes }: Survey) =>
    args.overwrite || renewed || incomplete || clashes.length > 0;
  const reason = ({ incomplete }: Survey) => {
    if (incomplete) return ", due to absence of one or more files/dirs";
    return renewed ? ", due to source_hash update" : "";
  };
  const forecast = (found: Survey): StateResult => {
    const cleaning = args.clean ? ", after cleaning destination path(s)" : "";
    return {
      result: null,
      comment: `Archive ${shown} would be extracted to ${target}/${cleaning}${reason(found)}`,
    };
  };

  if (record?.digest === digest && !inDoubt) {
    if (args.skip_files_list_verify && topLevel(record).every(([path]) => entryAt(join(target, path))))
      return unchanged(`Archive ${shown} has the hash that was extracted before`);
    const found = survey(record, target, args);
    if (!isDue(found)) return settle(record, job);
    if (context.test) return forecast(found);
  } else if (context.test && source.location.kind === "web") {
    const comment = `Archive ${shown} would be cached (if necessary) and checked to discover if extraction is needed`;
    return { result: null, comment };
  }
  const workplace = context.test ? tmpdir() : nearestDirectory(target);
  return withUnpacked(await source.fetch(), recipe, workplace, context, async (unpacked) => {
    const found = survey(unpacked, target, args);
    renewed ||= inDoubt && differs(unpacked, target);
    if (context.test) return isDue(found) ? forecast(found) : settle(unpacked, job);
    const outcome = isDue(found)
      ? changed(
          context,
          `${shown} extracted to ${target}/${reason(found)}`,
          await install(unpacked, found, job),
        )
      : settle(unpacked, job);
    await writeInstalled(installedAt, isDue(found) || inDoubt ? digest : installed);
    await writeRecord(recordAt, { ...unpacked, digest });
    return outcome;
  });
}

/** On the target's file system, so that installing is only renaming. */
function nearestDirectory(path: string): string {
  return isDirectory(path) ? path : nearestDirectory(dirname(path));
}

function ownedPaths(contents: Contents, { args, target }: Job): string[] {
  if (args.enforce_ownership_on) return [args.enforce_ownership_on];
  return topLevel(contents).map(([path]) => join(target, path));
}

function settle(contents: Contents, job: Job): StateResult {
  const { context } = job;
  const comment = "All files in archive are already present";
  if (!enforceOwner(ownedPaths(contents, job), job.owner, context.test)) return unchanged(comment);
  const forecast = context.test ? ". Ownership would be updated on one or more files/directories." : "";
  return changed(context, comment + forecast, dict({ "updated ownership": true }));
}

async function install(unpacked: Unpacked, { clashes }: Survey, job: Job): Promise<Dict> {
  const { args, target, owner } = job;
  const isNew = !isDirectory(target);
  // Owners are set before anything is visible, as far as the archive's own members go.
  const handedOver = !args.enforce_ownership_on && enforceOwner([unpacked.root], owner, false);
  const doomed = (args.clean ? topLevel(unpacked).map(([path]) => path) : clashes).map((path) =>
    join(target, path),
  );
  const siblings = args.clean_parent && !isNew ? namesIn(target).map((name) => join(target, name)) : [];
  const removed = [...doomed, ...siblings].filter((path) => entryAt(path) && !isInside(unpacked.root, path));
  const archive = await job.source.fetch();
  const holder = removed.find((path) => leadsThrough(archive, path));
  if (holder)
    throw new ExecutionError(
      `Removing ${holder} would remove the archive itself. Keep the archive elsewhere.`,
    );
  for (const path of removed) removePath(path);
  makeDirectories(target, { user: owner.user });
  await unpacked.install(target);
  const limit = args.trim_output === true ? 100 : args.trim_output || undefined;
  const listed = removed.map((path) => (isDirectory(path) ? `${path}/` : path));
  const removal = args.clean_parent ? `Directory ${target}/ was removed prior to the extraction` : listed;
  return dict({
    removed: removed.length > 0 ? removal : undefined,
    "updated ownership": enforceOwner(ownedPaths(unpacked, job), owner, false) || handedOver || undefined,
    directories_created: isNew ? [`${target}/`] : undefined,
    extracted_files: unpacked.names.slice(0, limit),
  });
}
