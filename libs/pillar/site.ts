import {
  ExecutionError,
  type ExecutionFunction,
  type Facts,
  failing,
  type LogLevel,
  type Mine,
  moduleOf,
} from "../execution/index.ts";
import { type Dict, isDict, type Value } from "../python/index.ts";
import { type FileRoots, fileRootsOf, RootsError } from "../roots/index.ts";
import {
  createContext,
  type Interpreter,
  type JobContext,
  localClaims,
  PythonError,
  type RenderSource,
  type RunRunner,
  SHORT_LIMIT_SECONDS,
  serverHost,
  summarize,
} from "../site/index.ts";

/** What a compiling process has for the site's code. */
export interface SiteAccess {
  readonly interpreter: Interpreter;
  /** The names that the site's modules claim. */
  readonly modules: readonly string[];
  readonly runBuiltinRunner?: RunRunner;
  readonly mine?: Mine | undefined;
}

/** Shorter texts are too likely to be part of an ordinary word. */
const SHORTEST_SECRET = 4;

/** The names that the modules of this host's folders and of `file_roots` claim. */
export async function siteModulesOf(config: Dict): Promise<string[]> {
  const env = String(config.get("saltenv") ?? "base");
  let roots: FileRoots | undefined;
  try {
    roots = await fileRootsOf(config).lastTried(env);
  } catch (error) {
    // A pillar that needs none of their files doesn't depend on them.
    if (!(error instanceof RootsError)) throw error;
  }
  return [...localClaims(config), ...(roots ? summarize(roots, env).modules : [])];
}

interface Owner {
  readonly access: SiteAccess;
  /** With the whole configuration, since a source needs its secrets. */
  facts(): Facts;
  log(level: LogLevel, message: string): void;
  renderSource: RenderSource;
  onVolatile(): void;
}

/** The site's code and the master's functions, for one minion's pillar. A pillar that uses neither makes nothing. */
export class PillarSite {
  readonly #owner: Owner;
  readonly #tried = new Set<string>();
  readonly #functions = new Map<string, ExecutionFunction>();
  readonly #failures = new Map<string, string>();
  #context: JobContext | undefined;

  constructor(owner: Owner) {
    this.#owner = owner;
  }

  /** What is done through it may depend on anything, so the pillar is then volatile. */
  get context(): JobContext {
    const { access, facts, log, renderSource, onVolatile } = this.#owner;
    onVolatile();
    if (!this.#context) {
      const { interpreter, runBuiltinRunner, mine } = access;
      const host = { ...serverHost(facts(), { mine }), pillar: async () => facts().pillar };
      const options = {
        interpreter,
        runBuiltinRunner,
        renderSource,
        limitSeconds: SHORT_LIMIT_SECONDS,
        skipsJavaScript: true,
      };
      this.#context = createContext(host, { jid: "", signal: new AbortController().signal, log }, options);
    }
    return this.#context;
  }

  /** Loads the modules that a template names. Gives a promise only if there are any. */
  prepareFor(text: string): Promise<void> | undefined {
    const named = this.#owner.access.modules.filter(
      (name) => !this.#tried.has(name) && text.includes(`${name}.`),
    );
    if (named.length === 0) return undefined;
    for (const name of named) this.#tried.add(name);
    return this.context.site.loadModules(named).then(({ functions, failures }) => {
      for (const entry of functions) this.#functions.set(...entry);
      for (const entry of failures) this.#failures.set(...entry);
    });
  }

  /** A broken module's function fails with the cause, where a built-in one would otherwise stand in. */
  find(name: string, hasBuiltin: boolean): ExecutionFunction | undefined {
    const problem = hasBuiltin ? this.#failures.get(moduleOf(name)) : undefined;
    return this.#functions.get(name) ?? (problem ? failing(problem) : undefined);
  }

  whyAbsent(name: string): string | undefined {
    return this.#context?.site.whyAbsent("modules", name);
  }
}

/** An exception may quote data, and read-only operators see a pillar's errors. */
export function withoutValuesOf(pillar: Dict, error: unknown): unknown {
  if (!(error instanceof ExecutionError)) return error;
  const hide = (text: string, value: Value): string => {
    if (typeof value === "string")
      return value.length < SHORTEST_SECRET ? text : text.replaceAll(value, "***");
    return Array.isArray(value) || isDict(value) ? [...value.values()].reduce<string>(hide, text) : text;
  };
  return error instanceof PythonError
    ? new PythonError({ ...error.failure, reason: hide(error.failure.reason, pillar) })
    : error;
}
