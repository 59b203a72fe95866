import { readdir } from "node:fs/promises";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import {
  anyValue,
  defineFunction,
  type ExecutionContext,
  ExecutionError,
  type ExecutionFunction,
  type ExecutionModule,
  type ParameterList,
  type SiteModule,
  withDefault,
} from "../../../libs/execution/index.ts";
import { errorCode } from "../../../libs/host/system/index.ts";
import { type Dict, fromPlain, isDict, toPlain } from "../../../libs/python/index.ts";

type SiteCode = (...args: unknown[]) => unknown;

const MODULE_FILE = /^([A-Za-z0-9][\w-]*)\.[cm]?js$/;

let forbidden = false;

/** The daemon calls this once: a site's code may loop or crash, so it runs only in a job's own process. */
export function forbidSiteModules(): void {
  forbidden = true;
}

/** The modules in the folders of `module_dirs`, by name. An earlier folder wins. */
export async function findSiteModules(opts: Dict): Promise<Map<string, SiteModule>> {
  const found = new Map<string, SiteModule>();
  for (const folder of [opts.get("module_dirs")].flat()) {
    if (typeof folder !== "string") continue;
    // A folder that can't be read must not take the built-in functions down with it.
    const entries = await readdir(folder).catch(() => []);
    for (const entry of entries.sort()) {
      const name = MODULE_FILE.exec(entry)?.[1];
      if (name && !found.has(name))
        found.set(name, { load: () => loadSiteModule(join(resolve(folder), entry)) });
    }
  }
  return found;
}

async function loadSiteModule(file: string): Promise<ExecutionModule> {
  if (forbidden) {
    throw new ExecutionError(
      `The site module ${file} can't be reached from this function. Call it directly.`,
    );
  }
  try {
    const exported: Record<string, unknown> = Object(await importFile(file));
    const members = Object.entries({ ...Object(exported.default), ...exported });
    return Object.fromEntries(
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
