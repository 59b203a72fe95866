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
} from "../execution/index.ts";
import { pureFunctions } from "../functions/index.ts";
import { type Dict, pythonStr, type Value } from "../protocol/value/index.ts";
import type { FileRoots } from "../roots/index.ts";
import type { PathKind } from "./probe.ts";

/** What the functions of a pillar template reach, besides the facts. */
export interface Surroundings {
  readonly facts: Facts;
  readonly roots: FileRoots;
  log(level: "debug" | "warn", message: string): void;
  probe(path: string): PathKind;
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

const OWN_FUNCTIONS = new Map<string, Call>([
  ["log.debug", logging("debug")],
  ["log.info", logging("debug")],
  ["log.warning", logging("warn")],
  ["log.error", logging("warn")],
  ["log.critical", logging("warn")],
  ["log.exception", logging("warn")],
  ["file.file_exists", probing("file")],
  ["file.directory_exists", probing("directory")],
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
