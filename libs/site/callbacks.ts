import { readFile } from "node:fs/promises";
import * as v from "valibot";
import { childMethod, type Handler, maybe, onCall } from "../child/index.ts";
import { type ExecutionContext, ExecutionError, UnknownFunctionError } from "../execution/index.ts";
import { countField, dictField, namesField, valueField } from "../protocol/index.ts";
import { type Dict, isDict, pythonStr, type Value } from "../python/index.ts";
import { KINDS, type Kind } from "./claims.ts";
import type { Scope } from "./scope.ts";

/** What Python asks of Brine. Each call's arguments start with the number of its scope. */

const kindField = v.picklist(KINDS);
const text = v.string();
const sourceSchema = v.object({ path: text, text, sls: text, saltenv: text });
const targetSchema = v.object({ type: text, expr: v.union([text, namesField]), delimiter: text });
const factsSchema = v.object({ id: text, grains: dictField, pillar: dictField });
const yamlOptionsSchema = v.object({
  flowStyle: v.nullable(v.boolean()),
  indent: maybe(v.number()),
  width: maybe(v.number()),
  sortKeys: v.boolean(),
  allowUnicode: v.boolean(),
});

export function callbacks(scopeOf: (id: number) => Scope): Handler[] {
  function on<const Items extends v.TupleItems>(
    name: string,
    items: Items,
    answer: (scope: Scope, args: v.InferOutput<v.TupleSchema<Items, undefined>>) => unknown,
  ): Handler {
    const method = childMethod(`brine.${name}`, v.tuple([countField, v.tuple(items)]), v.unknown());
    return onCall(method, ([id, args]) => answer(scopeOf(id), args));
  }
  const how = v.object({ isBuiltin: v.boolean(), test: v.boolean() });
  return [
    on("fact", [v.picklist(["grains", "pillar", "opts"]), countField], async ({ context }, [name, held]) => {
      const data = name === "opts" ? context.opts : await context[name]();
      const version = versionOf(data);
      return version === held ? { version } : { version, data };
    }),
    on("source", [kindField, text], (scope, [kind, name]) => findSource(scope, kind, name)),
    on("find", [kindField, text], (scope, [kind, name]) => findFunction(scope, kind, name)),
    on("hasBuiltin", [kindField, text], ({ context }, [kind, name]) => hasBuiltin(context, kind, name)),
    on("names", [kindField], async ({ context }, [kind]) => {
      if (kind !== "modules")
        throw new ExecutionError(`Brine can't list its ${kind}. Look one up by its name.`);
      return [...(await context.catalog.listFunctions()).keys()];
    }),
    on("call", [kindField, text, v.array(valueField), dictField, how], async (scope, given) => {
      const [kind, name, args, kwargs, { isBuiltin, test }] = given;
      const { context, library } = scope;
      if (kind === "runners" && name === "salt.cmd") return callForRunner(context, args, kwargs);
      if (kind === "runners") return library.runRunner(name, args, kwargs, context);
      if (kind !== "states")
        return isBuiltin ? callBuiltin(context, name, args, kwargs) : context.call(name, args, kwargs);
      if (!("stateId" in context))
        throw new ExecutionError(`The state ${name} can be called only by a state.`);
      return (await import("./builtin-states.ts")).applyBuiltinState(name, args, kwargs, {
        ...context,
        test,
      });
    }),
    on("log", [v.picklist(["info", "warn", "error", "fatal"]), text], ({ context }, [level, message]) =>
      context.log(level, message),
    ),
    on(
      "render",
      [sourceSchema, text, dictField],
      async ({ context, library }, [source, renderer, variables]) => {
        if (library.renderSource) return library.renderSource(source, renderer, variables);
        const { openTemplates } = await import("../modules/common/templates.ts");
        return (await openTemplates(context)).renderSls(source, variables, renderer);
      },
    ),
    on("match", [targetSchema, factsSchema], async ({ context: { opts } }, [target, facts]) => {
      const { matchFacts } = await import("../sls/match-facts.ts");
      return matchFacts(target, { ...facts, opts }) === true;
    }),
    on("loadYaml", [text], async (_scope, [yaml]) => (await import("../yaml/index.ts")).loadYaml(yaml)),
    on("dumpYaml", [valueField, yamlOptionsSchema], async (_scope, [value, options]) =>
      (await import("../yaml/index.ts")).dumpYaml(value, options),
    ),
  ];
}

const versions = new WeakMap<Dict, number>();
let lastVersion = 0;

/** Python keeps the data that it was last sent, so that a thousand calls don't each decode the pillar. */
function versionOf(data: Dict): number {
  const version = versions.get(data) ?? ++lastVersion;
  versions.set(data, version);
  return version;
}

async function findSource({ library }: Scope, kind: Kind, name: string): Promise<object | null> {
  const shelf = await library.shelf(kind);
  const file = shelf.find(name);
  if (!file) return shelf.hasFolder(name) ? { isPackage: true } : null;
  const localPath = await file.fetch();
  const source = { shown: file.shown, localPath, code: await readFile(localPath) };
  return { source, isPackage: file.path.endsWith("/__init__.py") };
}

async function hasBuiltin({ catalog }: ExecutionContext, kind: Kind, name: string): Promise<boolean> {
  if (kind === "states") return (await catalog.findBuiltinState(name)) !== undefined;
  return kind === "modules" && (await catalog.findBuiltin(name)) !== undefined;
}

/** Tells Python where its own function is, or that Brine has it, or why there is none. */
async function findFunction({ context, library }: Scope, kind: Kind, name: string): Promise<object> {
  const isBuiltin = await hasBuiltin(context, kind, name);
  const found = await library.lookUp(kind, name, isBuiltin);
  if (found && "file" in found && (library.evaluates || kind === "utils"))
    return { path: found.file.path, attribute: found.attribute };
  if (found && "problem" in found) return { absence: `${name}: ${found.problem}` };
  if (found || isBuiltin || kind === "runners") return {};
  const why = library.whyAbsent(kind, name);
  return { absence: why ? `${name}: ${why}` : name };
}

/** The runner `salt.cmd` runs a function on this host, so only the site's own runners have it. */
function callForRunner(context: ExecutionContext, args: Value[], kwargs: Dict): Promise<Value> {
  const [fun = kwargs.get("fun") ?? null, ...rest] = args;
  const nested = kwargs.get("kwarg");
  const own = [...kwargs].filter(([key]) => key !== "fun" && key !== "kwarg");
  return context.call(pythonStr(fun), rest, new Map([...own, ...(isDict(nested) ? nested : [])]));
}

async function callBuiltin(
  context: ExecutionContext,
  name: string,
  args: Value[],
  kwargs: Dict,
): Promise<Value> {
  const found = await context.catalog.findBuiltin(name);
  if (!found) throw new UnknownFunctionError(name);
  return found.invoke(args, kwargs, {
    ...context,
    callDepth: context.callDepth + 1,
    setRetcode: () => undefined,
  });
}
