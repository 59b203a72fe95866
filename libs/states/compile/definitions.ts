import { compileGlob, isDict, pythonStr, type Value } from "../../python/index.ts";
import { NOTHING_TO_EXTEND } from "../error-marks.ts";
import { type Declaration, describeOrigin, describeState, type HighData, type Origin } from "./high-data.ts";
import { REQUISITE_KEYWORDS } from "./keywords.ts";

export type Arguments = Map<string, Value>;

/** One module's function under one id. With `names`, it stands for several states. */
export interface Definition {
  readonly id: string;
  readonly origin: Origin;
  readonly module: string;
  fun: string | undefined;
  readonly args: Arguments;
}

/** Checks the shape of each declaration, and applies `extend`. */
export function readDefinitions(high: HighData, errors: string[]): Definition[] {
  const byId = new Map(high.declarations.map((declared) => [declared.id, define(declared, errors)]));
  const isExcluded = exclusionTest(high.exclusions);
  for (const extension of high.extensions) {
    if (isExcluded({ origin: extension.origin })) continue;
    const changes = define(extension, errors);
    const targets = byId.get(extension.id) ?? findByName(byId, extension.id, changes[0]?.module);
    if (targets) for (const change of changes) extend(targets, change);
    else errors.push(cannotExtend(extension.id, extension.origin));
  }
  return [...byId.values()].flat();
}

export function exclusionTest(
  exclusions: readonly Value[],
): (state: { id?: string; origin: Origin }) => boolean {
  const ids = new Set<string | undefined>();
  const files: ((sls: string) => boolean)[] = [];
  for (const entry of exclusions) {
    if (isDict(entry) && entry.has("id")) ids.add(pythonStr(entry.get("id") ?? null));
    else files.push(compileGlob(pythonStr(isDict(entry) ? (entry.get("sls") ?? null) : entry)));
  }
  return ({ id, origin: { sls } }) => ids.has(id) || (sls !== undefined && files.some((test) => test(sls)));
}

export function cannotExtend(id: string, origin: Origin): string {
  return (
    `${NOTHING_TO_EXTEND} '${id}' in '${origin.env ?? "base"}:${origin.sls ?? "base"}'. It is not part of the high state.\n` +
    `Correct the ID in ${describeOrigin(origin)}, or include the SLS that declares it.`
  );
}

function define({ id, origin, modules }: Declaration, errors: string[]): Definition[] {
  const definitions: Definition[] = [];
  for (const [module, items] of modules) {
    const definition: Definition = { id, origin, module, fun: undefined, args: new Map() };
    if (Array.isArray(items)) {
      for (const item of items) {
        const fault = addItem(definition, item);
        if (fault) errors.push(`${fault} in ${describeState(definition)}`);
      }
      definitions.push(definition);
    } else if (items === null) {
      errors.push(
        `ID '${id}' in ${describeOrigin(origin)} contains a short declaration (${module}) with a trailing colon. ` +
          "Drop the colon, or give the state a list of arguments.",
      );
    } else errors.push(`State '${id}' in ${describeOrigin(origin)} is not formed as a list`);
  }
  return definitions;
}

/** Gives what is wrong with the item, without quoting it: it may hold a pillar value. */
function addItem(definition: Definition, item: Value): string | undefined {
  if (typeof item === "string") {
    if (/\s/.test(item.trim())) return "An argument seems to lack its ':', or the space after it,";
    if (definition.fun !== undefined) return `Too many functions declared for '${definition.module}'`;
    definition.fun = item;
  }
  // A template leaves `- ` behind where its condition was false.
  if (typeof item === "string" || item === null) return undefined;
  if (!isDict(item)) return "An argument is not of the form '- name: value'";
  for (const [written, value] of item) {
    const key = pythonStr(written);
    if (key === "names" && !Array.isArray(value)) return "The 'names' argument needs to be formed as a list";
    const repeats = key === "names" || key === "use" || (key.endsWith("_in") && REQUISITE_KEYWORDS.has(key));
    setArgument(definition.args, key, value, repeats);
  }
  return undefined;
}

function setArgument(args: Arguments, key: string, value: Value, append: boolean): void {
  const earlier = args.get(key);
  args.set(key, append && Array.isArray(earlier) && Array.isArray(value) ? [...earlier, ...value] : value);
}

function findByName(
  byId: Map<string, Definition[]>,
  name: string,
  module?: string,
): Definition[] | undefined {
  const found = [...byId.values()].filter((definitions) =>
    definitions.some((definition) => definition.module === module && definition.args.get("name") === name),
  );
  return found.length === 1 ? found[0] : undefined;
}

/** Requisites are added to, but for their `_in` forms and `use`; all else is replaced. */
function extend(targets: Definition[], change: Definition): void {
  const target = targets.find(({ module }) => module === change.module);
  if (!target) {
    const { id, origin } = targets[0] ?? change;
    targets.push({ ...change, id, origin });
    return;
  }
  target.fun = change.fun ?? target.fun;
  if (change.args.has("name")) target.args.delete("names");
  for (const [key, value] of change.args) {
    setArgument(
      target.args,
      key,
      value,
      REQUISITE_KEYWORDS.has(key) && !key.endsWith("_in") && key !== "use",
    );
  }
}
