import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import {
  anyValue,
  defineFunction,
  type ExecutionContext,
  ExecutionError,
  type ExecutionFunction,
  type ParameterList,
  UnknownFunctionError,
  withDefault,
} from "../../../libs/execution/index.ts";
import { errorCode } from "../../../libs/host/system/index.ts";
import { type Dict, fromPlain, isDict, toPlain } from "../../../libs/python/index.ts";
import { findSiteFiles } from "./site-files.ts";

type SiteCode = (...args: unknown[]) => unknown;

let forbidden = false;

/** The daemon calls this once: a site's code may loop or crash, so it runs only in a job's own process. */
export function forbidSiteModules(): void {
  forbidden = true;
}

/** Stands for `module.function` of a site module that hasn't been loaded, or else for the built-in one. */
export function siteStandIn(file: string, name: string, builtin?: ExecutionFunction): ExecutionFunction {
  return {
    params: {},
    varargs: "args",
    varkwargs: "kwargs",
    doc: `From the site module ${file}.`,
    mode: "isolated",
    outputter: builtin?.outputter,
    async invoke(args, kwargs, context) {
      const found = (await loadSiteModule(file)).get(name.slice(name.indexOf(".") + 1)) ?? builtin;
      if (!found) throw new UnknownFunctionError(name);
      return found.invoke(args, kwargs, context);
    },
  };
}

/** The functions of all site modules by full name, and why each broken module failed to load. */
export async function loadSiteModules(
  opts: Dict,
): Promise<{ functions: Map<string, ExecutionFunction>; failures: Map<string, string> }> {
  const functions = new Map<string, ExecutionFunction>();
  const failures = new Map<string, string>();
  for (const [moduleName, file] of await findSiteFiles(opts)) {
    try {
      for (const [name, found] of await loadSiteModule(file)) functions.set(`${moduleName}.${name}`, found);
    } catch (error) {
      failures.set(moduleName, messageOf(error));
    }
  }
  return { functions, failures };
}

async function loadSiteModule(file: string): Promise<Map<string, ExecutionFunction>> {
  if (forbidden) {
    throw new ExecutionError(
      `The site module ${file} can't be reached from this function. Call it directly.`,
    );
  }
  try {
    const exported: Record<string, unknown> = Object(await importFile(file));
    const members = Object.entries({ ...Object(exported.default), ...exported });
    return new Map(
      members
        .filter((entry): entry is [string, SiteCode] => typeof entry[1] === "function")
        .filter(([name]) => /^[A-Za-z]\w*$/.test(name) && name !== "default")
        .map(([name, code]) => [name, wrap(name, code, file)]),
    );
  } catch (cause) {
    throw new ExecutionError(
      `The site module ${file} failed to load${lineOf(cause, file)}: ${messageOf(cause)}`,
      { cause },
    );
  }
}

async function importFile(file: string): Promise<unknown> {
  try {
    return createRequire(file)(file);
  } catch (error) {
    if (!errorCode(error)?.startsWith("ERR_REQUIRE_")) throw error;
    return import(pathToFileURL(file).href);
  }
}

function wrap(name: string, code: SiteCode, file: string): ExecutionFunction {
  const doc = "doc" in code && typeof code.doc === "string" ? code.doc : `From the site module ${file}.`;
  const declared = "params" in code ? parametersOf(name, code.params) : undefined;
  return defineFunction({
    doc,
    mode: "isolated",
    ...(declared ? { params: declared } : { params: {}, varargs: "args", varkwargs: "kwargs" }),
    async run(named, context, surplus) {
      const args = declared ? Object.values(named).map((value) => fromPlain(value)) : surplus.args;
      try {
        return fromPlain(await code.apply(siteContext(context, surplus.kwargs), args.map(toPlain)));
      } catch (cause) {
        if (cause instanceof ExecutionError) throw cause;
        throw new ExecutionError(`${name} in ${file} failed: ${messageOf(cause)}`, { cause });
      }
    },
  });
}

/** Reads `["path", { depth: 1 }]`: names of required parameters, and names with their defaults. */
function parametersOf(name: string, declared: unknown): ParameterList {
  const list = fromPlain(declared);
  if (!Array.isArray(list) || !list.every((item) => typeof item === "string" || isDict(item))) {
    throw new TypeError(`${name}.params must be a list such as ["path", { depth: 1 }].`);
  }
  const params: ParameterList = {};
  for (const item of list) {
    if (typeof item === "string") params[item] = anyValue;
    else for (const [key, fallback] of item) params[String(key)] = withDefault(anyValue, fallback);
  }
  return params;
}

/** What a site function gets as `this`. Only plain data crosses it. */
function siteContext(context: ExecutionContext, kwargs: Dict) {
  const call = async (fun: string, args: unknown = [], keywords: unknown = {}) => {
    const named = fromPlain(keywords);
    if (!isDict(named)) throw new TypeError("Keyword arguments must be an object.");
    return toPlain(await context.call(fun, [fromPlain(args)].flat(), named));
  };
  return {
    id: context.id,
    jid: context.jid,
    signal: context.signal,
    kwargs: toPlain(kwargs),
    grains: toPlain(context.grains()),
    opts: toPlain(context.opts),
    pillar: async () => toPlain(await context.pillar()),
    call,
    run: (command: unknown, options: object = {}) =>
      call("cmd.run_all", [command], { python_shell: typeof command === "string", ...options }),
    setRetcode(retcode: unknown) {
      if (!Number.isSafeInteger(retcode)) throw new TypeError("A retcode must be a whole number.");
      context.setRetcode(Number(retcode));
    },
  };
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function lineOf(error: unknown, file: string): string {
  const line = error instanceof Error && /^\d+/.exec(error.stack?.split(`${file}:`)[1] ?? "")?.[0];
  return line ? ` at line ${line}` : "";
}
