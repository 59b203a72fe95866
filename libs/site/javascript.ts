import { existsSync, statSync } from "node:fs";
import { cp, mkdir, readdir, rename, rm, utimes, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { extname, join, parse } from "node:path";
import { pathToFileURL } from "node:url";
import {
  anyValue,
  defineFunction,
  type ExecutionContext,
  ExecutionError,
  type ExecutionFunction,
  type ParameterList,
  withDefault,
} from "../execution/index.ts";
import { errorCode, temporaryBeside } from "../host/system/index.ts";
import { type Dict, fromPlain, isDict, toPlain } from "../python/index.ts";
import { digestOf, isPython } from "./claims.ts";
import type { Loaded } from "./scope.ts";
import type { Shelf, SiteFile } from "./shelf.ts";

type Exported = (...args: unknown[]) => unknown;

const KEEP_OLD_COPIES_MS = 7 * 86_400_000;

/** Runs a site's JavaScript file in this process. */
export async function loadJavaScript(site: SiteFile, shelf: Shelf, opts: Dict): Promise<Loaded> {
  const fetched = await site.fetch();
  // A file from the master lies under its hash, where Node knows neither its type nor its neighbours.
  const file = extname(fetched) ? fetched : join(await copyOf(shelf, opts), site.path);
  try {
    const exported: Record<string, unknown> = Object(await importFile(file));
    const members = Object.entries({ ...Object(exported.default), ...exported })
      .filter((entry): entry is [string, Exported] => typeof entry[1] === "function")
      .filter(([name]) => /^[A-Za-z]\w*$/.test(name) && name !== "default")
      .map(([name, code]) => [name, wrap(name, code, site.shown)] as const);
    return { names: [parse(site.path).name], members: new Map(members) };
  } catch (cause) {
    const problem = `The site module ${site.shown} failed to load${lineOf(cause, file)}: ${messageOf(cause)}`;
    return { problem, isBroken: true };
  }
}

/** A folder with the master's `_modules` as they are now. Jobs share it for as long as those are unchanged. */
async function copyOf({ served }: Shelf, opts: Dict): Promise<string> {
  const files = await Promise.all(
    [...served.values()]
      .filter(({ path }) => !isPython(path))
      .map(async (file) => [file.path, await file.fetch()] as const),
  );
  const copies = join(String(opts.get("cachedir")), "site-modules");
  const folder = join(copies, digestOf(files.flat()));
  const now = new Date();
  if (!existsSync(folder)) {
    const draft = temporaryBeside(folder);
    await mkdir(draft, { recursive: true, mode: 0o700 });
    // No package.json further up may decide what a .js file is.
    await writeFile(join(draft, "package.json"), "{}");
    for (const [path, localPath] of files) await cp(localPath, join(draft, path));
    // Another job may have made the same copy meanwhile.
    await rename(draft, folder).catch(() => rm(draft, { recursive: true }));
    for (const name of await readdir(copies)) {
      const usedAt = statSync(join(copies, name), { throwIfNoEntry: false })?.mtimeMs ?? Number(now);
      if (Number(now) - usedAt > KEEP_OLD_COPIES_MS)
        await rm(join(copies, name), { recursive: true, force: true });
    }
  }
  await utimes(folder, now, now);
  return folder;
}

async function importFile(file: string): Promise<unknown> {
  try {
    return createRequire(file)(file);
  } catch (error) {
    if (!errorCode(error)?.startsWith("ERR_REQUIRE_")) throw error;
    return import(pathToFileURL(file).href);
  }
}

function wrap(name: string, code: Exported, file: string): ExecutionFunction {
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
