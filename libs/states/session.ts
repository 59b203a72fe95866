import { type ExecutionContext, ExecutionError, type Facts, type Signature } from "../execution/index.ts";
import { pureFunctions } from "../modules/pure.ts";
import {
  copyKeepingAliases,
  type Dict,
  dict,
  MERGE_STRATEGIES,
  mergeDicts,
  pythonStr,
} from "../python/index.ts";
import { readStateSettings, type StateSettings } from "./render/settings.ts";
import { openStateTree, type StateTree, type TemplateFunctions } from "./render/state-tree.ts";

/** The minion's execution functions. */
export interface FunctionCatalog {
  signatureOf(name: string): Promise<Signature | undefined>;
  /** All of them, by full name. It may load every module. */
  list(): Promise<ReadonlyMap<string, Signature>>;
}

/** What an operator may set for one run. */
export interface RunOptions {
  readonly test?: boolean;
  readonly mock?: boolean;
  readonly pillar?: Dict;
  readonly saltenv?: string;
  readonly pillarenv?: string;
  readonly topFile?: string;
}

export class PillarError extends ExecutionError {
  override name = "PillarError";
}

/** One state run's view of its minion. */
export class Session {
  /** With the run's pillar. */
  context: ExecutionContext;
  readonly functions: FunctionCatalog;
  readonly settings: StateSettings;
  readonly tree: StateTree;
  readonly mock: boolean;
  readonly runCache = new Map<string, unknown>();
  private readonly minion: ExecutionContext;
  private readonly options: RunOptions;
  private readonly opts: Dict;
  private pillar: Dict = new Map();
  private grains?: { readonly shared: Dict; readonly copy: Dict };

  /** Rejects with a `PillarError` when there is no pillar to be had. */
  static async open(
    context: ExecutionContext,
    functions: FunctionCatalog,
    options: RunOptions,
  ): Promise<Session> {
    const session = new Session(context, functions, options);
    await session.reloadPillar();
    // As in Salt, a grain or a pillar key can put a minion in test mode too.
    const implied = [context.grains(), session.pillar].some((facts) => facts.get("test") === true);
    session.opts.set("test", options.test ?? (implied || session.settings.test));
    return session;
  }

  private constructor(context: ExecutionContext, functions: FunctionCatalog, options: RunOptions) {
    const { saltenv, pillarenv, topFile } = options;
    const configured = readStateSettings(context.opts);
    if (configured.lock_saltenv && saltenv !== undefined && saltenv !== configured.saltenv) {
      throw new ExecutionError("lock_saltenv is enabled, saltenv cannot be changed");
    }
    this.opts = new Map([
      ...dict({ id: context.id, saltenv: null, pillarenv: null }),
      ...copyKeepingAliases(context.opts),
      ...dict({ saltenv, pillarenv, state_top: topFile }),
    ]);
    this.settings = readStateSettings(this.opts);
    this.minion = context;
    this.context = context;
    this.functions = functions;
    this.options = options;
    this.mock = options.mock ?? false;
    this.tree = openStateTree({
      files: context.files,
      facts: () => this.facts(),
      functions: () => this.templateFunctions(),
    });
  }

  get test(): boolean {
    return this.opts.get("test") === true;
  }

  async reloadPillar(): Promise<void> {
    const { options, settings } = this;
    const pillarenv = options.pillarenv ?? (settings.pillarenv_from_saltenv ? settings.saltenv : undefined);
    const compiled = await this.minion
      .pillar(pillarenv === undefined ? undefined : { pillarenv })
      .catch((cause) => {
        throw new PillarError(cause instanceof Error ? cause.message : String(cause), { cause });
      });
    const strategy = MERGE_STRATEGIES.find((known) => known === settings.pillar_source_merging_strategy);
    this.pillar = options.pillar?.size
      ? mergeDicts(compiled, options.pillar, strategy, { mergeLists: settings.pillar_merge_lists })
      : copyKeepingAliases(compiled);
    this.context = this.minion.withPillar(this.pillar);
  }

  /** The SLS names and state functions that `state.disable` has switched off. */
  disabledRuns(): string[] {
    const disabled = this.minion.grains().get("state_runs_disabled");
    return Array.isArray(disabled) ? disabled.map(pythonStr) : [];
  }

  private facts(): Facts {
    const shared = this.minion.grains();
    if (this.grains?.shared !== shared) this.grains = { shared, copy: copyKeepingAliases(shared) };
    return { id: this.minion.id, grains: this.grains.copy, pillar: this.pillar, opts: this.opts };
  }

  private async templateFunctions(): Promise<TemplateFunctions> {
    const listed = await this.functions.list();
    return {
      has: (name) => listed.has(name),
      call: (name, args, kwargs) => {
        const pure = pureFunctions.get(name);
        // A site's module may have taken the name, and another environment's pillar has to be fetched.
        const isPure =
          pure?.params === listed.get(name)?.params && !kwargs.has("pillarenv") && !kwargs.has("saltenv");
        return pure && isPure
          ? pure.invoke(args, kwargs, this.facts())
          : this.context.call(name, args, kwargs);
      },
    };
  }
}
