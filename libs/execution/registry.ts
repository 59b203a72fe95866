import type { Dict, Value } from "../python/index.ts";
import { adaptPure } from "./adapt-pure.ts";
import type { Catalog, ExecutionFunction, RunMode, SiteCode, StateFunction } from "./context.ts";
import type { ExecutionModule } from "./definition.ts";
import { ExecutionError } from "./errors.ts";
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

interface Request {
  readonly fun: string;
  readonly args: readonly Value[];
  readonly kwargs: Dict;
}

const FUNCTION_NAME = /^([\w-]+)\.(\w+)$/;

/** Finds functions and states by name, among the modules that it is handed. A site's function wins. */
export class Registry implements Catalog {
  readonly site: SiteCode | undefined;
  readonly #modules: ModuleList;

  constructor(modules: ModuleList, site?: SiteCode) {
    this.#modules = modules;
    this.site = site;
  }

  async findFunction(name: string): Promise<ExecutionFunction | undefined> {
    const builtin = await this.findBuiltin(name);
    return this.site && FUNCTION_NAME.test(name) ? this.site.findFunction(name, builtin) : builtin;
  }

  async listFunctions(only?: readonly string[]): Promise<Map<string, ExecutionFunction>> {
    const pure = (await this.#all("pure", only)).map(([name, found]) => [name, adaptPure(found)] as const);
    const byName = new Map([...pure, ...(await this.#all("functions", only))]);
    const { functions = [], failures } = (await this.site?.loadModules()) ?? {};
    for (const name of failures?.size ? byName.keys() : []) {
      const problem = failures?.get(moduleOf(name));
      if (problem) byName.set(name, failing(problem));
    }
    for (const [name, found] of functions) byName.set(name, found);
    return new Map([...byName].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  async findState(module: string, fun: string): Promise<StateFunction | undefined> {
    const builtin = own(await this.#load(module, "states"), fun);
    return this.site ? this.site.findState(`${module}.${fun}`, builtin) : builtin;
  }

  async findBuiltinState(name: string): Promise<StateFunction | undefined> {
    const [, module = "", fun = ""] = FUNCTION_NAME.exec(name) ?? [];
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
    const builtin = await this.findBuiltin(fun);
    return builtin ? needsOf(builtin, args, kwargs) : [];
  }

  /**
   * How this very call must run, on a minion whose own code claims `siteModules`. An unknown function fails at
   * once, so it is quick, unless a site module may have it.
   */
  async modeOf({ fun, args, kwargs }: Request, siteModules: readonly string[] = []): Promise<RunMode> {
    const found = await this.findBuiltin(fun);
    const needs = found ? needsOf(found, args, kwargs) : ["siteModules"];
    const loadsSiteCode = needs.includes("siteModules")
      ? siteModules.length > 0
      : siteModules.includes(moduleOf(fun));
    return loadsSiteCode || needs.includes("ownProcess") ? "isolated" : (found?.mode ?? "quick");
  }

  async findBuiltin(name: string): Promise<ExecutionFunction | undefined> {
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

  async #all<Kind extends keyof Parts>(
    kind: Kind,
    modules: readonly string[] = Object.keys(this.#modules),
  ): Promise<[string, Parts[Kind][string]][]> {
    const all: [string, unknown][] = [];
    for (const module of modules)
      all.push(...fullyNamed<unknown>(module, (await this.#load(module, kind)) ?? {}));
    return all as [string, Parts[Kind][string]][];
  }
}

export function moduleOf(name: string): string {
  return name.slice(0, name.indexOf("."));
}

/** Stands for a function of a site's broken module, so that no built-in one runs in its place. */
export function failing(problem: string): ExecutionFunction {
  return {
    params: {},
    varargs: "args",
    varkwargs: "kwargs",
    doc: problem,
    mode: "isolated",
    invoke() {
      throw new ExecutionError(problem);
    },
  };
}

/** A name comes from a user, and `constructor` is none of ours. */
function own<T>(record: Readonly<Record<string, T>> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

function fullyNamed<T>(module: string, members: Readonly<Record<string, T>>): [string, T][] {
  return Object.entries(members).map(([name, member]) => [`${module}.${name}`, member]);
}
