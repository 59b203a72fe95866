import {
  type ExecutionContext,
  ExecutionError,
  type ExecutionFunction,
  type Facts,
  type FileSource,
  moduleOf,
  type SiteCode,
} from "../execution/index.ts";
import { addSaltDefaults } from "../execution/salt-defaults.ts";
import { readTemplate } from "../host/files/index.ts";
import {
  copyKeepingAliases,
  type Dict,
  markOrdered,
  pythonStr,
  traverse,
  type Value,
} from "../python/index.ts";
import { PrintGuard, renderTemplate, type TemplateHost, type TemplateOptions } from "../template/index.ts";
import { decodeText } from "../yaml/index.ts";
import { asSlsError } from "./errors.ts";
import { modulesNamedIn } from "./named-modules.ts";
import { renderSls, type SlsSource } from "./render.ts";
import { existsInSalt } from "./salt-functions.ts";
import { type RenderSettings, readRenderSettings } from "./settings.ts";

/** What `salt[...]` offers to templates. */
type TemplateFunctions = Pick<TemplateHost, "hasFunction" | "isDefined" | "callFunction">;

/** The minion, as its templates see it. */
export interface TemplateSurroundings {
  readonly files: FileSource;
  readonly site: SiteCode | undefined;
  /** Templates may change these in place, as in Salt. */
  facts(): Facts;
  /** Asked for only once a template mentions `salt`, since it loads these modules, or else every one. */
  functions(modules?: readonly string[]): Promise<TemplateFunctions>;
  readonly noteDifference?: TemplateHost["noteDifference"];
}

/** Offers the listed functions. A pure one is evaluated on the template's own facts, and `call` makes the rest. */
export function offerFunctions(
  listed: ReadonlyMap<string, ExecutionFunction>,
  facts: () => Facts,
  call: TemplateHost["callFunction"],
): TemplateFunctions {
  return {
    hasFunction: (name) => listed.has(name),
    isDefined: (name) => existsInSalt(name, facts().grains),
    callFunction(name, args, kwargs) {
      const pure = listed.get(name)?.asPure?.(kwargs);
      return pure ? pure.invoke(args, kwargs, facts()) : call(name, args, kwargs);
    },
  };
}

/** The surroundings in a job. Both are asked each time, because a state run may reload its pillar and grains. */
export function jobSurroundings(context: () => ExecutionContext, facts: () => Facts): TemplateSurroundings {
  const { files, catalog } = context();
  return {
    files,
    site: catalog.site,
    facts,
    functions: async (modules) =>
      offerFunctions(await catalog.listFunctions(modules), facts, (...call) => context().call(...call)),
  };
}

/** Renders every template of a minion: SLS files, managed files and commands. A fault is an `SlsError`. */
export class MinionTemplates {
  readonly #around: TemplateSurroundings;
  readonly #slsSettings: RenderSettings;
  readonly #textOptions: TemplateOptions;
  /** What has been loaded for templates so far, and of which modules. */
  #offers: TemplateFunctions[] = [];
  #offered: Set<string> | "all" = new Set();

