import { existsSync } from "node:fs";
import { type ArgumentsOf, ExecutionError, flag, listOf, optional } from "../../../execution/index.ts";
import { joinLines, matching, readLines, singleLine } from "../../../host/files/index.ts";
import { type Dict, dict, isEqual } from "../../../python/index.ts";
import { keyParams, planKey, sharedKeyPath } from "./apt-key.ts";
import { type AptEntry, formatEntry, isSameSuite, overlaps, parseEntry } from "./apt-line.ts";
import { filesIn, type PlanContext, type RepositoryPlan } from "./repository.ts";

const word = matching("one word", /^[^\s#\]]+$/);
const commaList = listOf(matching("words separated by commas", /^[\w/., -]+$/));

export const aptParams = {
  // Trees give this to the other tools too, with the ending of their files.
  file: optional(singleLine),
  dist: optional(word),
  comps: optional(commaList),
  architectures: optional(commaList),
  signedby: optional(word),
  clean_file: optional(flag),
  consolidate: optional(flag),
  ...keyParams,
};
export type AptRequest = ArgumentsOf<typeof aptParams> & {
  name: string;
  enabled: boolean;
  comments?: string[];
};

const MAIN_LIST = "/etc/apt/sources.list";

function entryOf(name: string): AptEntry {
  const entry = parseEntry(name);
  if (entry) return entry;
  throw new ExecutionError(
    "An apt repository's name must be its whole line, as in 'deb https://host/path suite main'.",
  );
}

function wantedEntry(request: AptRequest): AptEntry {
  const entry = entryOf(request.name);
  const split = (items: string[]) =>
    items
      .join()
      .split(/[\s,]+/)
      .filter(Boolean);
  if (request.architectures) entry.options.set("arch", split(request.architectures).join());
  if (request.signedby) entry.options.set("signed-by", request.signedby);
  return {
    ...entry,
    disabled: !request.enabled,
    dist: request.dist ?? entry.dist,
    comps: request.comps ? split(request.comps) : entry.comps,
    comment: request.comments?.join(" ") ?? entry.comment,
  };
}

async function readLists(extra?: string): Promise<Map<string, string[]>> {
  const lists = new Map<string, string[]>();
  for (const path of [
    extra ?? MAIN_LIST,
    MAIN_LIST,
    ...(await filesIn("/etc/apt/sources.list.d", ".list")),
  ]) {
    lists.set(path, await readLines(path));
  }
  return lists;
}

/** Each entry of the lists, as `pkg.list_repos` gives it; with `like`, only those for that repository. */
export async function describeAptRepositories(like?: string): Promise<Dict[]> {
  const wanted = like === undefined ? undefined : entryOf(like);
  return [...(await readLists())].flatMap(([file, lines]) =>
    lines.flatMap((line) => {
      const entry = parseEntry(line);
      if (!entry || (wanted && !overlaps(wanted, entry))) return [];
      const { comps, disabled, dist, type, uri, options } = entry;
      const [architectures, signedby] = [
        options.get("arch")?.split(",") ?? [],
        options.get("signed-by") ?? "",
      ];
      return [
        dict({
          file,
          comps,
          disabled,
          enabled: !disabled,
          dist,
          type,
          uri,
          line: line.trim(),
          architectures,
          signedby,
        }),
      ];
    }),
  );
}

function settingsOf(entry: AptEntry): Dict {
  return dict({
    disabled: entry.disabled,
    comps: entry.comps.toSorted(),
    options: new Map(entry.options),
    comments: entry.comment,
  });
}

export async function planAptRepository(request: AptRequest, context: PlanContext): Promise<RepositoryPlan> {
  if (request.clean_file && !request.file) throw new ExecutionError("clean_file needs the file argument.");
  if (request.file !== undefined && !/^\/.*\.list$/.test(request.file))
    throw new ExecutionError("'file' must be an absolute path that ends in .list, or apt won't read it.");
  let wanted = wantedEntry(request);
  const lists = await readLists(request.file);
  const related = [...lists].flatMap(([path, lines]) =>
    lines.flatMap((line, at) => {
      const entry = parseEntry(line);
      if (!entry || (request.clean_file && path !== request.file)) return [];
      return (request.consolidate ? isSameSuite : overlaps)(entry, wanted) ? [{ path, at, entry }] : [];
    }),
  );
  const active = related.filter(({ entry }) => !entry.disabled);
  // A commented-out example in another file is not this repository.
  const found = active[0] ?? related.find(({ path }) => path === (request.file ?? path));
  const duplicates = request.consolidate ? active.slice(1) : [];
  if (request.consolidate) {
    wanted = {
      ...wanted,
      comps: [...new Set([wanted, ...active.map(({ entry }) => entry)].flatMap(({ comps }) => comps))],
    };
  }
  if (found && !request.comments && !wanted.comment) wanted = { ...wanted, comment: found.entry.comment };

  const path = found?.path ?? request.file ?? MAIN_LIST;
  const changes: Dict = found ? dict() : dict({ repo: request.name });
  for (const [key, value] of settingsOf(wanted)) {
    const old = found && settingsOf(found.entry).get(key);
    if (found && !isEqual(old, value)) changes.set(key, dict({ old, new: value }));
  }
  const lines = lists.get(path) ?? [];
  const hasOthers = lines.some((line, at) => at !== found?.at && parseEntry(line)?.disabled === false);
  if (found && request.clean_file && hasOthers) changes.set("clean_file", path);
  if (duplicates.length > 0)
    changes.set(
      "consolidated",
      duplicates.map((duplicate) => duplicate.path),
    );

  const files: RepositoryPlan["files"] = new Map();
  const key = await planKey(wanted, request, context);
  if (key) files.set(key.path, key.content);
  if (changes.size > 0) {
    lines[found?.at ?? lines.length] = formatEntry(wanted);
    for (const duplicate of duplicates.toReversed()) lists.get(duplicate.path)?.splice(duplicate.at, 1);
    for (const duplicate of duplicates) files.set(duplicate.path, joinLines(lists.get(duplicate.path) ?? []));
    files.set(path, joinLines(request.clean_file ? [formatEntry(wanted)] : lines));
  }
  if (key && found) changes.set("key", key.path);
  return { changes, files };
}

/** Takes the named components out of every list, and deletes a list that this leaves empty. */
export async function planAptRemoval(name: string): Promise<RepositoryPlan> {
  const unwanted = entryOf(name);
  const files: RepositoryPlan["files"] = new Map();
  let isSuiteInUse = false;
  for (const [path, lines] of await readLists()) {
    const kept = lines.flatMap((line) => {
      const entry = parseEntry(line);
      if (!entry || entry.disabled || !isSameSuite(entry, unwanted)) return [line];
      const comps = entry.comps.filter((comp) => unwanted.comps.length > 0 && !unwanted.comps.includes(comp));
      if (comps.length === 0) return [];
      isSuiteInUse = true;
      return [comps.length === entry.comps.length ? line : formatEntry({ ...entry, comps })];
    });
    if (!isEqual(kept, lines))
      files.set(path, kept.length > 0 || path === MAIN_LIST ? joinLines(kept) : undefined);
  }
  if (!isSuiteInUse && existsSync(sharedKeyPath(unwanted))) files.set(sharedKeyPath(unwanted), undefined);
  return { files, changes: files.size > 0 ? dict({ repo: name }) : dict() };
}
