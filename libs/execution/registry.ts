import type { Dict, Value } from "../python/index.ts";
import { adaptPure } from "./adapt-pure.ts";
import type { Catalog, ExecutionFunction, RunMode, StateFunction } from "./context.ts";
import type { ExecutionModule } from "./definition.ts";
import { ExecutionError, UnknownFunctionError } from "./errors.ts";
import { needsOf } from "./needs.ts";
import type { Need } from "./parameters.ts";
import type { PillarFunction, PillarModule } from "./pillar-function.ts";
import type { PureModule } from "./pure-function.ts";
import type { StateModule } from "./state-function.ts";

/** The kinds of thing that a module may offer. */
interface Parts {
  readonly pure: PureModule;
  readonly functions: ExecutionModule;
  readonly states: StateModule;
  readonly inPillar: PillarModule;
}

/** Each part is a file that exports it under the part's name, and is loaded on first use. */
export type ModuleList = Readonly<
  Record<string, { readonly [Kind in keyof Parts]?: () => Promise<Pick<Parts, Kind>> }>
>;

/** A module that a site has added. Its code may loop or crash, so finding it doesn't load it. */
export interface SiteModule {
  /** Rejects with an `ExecutionError` when the module is broken. */
  load(): Promise<ExecutionModule>;
}

interface Request {
  readonly fun: string;
  readonly args: readonly Value[];
  readonly kwargs: Dict;
}

const FUNCTION_NAME = /^([\w-]+)\.(\w+)$/;

/** Finds functions and states by name, among the modules that it is handed. A site's function wins. */
export class Registry implements Catalog {
  readonly #modules: ModuleList;
  readonly #findSiteModules: () => Promise<ReadonlyMap<string, SiteModule>>;

  constructor(modules: ModuleList, findSiteModules = async () => new Map<string, SiteModule>()) {
    this.#modules = modules;
    this.#findSiteModules = findSiteModules;
  }

  async findFunction(name: string): Promise<ExecutionFunction | undefined> {
    const [, module, fun] = FUNCTION_NAME.exec(name) ?? [];
    if (!module || !fun) return undefined;
    const builtin = await this.#findBuiltin(name);
    const site = (await this.#findSiteModules()).get(module);
    if (!site) return builtin;
    // Stands for a function that the site's module may or may not have.
    return {
      params: {},
      varargs: "args",
      varkwargs: "kwargs",
      doc: "From a site module.",
      mode: "isolated",
      outputter: builtin?.outputter,
      async invoke(args, kwargs, context) {
        const found = own(await site.load(), fun) ?? builtin;
        if (!found) throw new UnknownFunctionError(name);
        return found.invoke(args, kwargs, context);
      },
    };
  }

  async listFunctions(): Promise<Map<string, ExecutionFunction>> {
    const pure = (await this.#all("pure")).map(([name, found]) => [name, adaptPure(found)] as const);
    const { functions: site } = await this.loadSiteModules();
    const byName = new Map([...pure, ...(await this.#all("functions")), ...site]);
    return new Map([...byName].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  async loadSiteModules(): ReturnType<Catalog["loadSiteModules"]> {
    const functions = new Map<string, ExecutionFunction>();
    const failures = new Map<string, string>();
    for (const [module, site] of await this.#findSiteModules()) {
      try {
        for (const [name, found] of fullyNamed(module, await site.load())) functions.set(name, found);
      } catch (error) {
        if (!(error instanceof ExecutionError)) throw error;
        failures.set(module, error.message);
      }
    }
    return { functions, failures };
  }

  async findState(module: string, fun: string): Promise<StateFunction | undefined> {
    return own(await this.#load(module, "states"), fun);
  }

  async listStates(): Promise<Map<string, StateFunction>> {
    return new Map((await this.#all("states")).sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  /** All that pillar templates can call, by full name. */
  async listPillarFunctions(): Promise<Map<string, PillarFunction>> {
    return new Map([...(await this.#all("pure")), ...(await this.#all("inPillar"))]);
  }

  /** What the built-in function of that name needs for this call. A site's function may fall back on it. */
  async needsOf({ fun, args, kwargs }: Request): Promise<Need[]> {
    const builtin = await this.#findBuiltin(fun);
    return builtin ? needsOf(builtin, args, kwargs) : [];
  }

  /** How this very call must run. An unknown function fails at once, so it is quick. */
  async modeOf({ fun, args, kwargs }: Request): Promise<RunMode> {
    const found = await this.findFunction(fun);
    if (!found) return "quick";
    const needs = needsOf(found, args, kwargs);
    const loadsSiteCode = needs.includes("siteModules") && (await this.#findSiteModules()).size > 0;
    return loadsSiteCode || needs.includes("ownProcess") ? "isolated" : found.mode;
  }

  async #findBuiltin(name: string): Promise<ExecutionFunction | undefined> {
    const [, module = "", fun = ""] = FUNCTION_NAME.exec(name) ?? [];
    const found = own(await this.#load(module, "functions"), fun);
    if (found) return found;
    const pure = own(await this.#load(module, "pure"), fun);
    return pure && adaptPure(pure);
  }

  async #load<Kind extends keyof Parts>(module: string, kind: Kind): Promise<Parts[Kind] | undefined> {
    const load: (() => Promise<Pick<Parts, Kind>>) | undefined = own(this.#modules, module)?.[kind];
    return (await load?.())?.[kind];
  }

  async #all<Kind extends keyof Parts>(kind: Kind): Promise<[string, Parts[Kind][string]][]> {
    const all: [string, unknown][] = [];
    for (const module of Object.keys(this.#modules))
      all.push(...fullyNamed<unknown>(module, (await this.#load(module, kind)) ?? {}));
    return all as [string, Parts[Kind][string]][];
  }
}

/** A name comes from a user, and `constructor` is none of ours. */
function own<T>(record: Readonly<Record<string, T>> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

function fullyNamed<T>(module: string, members: Readonly<Record<string, T>>): [string, T][] {
  return Object.entries(members).map(([name, member]) => [`${module}.${name}`, member]);
}
