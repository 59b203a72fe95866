import { type Dict, dict, isDict, pythonStr, typeName, type Value } from "../../python/index.ts";

/** Where a state was written. */
export interface Origin {
  /** Absent for states that came from a job's arguments. */
  readonly sls?: string;
  readonly env?: string;
  readonly file?: string;
}

/** One id of an SLS file: for each state module, the list of its function and arguments. */
export interface Declaration {
  readonly id: string;
  readonly origin: Origin;
  readonly modules: Map<string, Value>;
}

/** Rendered states, before `extend`, `exclude`, `names` and requisites are applied. */
export interface HighData {
  readonly declarations: Declaration[];
  readonly extensions: Declaration[];
  readonly exclusions: Value[];
}

const KEYWORDS = new Set<Value>(["include", "extend", "exclude"]);

export function emptyHighData(): HighData {
  return { declarations: [], extensions: [], exclusions: [] };
}

/** `SLS 'base:web' (web/init.sls)` */
export function describeOrigin({ sls, env = "base", file }: Origin): string {
  if (sls === undefined) return "the job's arguments";
  return `SLS '${env}:${sls}'${file ? ` (${file})` : ""}`;
}

export function describeState({ id, origin }: { id: string; origin: Origin }): string {
  return `state '${id}' in ${describeOrigin(origin)}`;
}

/** Reads one rendered SLS file, but for its `include`. It also takes back what `highDataValue` gives. */
export function readHighData(document: Dict, origin: Origin, errors: string[]): HighData {
  const high = emptyHighData();
  const shown = document.get("__extend__");
  const extensions = document.has("extend") ? [document.get("extend")] : Array.isArray(shown) ? shown : [];
  for (const extension of extensions) {
    if (isDict(extension)) high.extensions.push(...readDeclarations([...extension], origin, errors));
    else errors.push(`Extension value in ${describeOrigin(origin)} is not a dictionary`);
  }
  const exclusions = document.get("exclude") ?? document.get("__exclude__") ?? [];
  if (Array.isArray(exclusions) && exclusions.every(isExclusion)) high.exclusions.push(...exclusions);
  else {
    errors.push(
      `Exclude Declaration in ${describeOrigin(origin)} is not formed as a list of '- sls: NAME' and '- id: ID'`,
    );
  }
  const states = [...document].filter(([id]) => !KEYWORDS.has(id) && !isPrivate(id));
  return { ...high, declarations: readDeclarations(states, origin, errors) };
}

function isExclusion(entry: Value): boolean {
  return (
    typeof entry === "string" || (isDict(entry) && entry.size === 1 && (entry.has("sls") || entry.has("id")))
  );
}

function isPrivate(key: Value): boolean {
  return typeof key === "string" && key.startsWith("__");
}

function readDeclarations(entries: [Value, Value][], origin: Origin, errors: string[]): Declaration[] {
  const declarations: Declaration[] = [];
  for (const [id, written] of entries) {
    const where = `ID '${pythonStr(id)}' in ${describeOrigin(origin)}`;
    const body = typeof written === "string" && written.includes(".") ? dict({ [written]: [] }) : written;
    if (typeof id !== "string") {
      errors.push(`${where} is not formed as a string, but is a ${typeName(id)}. It may need to be quoted.`);
    } else if (isDict(body)) {
      const modules = readModules(body, (fault) => errors.push(`${where} ${fault}`));
      declarations.push({ id, origin: statedOrigin(body) ?? origin, modules });
    } else errors.push(`${where} is not a dictionary`);
  }
  return declarations;
}

function statedOrigin(body: Dict): Origin | undefined {
  const sls = body.get("__sls__");
  return typeof sls === "string" ? { sls, env: pythonStr(body.get("__env__") ?? "base") } : undefined;
}

/** Turns `file.managed: [...]` into `file: [..., managed]`. As in Salt, those come after the undotted ones. */
function readModules(body: Dict, report: (fault: string) => void): Map<string, Value> {
  const modules = new Map<string, Value>();
  const dotted: [string, Value[]][] = [];
  for (const [written, items] of body) {
    const key = pythonStr(written);
    if (isPrivate(key)) continue;
    if (key.includes(".") && Array.isArray(items)) dotted.push([key, items]);
    else modules.set(key, Array.isArray(items) ? [...items] : items);
  }
  for (const [key, items] of dotted) {
    const dot = key.indexOf(".");
    if (modules.has(key.slice(0, dot))) report("contains multiple state declarations of the same type");
    else modules.set(key.slice(0, dot), [...items, key.slice(dot + 1)]);
  }
  return modules;
}

/** What `state.show_sls` returns. */
export function highDataValue(high: HighData): Dict {
  const entry = ({ id, origin, modules }: Declaration): [Value, Value] => [
    id,
    new Map([...modules, ...dict({ __sls__: origin.sls, __env__: origin.env })]),
  ];
  const shown: Dict = new Map(high.declarations.map(entry));
  const extensions = high.extensions.map((extension) => new Map([entry(extension)]));
  if (extensions.length > 0) shown.set("__extend__", extensions);
  if (high.exclusions.length > 0) shown.set("__exclude__", high.exclusions);
  return shown;
}