  constructor(around: TemplateSurroundings) {
    const { opts } = around.facts();
    this.#around = around;
    this.#slsSettings = readRenderSettings(opts);
    this.#textOptions = readRenderSettings(
      new Map(opts).set("jinja_sls_env", opts.get("jinja_env") ?? null),
    ).template;
  }

  /** The text of a file on this host, which errors call `path`. */
  async read(localPath: string, path: string): Promise<string> {
    try {
      return decodeText(await readTemplate(localPath));
    } catch (error) {
      throw asSlsError(path, error);
    }
  }

  /** `renderer` is the pipeline for a text without a shebang. */
  async renderSls(
    source: SlsSource,
    variables?: Dict,
    renderer = this.#slsSettings.renderer,
    guard?: PrintGuard,
  ): Promise<Value> {
    const host = await this.#hostFor(source.text, source.saltenv, variables);
    return renderSls(source, {
      ...host,
      guard,
      settings: { ...this.#slsSettings, renderer },
      renderPython: (...given) => this.#renderPython(...given),
      whyAbsent: this.#whyAbsent,
    });
  }

  /** As `renderSls`, for untrusted variables: what the template prints can add no YAML. */
  async renderGuarded(source: SlsSource, variables: Dict): Promise<Value> {
    const guard = new PrintGuard();
    return guard.restore(await this.renderSls(source, variables, undefined, guard));
  }

  /** Makes the site's code in these environments count from here on. */
  useEnvironments(envs: readonly string[]): void {
    if (!this.#around.site?.useEnvironments(envs)) return;
    this.#offers = [];
    this.#offered = new Set();
  }

  /** `path` is for relative imports and for errors. */
  async renderText(text: string, path: string, saltenv: string, variables: Dict): Promise<string> {
    const host = await this.#hostFor(text, saltenv, variables);
    try {
      return await renderTemplate(text, path, { ...host, options: this.#textOptions });
    } catch (error) {
      throw asSlsError(path, error, this.#whyAbsent);
    }
  }

  readonly #whyAbsent = (fun: string) => this.#around.site?.whyAbsent("modules", fun);

  async #renderPython(source: SlsSource, variables: Dict): Promise<Value> {
    const { site, facts } = this.#around;
    if (!site) throw new ExecutionError("Python can't be run here.");
    const { grains, pillar, opts } = facts();
    return site.renderPython(source, variables, {
      opts,
      grains: () => grains,
      pillar: async () => pillar,
      call: async (fun, args = [], kwargs = new Map()) => {
        await this.#offer([moduleOf(fun)]);
        return this.#offerOf(fun)?.callFunction(fun, [...args], kwargs) ?? null;
      },
    });
  }

  async #hostFor(text: string, saltenv: string, given: Dict = new Map()): Promise<TemplateHost> {
    await this.#prepareFor(text);
    const { grains, pillar, opts } = this.#around.facts();
    addSaltDefaults(opts);
    // Pillar that has crossed Salt's wire is plain dicts.
    if (opts.get("file_client") === "local") pillar.forEach(markOrdered);
    const variables = new Map<string, Value>(Object.entries({ grains, pillar, opts, saltenv }));
    for (const [name, value] of given) variables.set(pythonStr(name), copyKeepingAliases(value));
    return {
      variables,
      load: async (path) => {
        const served = await this.#around.files.locate(saltenv, path);
        return served && this.#prepareFor(await this.read(served.localPath, path));
      },
      roots() {
        const folders = traverse(opts, `file_roots:${saltenv}`);
        return Array.isArray(folders) ? folders.map(pythonStr) : [];
      },
      hasFunction: (name) => this.#offerOf(name)?.hasFunction(name) ?? false,
      isDefined: (name) => this.#offerOf(name)?.isDefined?.(name),
      noteDifference: this.#around.noteDifference,
      callFunction: (name, args, kwargs) => this.#offerOf(name)?.callFunction(name, args, kwargs) ?? null,
    };
  }

  async #prepareFor(text: string): Promise<string> {
    if (this.#offered !== "all") await this.#offer(modulesNamedIn(text));
    return text;
  }

  async #offer(modules: readonly string[] | "all"): Promise<void> {
    const offered = this.#offered;
    if (offered === "all") return;
    const lacking = modules === "all" ? undefined : modules.filter((module) => !offered.has(module));
    if (lacking?.length === 0) return;
    this.#offers.push(await this.#around.functions(lacking));
    if (!lacking) this.#offered = "all";
    else for (const module of lacking) offered.add(module);
  }

  #offerOf(fun: string): TemplateFunctions | undefined {
    return this.#offers.find((offer) => offer.hasFunction(fun)) ?? this.#offers.at(-1);
  }
}
