import {
  ExecutionError,
  type Facts,
  type PathKind,
  type PillarContext,
  UnknownFunctionError,
} from "../execution/index.ts";
import { addSaltDefaults } from "../execution/salt-defaults.ts";
import { type Dict, deepCopy, pythonStr, type Value } from "../python/index.ts";
import {
  asSlsError,
  existsInSalt,
  type RenderSettings,
  renderSlsSync,
  type SlsCache,
  SlsError,
  type SlsSource,
  slsPaths,
} from "../sls/index.ts";
import { TextEncodingError } from "../yaml/index.ts";
import type { PillarFunctions } from "./functions.ts";
import { probePath } from "./probe.ts";
import type { PillarTree, TreeFile } from "./tree.ts";
import type { PillarLog } from "./types.ts";

export interface CompileRequest {
  readonly id: string;
  readonly grains: Dict;
  readonly pillarenv?: string | undefined;
}

export interface CompileContext {
  readonly tree: PillarTree;
  readonly cache: SlsCache;
  readonly functions: PillarFunctions;
  readonly log?: PillarLog | undefined;
  /** Hears of what is wrong with the tree without being an error. */
  warn(message: string): void;
  /** Hears what each path that a template asked about turned out to be. */
  onProbe?(path: string, kind: PathKind): void;
  /** Wraps the rendering of each file. */
  supervise?(path: string, render: () => Value): Value;
}

const MAX_NESTED_RENDERS = 8;
const MAX_EXTRA_RENDERS = 2000;
const MAX_LOG_LINES = 100;
const MAX_LOG_LINE_CHARACTERS = 2000;

/** Renders files for one minion. Templates get copies of the facts, so what they change dies with it. */
export class MinionRenderer {
  readonly context: CompileContext;
  readonly pillarenv: string | undefined;
  readonly facts: Facts;
  readonly #variables: ReadonlyMap<string, Value>;
  #logLines = 0;
  #extraRenders = 0;

  constructor(request: CompileRequest, context: CompileContext) {
    const { settings } = context.tree;
    this.context = context;
    this.pillarenv = request.pillarenv || settings.pillarenv;
    const grains = deepCopy(request.grains);
    const pillar: Dict = new Map();
    const opts = new Map(settings.opts)
      .set("id", request.id)
      .set("minion_id", request.id)
      .set("saltenv", settings.saltenv ?? null)
      .set("pillarenv", this.pillarenv ?? null)
      .set("file_client", "local");
    if (opts.get("__role") === "minion") addSaltDefaults(opts);
    else opts.set("__role", "master").set("__cli", "salt-master");
    this.#variables = new Map([
      ["grains", grains],
      ["pillar", pillar],
      ["opts", deepCopy(opts).set("grains", grains)],
    ]);
    this.facts = { id: request.id, grains, pillar, opts: opts.set("grains", grains) };
  }

  /** The file at `path`. A path that may not be read is the fault of the file `namedBy`. */
  read(env: string, path: string, namedBy: string): TreeFile | undefined {
    try {
      return this.context.tree.read(env, path);
    } catch (error) {
      throw asSlsError(error instanceof TextEncodingError ? path : namedBy, error);
    }
  }

  findSls(env: string, name: string, namedBy: string): TreeFile | undefined {
    if (name === "") return undefined;
    const [plain, init] = slsPaths(name);
    return this.read(env, plain, namedBy) ?? this.read(env, init, namedBy);
  }

  /** The result is shared with other minions: copy before changing. */
  render(file: TreeFile, env: string, sls: string, defaults?: Dict): Value {
    const { tree, supervise } = this.context;
    const render = () => this.#render({ ...file, sls, saltenv: env }, tree.settings.render, defaults, 0);
    try {
      return supervise ? supervise(file.path, render) : render();
    } catch (error) {
      throw placed(file.path, error);
    }
  }

  #render(source: SlsSource, settings: RenderSettings, extra: Dict | undefined, depth: number): Value {
    const { tree, cache, functions, log } = this.context;
    log?.debug(`Rendering pillar file ${source.path} (${source.saltenv}) for ${this.facts.id}`);
    const around = this.#surroundings(source, depth);
    const variables = new Map(this.#variables);
    for (const [name, value] of extra ?? []) variables.set(pythonStr(name), value);
    return renderSlsSync(source, {
      variables,
      settings,
      cache,
      shareAliases: true,
      load: (path) => tree.read(source.saltenv, path)?.text,
      roots: () => tree.roots.folders(source.saltenv),
      hasFunction: (name) => functions.has(name),
      isDefined: (name) => existsInSalt(name, this.facts.grains),
      callFunction(name, args, kwargs) {
        const found = functions.get(name);
        if (!found) throw new UnknownFunctionError(name);
        return found.invoke(args, kwargs, around);
      },
    });
  }

  #surroundings({ path: file, saltenv }: SlsSource, depth: number): PillarContext {
    const { tree, log, onProbe } = this.context;
    const { id, grains, pillar, opts } = this.facts;
    return {
      id,
      grains,
      pillar,
      opts,
      isWithheld: tree.settings.isWithheld,
      rootFolders: (env) =>
        (env ? [env] : tree.roots.environmentsSync()).flatMap((name) => tree.roots.folders(name)),
      read: (path) => tree.readAbsolute(saltenv, path),
      render: (other, renderer, variables) => {
        if (depth >= MAX_NESTED_RENDERS || ++this.#extraRenders > MAX_EXTRA_RENDERS) {
          const limits = `${MAX_NESTED_RENDERS} levels of recursion or ${MAX_EXTRA_RENDERS} calls`;
          throw new ExecutionError(`slsutil.renderer went beyond the limit of ${limits}`);
        }
        const settings = { ...tree.settings.render, renderer };
        return deepCopy(this.#render({ ...other, sls: "", saltenv }, settings, variables, depth + 1));
      },
      log: (level, message) => {
        if (++this.#logLines > MAX_LOG_LINES + 1) return;
        const shown = this.#logLines > MAX_LOG_LINES ? "further messages are dropped" : message;
        const severity = level === "debug" || level === "info" ? "debug" : "warn";
        log?.[severity](`${file}, for ${this.facts.id}: ${shown.slice(0, MAX_LOG_LINE_CHARACTERS)}`);
      },
      probe: (path) => {
        const kind = probePath(path);
        onProbe?.(path, kind);
        return kind;
      },
    };
  }
}

/** Places any failure in `file`. The message of an unforeseen one is dropped, since it may quote data. */
export function placed(file: string, error: unknown): SlsError {
  const known = asSlsError(file, error);
  if (known instanceof SlsError) return known;
  const reason =
    error instanceof RangeError
      ? "the data is circular, or beyond the limit of size or nesting"
      : `rendering stopped with an internal ${error instanceof Error ? error.name : "error"}`;
  return new SlsError(file, undefined, reason);
}
