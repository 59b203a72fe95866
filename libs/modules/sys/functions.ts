import {
  defineFunction,
  type ExecutionContext,
  ExecutionError,
  type ExecutionFunction,
  type ExecutionModule,
  isDirectCall,
  moduleOf,
  type Signature,
  usageOf,
} from "../../execution/index.ts";
import { dict, globMatches, pythonStr, type Value } from "../../python/index.ts";

type Entry = [name: string, definition: Signature & { doc?: string }];

/** A pattern is a module's name, a function's, or a glob over functions. Without any, all are selected. */
async function select(patterns: string[], context: ExecutionContext): Promise<Entry[]> {
  for (const [moduleName, failure] of (await context.catalog.site?.loadModules())?.failures ?? []) {
    if (patterns.some((pattern) => pattern.split(".")[0] === moduleName)) throw new ExecutionError(failure);
    if (isDirectCall(context)) context.log("warn", failure);
  }
  return choose([...(await context.catalog.listFunctions())], patterns);
}

async function selectStates(patterns: string[], context: ExecutionContext): Promise<Entry[]> {
  return choose([...(await context.catalog.listStates())], patterns);
}

function choose(all: Entry[], patterns: string[]): Entry[] {
  const selects = (name: string) => (pattern: string) =>
    pattern.replace(/\.$/, "") === moduleOf(name) || globMatches(pattern, name);
  return patterns.length === 0 ? all : all.filter(([name]) => patterns.some(selects(name)));
}

function defineListing(
  doc: string,
  present: (entries: Entry[]) => Value,
  source = select,
): ExecutionFunction {
  return defineFunction({
    doc: `${doc} Give names of modules or functions, or globs, to choose some.`,
    // The daemon never holds the states.
    mode: source === select ? "quick" : "isolated",
    needs: ["siteModules"],
    params: {},
    varargs: "args",
    async run(_named, context, { args }) {
      return present(await source(args.map(pythonStr).filter(Boolean), context));
    },
  });
}

function argspecOf({ params, varargs, varkwargs }: Signature): Value {
  const names = Object.keys(params);
  const defaults = Object.values(params).flatMap(({ fallback }) => (fallback ? [fallback.shown] : []));
  return dict({
    args: names.length > 0 ? names : null,
    defaults: defaults.length > 0 ? defaults : null,
    varargs: varargs ? true : null,
    kwargs: varkwargs ? true : null,
  });
}

const usages = (entries: Entry[]) =>
  new Map(entries.map(([name, definition]) => [name, usageOf(name, definition)]));
const argspecs = (entries: Entry[]) =>
  new Map(entries.map(([name, definition]) => [name, argspecOf(definition)]));
const functionNames = (entries: Entry[]) => entries.map(([name]) => name);
const moduleNames = (entries: Entry[]) => [...new Set(entries.map(([name]) => moduleOf(name)))];

export const functions: ExecutionModule = {
  doc: defineListing("Returns the signature and documentation of functions.", usages),
  argspec: defineListing("Returns the parameters of functions.", argspecs),
  list_functions: defineListing("Returns the names of functions.", functionNames),
  list_modules: defineListing("Returns the names of modules.", moduleNames),
  state_doc: defineListing(
    "Returns the signature and documentation of state functions.",
    usages,
    selectStates,
  ),
  state_argspec: defineListing("Returns the parameters of state functions.", argspecs, selectStates),
  list_state_functions: defineListing("Returns the names of state functions.", functionNames, selectStates),
  list_state_modules: defineListing("Returns the names of state modules.", moduleNames, selectStates),
  reload_modules: defineFunction({
    doc: "Loads the site modules, and fails with the name of each broken one.",
    mode: "quick",
    needs: ["siteModules"],
    params: {},
    async run(_named, { catalog }) {
      const failures = new Set((await catalog.site?.loadModules())?.failures.values());
      if (failures.size > 0) throw new ExecutionError([...failures].join("\n"));
      return true;
    },
  }),
};
