import type { ExecutionFunction, PureFunction } from "../../../libs/execution/index.ts";
import { builtinModules } from "../../../libs/modules/index.ts";
import { type Dict, isTruthy, pythonStr } from "../../../libs/python/index.ts";
import { findSiteFiles } from "./site-files.ts";
import { loadSiteModules, siteStandIn } from "./site-modules.ts";

const modules: typeof builtinModules = {
  ...builtinModules,
  state: async () =>
    (await import("../../../libs/modules/state/functions.ts")).createState({ findFunction, listFunctions }),
  sys: async () => (await import("../../../libs/modules/sys/functions.ts")).createSys(listFunctions),
};

const FUNCTION_NAME = /^([\w-]+)\.(\w+)$/;

/** These read, or may call, any function, a site's own included. */
const REACHES_SITE_MODULES = /^(sys\.|mine\.(update|send|valid)$)/;

/**
 * Finds a function without loading any site module: for one of those, the answer is a stand-in that loads
 * it when invoked. Give the call's `kwargs` to learn the mode of that very call, since a template isolates it.
 */
export async function findFunction(
  name: string,
  opts: Dict,
  kwargs?: Dict,
): Promise<ExecutionFunction | undefined> {
  const [, moduleName, functionName] = FUNCTION_NAME.exec(name) ?? [];
  if (!moduleName || !functionName) return undefined;
  const builtin = await findBuiltin(moduleName, functionName);
  const siteFiles = await findSiteFiles(opts);
  const siteFile = siteFiles.get(moduleName);
  if (siteFile) {
    return siteStandIn(siteFile, name, builtin);
  }
  const rendersTemplate = builtin && "template" in builtin.params && isTruthy(kwargs?.get("template"));
  const isolated = rendersTemplate || (siteFiles.size > 0 && REACHES_SITE_MODULES.test(name));
  return builtin && isolated ? { ...builtin, mode: "isolated" } : builtin;
}

/** All functions, by full name and in order. It loads the site modules, and leaves out broken ones. */
export async function listFunctions(opts: Dict): Promise<Map<string, ExecutionFunction>> {
  const found = new Map<string, ExecutionFunction>();
  for (const [name, pure] of await loadPureFunctions()) found.set(name, adaptPure(name, pure));
  for (const [moduleName, load] of Object.entries(modules)) {
    for (const [name, definition] of Object.entries(await load()))
      found.set(`${moduleName}.${name}`, definition);
  }
  for (const [name, definition] of (await loadSiteModules(opts)).functions) found.set(name, definition);
  return new Map([...found].sort(([a], [b]) => (a < b ? -1 : 1)));
}

async function findBuiltin(moduleName: string, functionName: string): Promise<ExecutionFunction | undefined> {
  const module = Object.hasOwn(modules, moduleName) ? await modules[moduleName]?.() : undefined;
  if (module && Object.hasOwn(module, functionName)) return module[functionName];
  const name = `${moduleName}.${functionName}`;
  const pure = (await loadPureFunctions()).get(name);
  return pure && adaptPure(name, pure);
}

async function loadPureFunctions(): Promise<ReadonlyMap<string, PureFunction>> {
  return (await import("../../../libs/modules/pure.ts")).pureFunctions;
}

function adaptPure(name: string, pure: PureFunction): ExecutionFunction {
  return {
    ...pure,
    mode: "quick",
    async invoke(args, given, context) {
      const kwargs: Dict = new Map(given);
      const pillarenv = name.startsWith("pillar.") ? takePillarenv(kwargs, context.opts) : undefined;
      const { needsPillar } = pure;
      const needed = typeof needsPillar === "function" ? needsPillar(args, kwargs) : needsPillar;
      const pillar = needed ? await context.pillar(pillarenv ? { pillarenv } : undefined) : new Map();
      return pure.invoke(args, kwargs, {
        id: context.id,
        grains: context.grains(),
        pillar,
        opts: context.opts,
      });
    },
  };
}

function takePillarenv(kwargs: Dict, opts: Dict): string | undefined {
  // As in Salt, saltenv chooses the pillar only where the configuration says so.
  const implied = isTruthy(opts.get("pillarenv_from_saltenv")) ? kwargs.get("saltenv") : undefined;
  const chosen = kwargs.get("pillarenv") ?? implied ?? null;
  kwargs.delete("pillarenv");
  kwargs.delete("saltenv");
  return chosen === null ? undefined : pythonStr(chosen);
}
