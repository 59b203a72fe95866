import {
  type ExecutionContext,
  ExecutionError,
  type ExecutionFunction,
  failing,
  moduleOf,
  type PythonSls,
  type SiteCode,
  type StateFunction,
} from "../execution/index.ts";
import type { Dict, Value } from "../python/index.ts";
import { isPython, type Kind } from "./claims.ts";
import type { Interpreter } from "./interpreter.ts";
import { Loader } from "./loader.ts";
import type { Python } from "./python.ts";
import type { Fault, Library, Loaded, Member, RenderSource } from "./scope.ts";
import type { Shelf, SiteFile } from "./shelf.ts";

export type RunRunner = (name: string, args: readonly Value[], kwargs: Dict) => Promise<Value>;

export interface SiteOptions {
  /** One that outlasts this site, and that its owner closes. */
  readonly interpreter?: Interpreter;
  /** For each call, where nobody could end one that hangs. `python_timeout` overrides it. */
  readonly limitSeconds?: number;
  /** False lists the site's functions and runs none. */
  readonly evaluates?: boolean;
  /** JavaScript runs in this very process, so one that lasts must not load it. */
  readonly skipsJavaScript?: boolean;
  /** Runs one of the master's own runners. */
  readonly runBuiltinRunner?: RunRunner | undefined;
  readonly renderSource?: RenderSource;
}

let isDaemon = false;

/** The daemon calls this once: a site's JavaScript may loop or crash, so it runs only in a job's own process. */
export function forbidSiteModules(): void {
  isDaemon = true;
}

/** A site's own code, for one run. It starts Python when a file first needs it. */
export class Site implements SiteCode, Library {
  readonly evaluates: boolean;
  readonly renderSource: RenderSource | undefined;
  readonly #context: () => ExecutionContext;
  readonly #options: SiteOptions;
  #currentLoader: Loader | undefined;
  #python: Python | undefined;

  /** `context` is what imports and `__virtual__` see. */
  constructor(context: () => ExecutionContext, options: SiteOptions) {
    this.#context = context;
    this.#options = options;
    this.evaluates = options.evaluates ?? true;
    this.renderSource = options.renderSource;
  }

  get number(): number {
    return this.loader.number;
  }

  get loader(): Loader {
    this.#currentLoader ??= this.#loaderFor([]);
    return this.#currentLoader;
  }

  shelf(kind: Kind): Promise<Shelf> {
    return this.loader.shelf(kind);
  }

  lookUp(kind: Kind, name: string, hasBuiltin: boolean): Promise<Member | Fault | undefined> {
    return this.loader.lookUp(kind, name, hasBuiltin);
  }

  whyAbsent(kind: Kind, name: string): string | undefined {
    return this.loader.faults(kind, moduleOf(name))[0]?.problem;
  }

  isLacking(name: string): boolean {
    return this.loader.faults("modules", moduleOf(name)).some(({ cause }) => cause === "lacking");
  }

  useEnvironments(envs: readonly string[]): boolean {
    const known = this.loader.envs;
    if (envs.every((env) => known.includes(env))) return false;
    // As in Salt, the top file's last environment wins.
    this.#currentLoader = this.#loaderFor([...envs.toReversed(), ...known]);
    return true;
  }

  async findFunction(
    name: string,
    builtin: ExecutionFunction | undefined,
  ): Promise<ExecutionFunction | undefined> {
    const found = await this.lookUp("modules", name, builtin !== undefined);
    return found ? { ...(await this.#asFunction(found)), outputter: builtin?.outputter } : builtin;
  }

  async findState(name: string, builtin: StateFunction | undefined): Promise<StateFunction | undefined> {
    const found = await this.lookUp("states", name, builtin !== undefined);
    if (!found) return builtin;
    return "file" in found ? (await this.python()).asState(name, found) : undefined;
  }

  /** `only` keeps to the files that claim one of these modules. */
  async loadModules(only?: readonly string[]): ReturnType<SiteCode["loadModules"]> {
    const { loader } = this;
    const functions = new Map<string, ExecutionFunction>();
    const failures = new Map<string, string>();
    for (const candidate of await loader.candidates("modules")) {
      if (only && !candidate.claims.some((name) => only.includes(name))) continue;
      const loaded = await loader.load(candidate);
      if (loaded && "names" in loaded) {
        for (const module of loaded.names)
          for (const [fun, member] of loaded.members)
            if (!functions.has(`${module}.${fun}`))
              functions.set(`${module}.${fun}`, await this.#asFunction(member));
      }
      for (const module of candidate.claims) {
        const fault = loader.faults("modules", module).find(({ isBroken }) => isBroken);
        if (fault) failures.set(module, fault.problem);
      }
    }
    return { functions, failures };
  }

  async checkGrains(): Promise<string[]> {
    return (await import("./grains.ts")).checkGrains(this, this.#context());
  }

  async renderPython(sls: PythonSls, variables: Dict, reach: Partial<ExecutionContext>): Promise<Value> {
    return (await this.python()).render(sls, variables, { ...this.#context(), ...reach });
  }

  async runRunner(
    name: string,
    args: readonly Value[],
    kwargs: Dict,
    context: ExecutionContext,
  ): Promise<Value> {
    const found = await this.lookUp("runners", name, false);
    if (found) return (await this.#asFunction(found)).invoke(args, kwargs, context);
    const { runBuiltinRunner } = this.#options;
    if (runBuiltinRunner) return runBuiltinRunner(name, args, kwargs);
    if (name === "mine.get") return context.call(name, args, kwargs);
    const why = this.whyAbsent("runners", name);
    throw new ExecutionError(
      why ?? `The runner ${name} is not available here. A minion runs only the site's own, and mine.get.`,
    );
  }

  async python(): Promise<Python> {
    const { Python } = await import("./python.ts");
    this.#python ??= new Python(this, this.#options.limitSeconds, this.#options.interpreter);
    return this.#python;
  }

  close(): void {
    if (!this.#options.interpreter) this.#python?.interpreter.close();
  }

  #loaderFor(envs: readonly string[]): Loader {
    return new Loader(this.#context(), (file, shelf) => this.#load(file, shelf), envs);
  }

  async #load(file: SiteFile, shelf: Shelf): Promise<Loaded | undefined> {
    if (isPython(file.path)) return (await this.python()).load(file, this.#context());
    if (this.#options.skipsJavaScript)
      return { problem: `${file.shown} is JavaScript, which runs only in a minion's jobs`, isBroken: false };
    if (isDaemon) {
      const problem = `The site module ${file.shown} can't be reached from this function. Call it directly.`;
      return { problem, isBroken: true };
    }
    return (await import("./javascript.ts")).loadJavaScript(file, shelf, this.#context().opts);
  }

  async #asFunction(found: Member | Fault): Promise<ExecutionFunction> {
    if ("problem" in found) return failing(found.problem);
    return "file" in found ? (await this.python()).asFunction(found) : found;
  }
}
