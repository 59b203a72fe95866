import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import {
  action,
  anyValue,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  flag,
  mapping,
  text,
  withDefault,
} from "../../execution/index.ts";
import { writeHostFile } from "../../host/files/index.ts";
import { grainsFilePath, loadGrains, readGrainsFile } from "../../host/grains/index.ts";
import { withFileLock } from "../../host/system/index.ts";
import {
  type Dict,
  dict,
  isDict,
  isEqual,
  isTruthy,
  pythonStr,
  traverse,
  type Value,
} from "../../python/index.ts";
import { dumpYaml } from "../../yaml/index.ts";
import { delimiter } from "../common/lookup.ts";

/** The function's answer, and the top-level grains to store. */
interface Edit {
  readonly answer: Value;
  readonly changes?: Dict;
  /** A grain set to `None` leaves the file. */
  readonly destructive?: boolean;
}

interface Assignment {
  readonly key: string;
  readonly val: Value;
  readonly force: boolean;
  readonly destructive: boolean;
  readonly delimiter: string;
}

const USE_FORCE = "Use 'force=True' to overwrite.";

/** `decide` sees the grains as they are on disk, under a lock, so that concurrent edits all take effect. */
async function editGrains(context: ExecutionContext, decide: (grains: Dict) => Edit): Promise<Value> {
  const cachedir = String(context.opts.get("cachedir"));
  await mkdir(cachedir, { recursive: true, mode: 0o700 });
  const { answer } = await withFileLock(join(cachedir, "grains.lock"), async () => {
    const edit = decide(await loadGrains(context));
    if (!edit.changes) return edit;
    const stored = await readGrainsFile(context.configDir);
    for (const [key, value] of edit.changes) {
      assertNotConfigured(key, context.opts);
      if (value === null && edit.destructive) stored.delete(key);
      else stored.set(key, value);
    }
    await writeHostFile(grainsFilePath(context.configDir), dumpYaml(stored, { flowStyle: false }));
    return edit;
  });
  await context.reloadGrains();
  return answer;
}

function assertNotConfigured(key: Value, opts: Dict): void {
  const configured = opts.get("grains");
  if (!isDict(configured) || !configured.has(key)) return;
  if (isTruthy(opts.get("grains_deep_merge")) && isDict(configured.get(key))) return;
  throw new ExecutionError(
    `The grain '${pythonStr(key)}' is set in the minion's configuration, which overrides the grains file. ` +
      "Change it there, or move it to the grains file.",
  );
}

const isCollection = (value: Value | undefined) => Array.isArray(value) || isDict(value);

/** Puts `val` at the key's path, and gives the changed top-level grain, or why it can't be done. */
function place(grains: Dict, { key, val, force, destructive, delimiter }: Assignment): Dict | string {
  const path = key.split(delimiter);
  let value = val;
  while (path.length > 1) {
    const step = path.pop() ?? "";
    const found = traverse(grains, path.join(delimiter), delimiter);
    const parent = found === undefined ? new Map() : found;
    const removing = value === null && destructive;
    if (isDict(parent)) {
      const name = [...parent.keys()].find((known) => pythonStr(known) === step) ?? step;
      if (removing) parent.delete(name);
      else parent.set(name, value);
      value = parent;
    } else if (Array.isArray(parent)) {
      value = placeInList(parent, step, value, removing);
    } else if (parent === step || force) {
      value = new Map([[step, value]]);
    } else {
      const held = `The key '${path.join(delimiter)}' value is '${pythonStr(parent)}'`;
      return `${held}, which is different from the provided key '${step}'. ${USE_FORCE}`;
    }
  }
  return new Map([[path[0] ?? "", value]]);
}

/** A step into a list is an index, a member to turn into a mapping, or a key of a mapping in it. */
function placeInList(list: Value[], step: string, value: Value, removing: boolean): Value[] {
  if (/^\d+$/.test(step) && Number(step) < list.length) {
    return removing ? list.toSpliced(Number(step), 1) : list.with(Number(step), value);
  }
  const holds = (item: Value) => item === step || (isDict(item) && item.has(step));
  if (!list.some(holds)) return removing ? list : [...list, new Map([[step, value]])];
  return list.flatMap((item): Value[] => {
    if (!holds(item)) return [item];
    const entry: Dict = new Map(isDict(item) ? item : []).set(step, value);
    if (removing) entry.delete(step);
    return entry.size > 0 ? [entry] : [];
  });
}

