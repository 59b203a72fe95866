import {
  ExecutionError,
  type Facts,
  type LogLevel,
  type PathKind,
  type PillarContext,
  UnknownFunctionError,
} from "../execution/index.ts";
import { addSaltDefaults } from "../execution/salt-defaults.ts";
import { type Dict, deepCopy, dict, pythonStr, type Value } from "../python/index.ts";
import {
  asSlsError,
  existsInSalt,
  type RenderSettings,
  renderSls,
  type SlsCache,
  SlsError,
  type SlsSource,
  slsPaths,
} from "../sls/index.ts";
import { TextEncodingError } from "../yaml/index.ts";
import type { PillarFunctions } from "./functions.ts";
import { probePath } from "./probe.ts";
import { PillarSite, type SiteAccess, withoutValuesOf } from "./site.ts";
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
  readonly site: SiteAccess;
  readonly log?: PillarLog | undefined;
  /** Hears of what is wrong with the tree without being an error. */
  warn(message: string): void;
  /** Hears what each path that a template asked about turned out to be. */
  onProbe?(path: string, kind: PathKind): void;
  /** Wraps the rendering of each file. */
  supervise?(path: string, render: () => Rendered): Rendered;
  /** Hears that the pillar depends on more than the trees and grains: on Python, a command or a runner. */
  onVolatile?(): void;
}

/** A promise only when a file had to wait, as for Python. */
export type Rendered = Value | Promise<Value>;

const MAX_NESTED_RENDERS = 8;
const MAX_EXTRA_RENDERS = 2000;
const MAX_LOG_LINES = 100;
const MAX_LOG_LINE_CHARACTERS = 2000;

/** Renders files for one minion. Templates get copies of the facts, so what they change dies with it. */
export class MinionRenderer {
  readonly context: CompileContext;
  readonly pillarenv: string | undefined;
  readonly facts: Facts;
  readonly site: PillarSite;
  readonly #variables: ReadonlyMap<string, Value>;
  /** Python takes another object for other data, so this one is replaced, and never changed. */
  #shownPillar: Dict = new Map();
  #file = "ext_pillar";
  #logLines = 0;
  #extraRenders = 0;

