import {
  choosePillarenv,
  type ExecutionContext,
  ExecutionError,
  type Facts,
  overridePillar,
} from "../../execution/index.ts";
import { copyKeepingAliases, type Dict, dict, pythonStr } from "../../python/index.ts";
import { jobSurroundings } from "../../sls/index.ts";
import { readStateSettings, type StateSettings } from "../render/settings.ts";
import { openStateTree, type StateTree } from "../render/state-tree.ts";
import type { Overseer } from "./overseer.ts";

/** What an operator may set for one run. */
interface RunOptions {
  readonly test?: boolean;
  readonly mock?: boolean;
  readonly pillar?: Dict;
  readonly saltenv?: string;
  readonly pillarenv?: string;
  readonly topFile?: string;
  readonly overseer?: Overseer;
}

export class PillarError extends ExecutionError {
  override name = "PillarError";
}

/** One state run's view of its minion. */
export class Session {
  /** With the run's pillar. */
  context: ExecutionContext;
  readonly settings: StateSettings;
  readonly tree: StateTree;
  readonly mock: boolean;
  readonly overseer: Overseer | undefined;
  readonly runCache = new Map<string, unknown>();
  readonly #minion: ExecutionContext;
  readonly #options: RunOptions;
  readonly #opts: Dict;
  #pillar: Dict = new Map();
  #grains?: { readonly shared: Dict; readonly copy: Dict };

  /** Rejects with a `PillarError` when there is no pillar to be had. */
  static async open(context: ExecutionContext, options: RunOptions): Promise<Session> {
    const session = new Session(context, options);
    await session.reloadPillar();
    // As in Salt, a grain or a pillar key can put a minion in test mode too.
    const implied = [context.grains(), session.#pillar].some((facts) => facts.get("test") === true);
    session.#opts.set("test", options.test ?? (implied || session.settings.test));
    return session;
  }

  private constructor(context: ExecutionContext, options: RunOptions) {
    const { saltenv, pillarenv, topFile } = options;
    const configured = readStateSettings(context.opts);
    if (configured.lock_saltenv && saltenv !== undefined && saltenv !== configured.saltenv) {
      throw new ExecutionError("lock_saltenv is enabled, saltenv cannot be changed");
    }
    this.#opts = new Map([
      ...dict({ id: context.id, saltenv: null, pillarenv: null }),
      ...copyKeepingAliases(context.opts),
      ...dict({ saltenv, pillarenv, state_top: topFile }),
    ]);
    this.settings = readStateSettings(this.#opts);
    this.#minion = context;
    this.context = context;
    this.#options = options;
    this.mock = options.mock ?? false;
    this.overseer = options.overseer;
    this.tree = openStateTree(
      jobSurroundings(
        () => this.context,
        () => this.#facts(),
      ),
    );
  }

  get test(): boolean {
    return this.#opts.get("test") === true;
  }

  async reloadPillar(): Promise<void> {
    const { opts } = this.#minion;
    const pillarenv = choosePillarenv(opts, this.#options);
    const compiled = await this.#minion
      .pillar(pillarenv === undefined ? undefined : { pillarenv })
      .catch((cause) => {
        throw new PillarError(cause instanceof Error ? cause.message : String(cause), { cause });
      });
    this.#pillar = overridePillar(compiled, this.#options.pillar, opts);
    this.context = this.#minion.withPillar(this.#pillar);
  }

  /** The SLS names and state functions that `state.disable` has switched off. */
  disabledRuns(): string[] {
    const disabled = this.#minion.grains().get("state_runs_disabled");
    return Array.isArray(disabled) ? disabled.map(pythonStr) : [];
  }

  #facts(): Facts {
    const shared = this.#minion.grains();
    if (this.#grains?.shared !== shared) this.#grains = { shared, copy: copyKeepingAliases(shared) };
    return { id: this.#minion.id, grains: this.#grains.copy, pillar: this.#pillar, opts: this.#opts };
  }
}
