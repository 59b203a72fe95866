import { rmdirSync, type Stats, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import {
  type ArgumentsOf,
  defineState,
  ExecutionError,
  flag,
  INVALID,
  integer,
  listOf,
  NotThereError,
  oneOf,
  optional,
  type Parameter,
  parameter,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import {
  type Entry,
  entryAt,
  isDirectory,
  limitingTime,
  namesIn,
  realPath,
  requireAbsolute,
  treeAt,
  walk,
  withoutFinalSlash,
} from "../../../host/files/index.ts";
import { onDisk } from "../../../host/system/index.ts";
import { dict, pythonStr } from "../../../python/index.ts";
import { compileRegex } from "../../common/regex.ts";

const DAY_MS = 86_400_000;
const off = withDefault(flag, false);

const byteCount = parameter("a size such as 500 or 10M", (value) => {
  const [, amount, prefix = "", unit] =
    /^(\d+(?:\.\d+)?) ?([KMGT]?)(I?B)?$/.exec(pythonStr(value).toUpperCase()) ?? [];
  if (amount === undefined) return INVALID;
  return Number(amount) * (unit === "B" ? 1000 : 1024) ** (prefix ? "KMGT".indexOf(prefix) + 1 : 0);
});

function anyCase<T>(inner: Parameter<T>): Parameter<T> {
  return parameter(inner.expects, (value) => inner.convert(pythonStr(value).toLowerCase()));
}

const tidyParams = {
  name: text,
  age: withDefault(integer, 0),
  matches: withDefault(listOf(text), [".*"]),
  rmdirs: off,
  size: withDefault(byteCount, 0),
  exclude: withDefault(listOf(text), []),
  full_path_match: off,
  time_comparison: withDefault(anyCase(oneOf("atime", "ctime", "mtime")), "atime"),
  age_size_logical_operator: withDefault(anyCase(oneOf("and", "or")), "or"),
  age_size_only: optional(
    parameter("age or size", (value) => value !== false && anyCase(oneOf("age", "size")).convert(value)),
  ),
  rmlinks: withDefault(flag, true),
};

/** A limit of 0 is none. Salt counts it as met, so that `age` alone removes every match. */
function isDue(stats: Stats, args: ArgumentsOf<typeof tidyParams>): boolean {
  const midnight = (time: number) => new Date(time).setHours(0, 0, 0, 0);
  const days = Math.round((midnight(Date.now()) - midnight(stats[`${args.time_comparison}Ms`])) / DAY_MS);
  const met: boolean[] = [];
  if (args.age > 0 && args.age_size_only !== "size") met.push(days >= args.age);
  if (args.size > 0 && args.age_size_only !== "age") met.push(stats.isFile() && stats.size >= args.size);
  return args.age_size_logical_operator === "and" || met.length === 0
    ? !met.includes(false)
    : met.includes(true);
}

/** The entries, children first. A folder goes only if all that it holds does. */
function removable(parentsFirst: Entry[]): Entry[] {
  const going = new Map<string, Entry>();
  for (const entry of parentsFirst.toReversed()) {
    const held = entry.stats.isDirectory() ? namesIn(entry.path) : [];
    if (held.every((name) => going.has(join(entry.path, name)))) going.set(entry.path, entry);
  }
  return [...going.values()];
}

function remove(entries: Entry[]): void {
  for (const { path, stats } of entries)
    if (entryAt(path)) (stats.isDirectory() ? rmdirSync : unlinkSync)(onDisk(path));
}

export const tidied = defineState({
  doc: "Removes the files under a folder that match by name, and by age in days or by size.",
  lacks: { followlinks: false },
  params: tidyParams,
  apply(args, context) {
    const root = requireAbsolute(args.name);
    if (!isDirectory(root)) throw new NotThereError(`${root} does not exist or is not a directory.`);
    if (realPath(root) === "/") throw new ExecutionError('Refusing to tidy "/"');
    const [matches, exclusions] = [
      args.matches.map((each) => compileRegex(each)),
      args.exclude.map((each) => compileRegex(each)),
    ];
    const due = [...walk(root)].filter(
      ({ stats }) =>
        (stats.isDirectory() ? args.rmdirs : args.rmlinks || !stats.isSymbolicLink()) && isDue(stats, args),
    );
    const named = limitingTime(() =>
      due.filter(({ path }) => {
        const fits = (pattern: RegExp) =>
          pattern.exec(args.full_path_match ? path : basename(path))?.index === 0;
        return matches.some(fits) && !exclusions.some(fits);
      }),
    );
    const going = removable(named);
    if (going.length === 0) return unchanged(`Nothing to remove from directory ${root}`);
    if (!context.test) remove(going);
    const comment = context.test
      ? `${root} is set for tidy`
      : `Removed ${going.length} files or directories from directory ${root}`;
    return changed(context, comment, dict({ removed: going.map(({ path }) => path) }));
  },
});

export const pruned = defineState({
  doc: "Removes a folder that is empty; with recurse, the empty ones under it too. older_than is in days.",
  strict: true,
  params: { name: text, recurse: off, ignore_errors: off, older_than: optional(integer) },
  apply({ name, ignore_errors, older_than, ...args }, context) {
    const root = withoutFinalSlash(join(requireAbsolute(name)));
    const stats = entryAt(root);
    if (!stats?.isDirectory()) return unchanged(`Directory ${root} is not present`);
    const recurse = args.recurse || ignore_errors;
    const folders = (recurse ? treeAt(root) : [{ path: root, stats }]).filter(
      (entry) =>
        entry.stats.isDirectory() && (!older_than || entry.stats.mtimeMs < Date.now() - older_than * DAY_MS),
    );
    const going = removable(folders);
    if (!context.test) remove(going);
    const deleted = going.map(({ path }) => path).sort();
    const changes = dict({ deleted: deleted.length === 0 ? undefined : recurse ? deleted : root });
    if (going.length < folders.length && !ignore_errors)
      return { result: false, comment: `Failed to remove directory ${root}: it is not empty`, changes };
    if (going.length === 0) return unchanged(`No directory to remove at ${root}`);
    if (context.test) return changed(context, `Directory ${root} is set for removal`, changes);
    return changed(
      context,
      recurse ? `Recursively removed empty directories under ${root}` : `Removed directory ${root}`,
      changes,
    );
  },
});