function assign(grains: Dict, assignment: Assignment): Edit {
  const { key, val, force, destructive, delimiter } = assignment;
  const unchanged = (comment: string, result: boolean) => ({
    answer: dict({ comment, changes: dict(), result }),
  });
  const existing = traverse(grains, key, delimiter);
  if (isEqual(existing, val) && !(val === null && destructive))
    return unchanged("Grain is already set", true);
  if (!force && isCollection(existing)) {
    return unchanged(`The key '${key}' exists but is a dict or a list. ${USE_FORCE}`, false);
  }
  if (!force && existing !== undefined && existing !== null && isCollection(val)) {
    return unchanged(`The key '${key}' exists and the given value is a dict or a list. ${USE_FORCE}`, false);
  }
  const changes = place(grains, assignment);
  if (typeof changes === "string") return unchanged(changes, false);
  return { answer: dict({ comment: "", changes, result: true }), changes, destructive };
}

/** `change` gives the new list, or why there is none. */
function editList(
  { key, delimiter, convert }: { key: string; delimiter: string; convert?: boolean },
  context: ExecutionContext,
  change: (list: Value[]) => Value[] | string,
): Promise<Value> {
  return editGrains(context, (grains) => {
    const found = traverse(grains, key, delimiter);
    const current =
      found === undefined || (convert && found === null) ? [] : convert ? [found].flat() : found;
    const val = Array.isArray(current) ? change(current) : `The key ${key} is not a valid list`;
    const changes =
      typeof val === "string"
        ? val
        : place(grains, { key, val, delimiter, force: false, destructive: false });
    return typeof changes === "string" ? { answer: changes } : { answer: changes, changes };
  });
}

const off = withDefault(flag, false);
// Pillar is never stale, so there is no refresh to leave out.
const refresh_pillar = withDefault(flag, true);

export const functions: ExecutionModule = {
  setval: action(
    "Stores one top-level grain in the grains file. With destructive=True, a value of None removes it.",
    { key: text, val: anyValue, destructive: off, refresh_pillar },
    ({ key, val, destructive }, context) => {
      const changes: Dict = new Map([[key, val]]);
      return editGrains(context, () => ({ answer: changes, changes, destructive }));
    },
  ),
  setvals: action(
    "Stores a mapping of top-level grains in the grains file.",
    { grains: mapping, destructive: off, refresh_pillar },
    ({ grains: changes, destructive }, context) =>
      editGrains(context, () => ({ answer: changes, changes, destructive })),
  ),
  set: action(
    "Sets a grain by its path, such as site:rack. Replacing a mapping or a list, or with one, takes force=True.",
    { key: text, val: withDefault(anyValue, ""), force: off, destructive: off, delimiter },
    (named, context) => editGrains(context, (current) => assign(current, named)),
  ),
  delval: action(
    "Sets a grain to None; with destructive=True, removes it.",
    { key: text, destructive: off, force: off },
    (named, context) =>
      editGrains(context, (current) => assign(current, { ...named, val: null, delimiter: ":" })),
  ),
  delkey: action(
    "Removes a grain. A mapping or a list takes force=True.",
    { key: text, force: off },
    (named, context) =>
      editGrains(context, (current) =>
        assign(current, { ...named, val: null, destructive: true, delimiter: ":" }),
      ),
  ),
  append: action(
    "Adds a value, or each of a list, to a list grain. convert=True first turns another kind of grain into a list.",
    { key: text, val: anyValue, convert: off, delimiter },
    ({ val, ...named }, context) =>
      editList(named, context, (list) =>
        list.some((item) => isEqual(item, val))
          ? `The val ${pythonStr(val)} was already in the list ${named.key}`
          : list.concat(val),
      ),
  ),
  remove: action(
    "Removes a value from a list grain.",
    { key: text, val: anyValue, delimiter },
    ({ val, ...named }, context) =>
      editList(named, context, (list) => {
        const at = list.findIndex((item) => isEqual(item, val));
        return at < 0 ? `The val ${pythonStr(val)} was not in the list ${named.key}` : list.toSpliced(at, 1);
      }),
  ),
};
