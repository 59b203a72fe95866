import { join, resolve } from "node:path";
import {
  anyValue,
  bindArguments,
  type Facts,
  InvalidArgumentsError,
  optional,
  text,
  UnknownFunctionError,
  UnknownKeywordsError,
  withDefault,
} from "../execution/index.ts";
import { pureFunctions } from "../modules/pure.ts";
import { type Dict, pythonStr, type Value } from "../python/index.ts";
import type { FileRoots } from "../roots/index.ts";
import type { PathKind } from "./probe.ts";

interface Text {
  readonly path: string;
  readonly text: string;
}

/** What the functions of a pillar template reach, besides the facts. */
export interface Surroundings {
  readonly facts: Facts;
  readonly roots: FileRoots;
  log(level: "debug" | "warn", message: string): void;
  probe(path: string): PathKind;
  /** Throws unless the absolute path is a file in the roots. */
  read(path: string): Text;
  render(source: Text, defaultRenderer: string, variables: Dict): Value;
}

type Call = (args: Value[], kwargs: Dict, around: Surroundings) => Value;

function logging(level: "debug" | "warn"): Call {
  return (args, kwargs, around) => {
    around.log(
      level,
      pythonStr(bindArguments({ params: { message: anyValue } }, args, kwargs).named.message),
    );
    return true;
  };
}

function probing(kind: PathKind): Call {
  return (args, kwargs, around) => {
    const { path } = bindArguments({ params: { path: text } }, args, kwargs).named;
    return path !== "" && around.probe(resolve(path)) === kind;
  };
}

const pillarFileExists: Call = (args, kwargs, { roots, probe }) => {
  const { named } = bindArguments({ params: { path: text, saltenv: optional(text) } }, args, kwargs);
  return (named.saltenv ? [named.saltenv] : roots.environmentsSync())
    .flatMap((env) => roots.folders(env))
    .some((folder) => probe(join(folder, named.path)) === "file");
};

const readFile: Call = (args, kwargs, { read }) =>
  read(bindArguments({ params: { path: text } }, args, kwargs).named.path).text;

const RENDERER_PARAMS = {
  path: optional(text),
  string: optional(text),
  default_renderer: withDefault(text, "jinja|yaml"),
};

const renderOther: Call = (args, kwargs, { read, render }) => {
  const { named, surplus } = bindArguments({ params: RENDERER_PARAMS, varkwargs: "variables" }, args, kwargs);
  if (!named.path && !named.string) throw new InvalidArgumentsError("give either 'path' or 'string'");
  const source = named.path ? read(named.path) : { path: "<string>", text: named.string ?? "" };
  return render(source, named.default_renderer, surplus.kwargs);
};

const OWN_FUNCTIONS = new Map<string, Call>([
  ["log.debug", logging("debug")],
  ["log.info", logging("debug")],
  ["log.warning", logging("warn")],
  ["log.error", logging("warn")],
  ["log.critical", logging("warn")],
  ["log.exception", logging("warn")],
  ["file.file_exists", probing("file")],
  ["file.directory_exists", probing("directory")],
  ["file.read", readFile],
  ["slsutil.renderer", renderOther],
  ["pillar.file_exists", pillarFileExists],
]);

export function hasTemplateFunction(name: string): boolean {
  return pureFunctions.has(name) || OWN_FUNCTIONS.has(name);
}

export function callTemplateFunction(name: string, args: Value[], kwargs: Dict, around: Surroundings): Value {
  try {
    const pure = pureFunctions.get(name);
    if (pure) return pure.invoke(args, kwargs, around.facts);
    const own = OWN_FUNCTIONS.get(name);
    if (own) return own(args, kwargs, around);
  } catch (error) {
    if (!(error instanceof UnknownKeywordsError)) throw error;
    // Its own message shows the values too.
    throw new InvalidArgumentsError(`unknown keyword arguments: ${error.keywords.join(", ")}`);
  }
  throw new UnknownFunctionError(name);
}