  constructor(request: CompileRequest, context: CompileContext) {
    const { settings } = context.tree;
    this.context = context;
    this.pillarenv = request.pillarenv || settings.pillarenv;
    const grains = deepCopy(request.grains);
    const pillar: Dict = new Map();
    const ownKeys = dict({
      id: request.id,
      minion_id: request.id,
      saltenv: settings.saltenv ?? null,
      pillarenv: this.pillarenv ?? null,
      file_client: "local",
    });
    const opts = new Map(settings.opts);
    for (const [key, value] of ownKeys) opts.set(key, value);
    if (opts.get("__role") === "minion") addSaltDefaults(opts);
    else opts.set("__role", "master").set("__cli", "salt-master");
    this.#variables = new Map([
      ["grains", grains],
      ["pillar", pillar],
      ["opts", deepCopy(opts).set("grains", grains)],
    ]);
    this.facts = { id: request.id, grains, pillar, opts: opts.set("grains", grains) };
    this.site = new PillarSite({
      access: context.site,
      facts: () => ({
        ...this.facts,
        pillar: this.#shownPillar,
        opts: new Map([...opts, ...context.tree.config, ...ownKeys]).set("grains", grains),
      }),
      log: (level, message) => this.#log(this.#file, level, message),
      renderSource: (source, renderer, variables) => this.renderOther(source, { renderer }, variables),
      onVolatile: () => context.onVolatile?.(),
    });
  }

  /** Lets the top files and templates see what the sources have given. */
  showPillar(pillar: Dict): void {
    this.#shownPillar = pillar;
    for (const entry of deepCopy(pillar)) this.facts.pillar.set(...entry);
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
  async render(file: TreeFile, env: string, sls: string, defaults?: Dict): Promise<Value> {
    const { tree, supervise } = this.context;
    const source = { path: file.path, localPath: file.localPath, text: file.text, sls, saltenv: env };
    const render = () => this.#render(source, tree.settings.render, defaults, 0);
    this.#file = file.path;
    try {
      return await (supervise ? supervise(file.path, render) : render());
    } catch (error) {
      throw placed(file.path, error);
    } finally {
      this.#file = "ext_pillar";
    }
  }

  /** Renders a text for a template or a source. The result is the caller's own. */
  renderOther(source: SlsSource, chosen: Partial<RenderSettings>, variables?: Dict, depth = 0): Rendered {
    if (depth >= MAX_NESTED_RENDERS || ++this.#extraRenders > MAX_EXTRA_RENDERS) {
      const limits = `${MAX_NESTED_RENDERS} levels of recursion or ${MAX_EXTRA_RENDERS} calls`;
      throw new ExecutionError(`slsutil.renderer went beyond the limit of ${limits}`);
    }
    const rendered = this.#render(
      source,
      { ...this.context.tree.settings.render, ...chosen },
      variables,
      depth + 1,
    );
    return rendered instanceof Promise ? rendered.then((data) => deepCopy(data)) : deepCopy(rendered);
  }

  #render(source: SlsSource, settings: RenderSettings, extra: Dict | undefined, depth: number): Rendered {
    const { site } = this;
    const preparing = site.prepareFor(source.text);
    if (preparing) return preparing.then(() => this.#render(source, settings, extra, depth));
    const { tree, cache, functions, log } = this.context;
    log?.debug(`Rendering pillar file ${source.path} (${source.saltenv}) for ${this.facts.id}`);
    const around = this.#surroundings(source, depth);
    const given = Array.from(extra ?? [], ([name, value]) => [pythonStr(name), value] as const);
    const variables = extra ? new Map([...this.#variables, ...given]) : this.#variables;
    return renderSls(source, {
      variables,
      settings,
      cache,
      shareAliases: true,
      load(path) {
        const text = tree.read(source.saltenv, path)?.text;
        return (text && site.prepareFor(text)?.then(() => text)) || text;
      },
      roots: () => tree.roots.folders(source.saltenv),
      hasFunction: (name) => functions.has(name) || site.find(name, false) !== undefined,
      isDefined: (name) => existsInSalt(name, this.facts.grains),
      callFunction: (name, args, kwargs) => {
        const builtin = functions.get(name);
        const own = site.find(name, builtin !== undefined);
        if (own) return this.#hidingValues(async () => own.invoke(args, kwargs, site.context));
        if (!builtin) throw new UnknownFunctionError(name);
        return builtin.invoke(args, kwargs, around);
      },
      renderPython: (sls, given) => site.context.site.renderPython(sls, given, {}),
      whyAbsent: (name) => site.whyAbsent(name),
    });
  }

  #hidingValues(work: () => Promise<Value>): Promise<Value> {
    return work().catch((error: unknown) => {
      throw withoutValuesOf(this.#shownPillar, error);
    });
  }

  #log(file: string, level: LogLevel, message: string): void {
    if (++this.#logLines > MAX_LOG_LINES + 1) return;
    const shown = this.#logLines > MAX_LOG_LINES ? "further messages are dropped" : message;
    const severity = level === "debug" || level === "info" ? "debug" : "warn";
    this.context.log?.[severity](`${file}, for ${this.facts.id}: ${shown.slice(0, MAX_LOG_LINE_CHARACTERS)}`);
  }

  #surroundings({ path: file, saltenv }: SlsSource, depth: number): PillarContext {
    const { tree, onProbe } = this.context;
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
      render: (other, renderer, variables) =>
        this.renderOther({ ...other, sls: "", saltenv }, { renderer }, variables, depth),
      callOnMaster: (...call) => this.site.context.call(...call),
      runRunner: (...call) => this.site.context.site.runRunner(...call, this.site.context),
      log: (level, message) => this.#log(file, level, message),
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
