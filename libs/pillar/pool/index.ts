import { SerialQueue } from "../../async/index.ts";
import { ExecutionError } from "../../execution/index.ts";
import { type Dict, isTruthy } from "../../python/index.ts";
import { FileHashes } from "../../roots/index.ts";
import { siteModulesOf } from "../site.ts";
import type { PillarLog, PillarMinion, PillarOptions, PillarReport, PillarResult } from "../types.ts";
import { fingerprint, hasFiles } from "./fingerprint.ts";
import type { Answer, Question } from "./messages.ts";
import { type CachedResult, Revision } from "./revision.ts";
import { Scheduler } from "./scheduler.ts";
import type { Task, WorkerHost } from "./worker-process.ts";

export type * from "../types.ts";

/** How long a failure stands that another try might not repeat, such as a missing gpg key. */
const TRANSIENT_FAILURE_MS = 2000;
const RUNAWAY_FAILURE_MS = 300_000;
/** How old a volatile pillar may be for a target, which would otherwise run the sources for a whole fleet. */
const TARGETS_TAKE_MS = 60_000;
const DEFAULT_CACHE_SECONDS = 3600;

/**
 * Compiles pillar for the master, in child processes, and caches it by tree and grains revision.
 * Every call looks at the trees first, so only what came from elsewhere can be old. It logs each warning once a revision.
 */
export class PillarPool {
  /** Runs the master's own runners for `saltutil.runner`. The leading term sets it. */
  runRunner: WorkerHost["runRunner"] = () =>
    Promise.reject(new ExecutionError("The master's runners are not available yet."));
  readonly #log: PillarLog;
  readonly #scheduler: Scheduler;
  readonly #hashes = new FileHashes();
  #revision: Revision | undefined;
  readonly #surveys = new SerialQueue();
  #waitingSurvey: { config: Dict; revision: Promise<Revision> } | undefined;
  #serial = 0;

  /** `workerArgv` holds the arguments with which Node runs `runPillarWorker()`. */
  constructor(options: { workerArgv: readonly string[]; log: PillarLog }) {
    this.#log = options.log;
    this.#scheduler = new Scheduler(options.workerArgv, {
      runRunner: (request) => this.runRunner(request),
      logsDebug: () => options.log.isLevelEnabled?.("debug") ?? true,
    });
  }

  /** Differs after any change that could alter a pillar, other than to grains. It reveals nothing of the trees. */
  async revision(config: Dict): Promise<string> {
    return (await this.#currentRevision(config)).name;
  }

  /** False only where every pillar is surely empty. It starts no process. */
  hasSources(config: Dict): boolean {
    return (
      ["ext_pillar", "pillar", "pillar_opts"].some((key) => isTruthy(config.get(key))) || hasFiles(config)
    );
  }

  /** One result for each minion, in order. */
  async compile(
    config: Dict,
    minions: readonly PillarMinion[],
    options: PillarOptions = {},
  ): Promise<PillarResult[]> {
    const revision = await this.#currentRevision(config);
    const tasks: Task[] = [];
    const now = performance.now();
    const oldest = now - volatileLifetimeMs(config, options);
    const results = minions.map((minion) => {
      const pillarenv = options.pillarenv ?? minion.pillarenv;
      const known = revision.results.get(minion.id)?.get(pillarenv);
      const isTooOld = known?.volatileSince !== undefined && known.volatileSince <= oldest;
      if (known && known.expiresAt > now && known.grainsRevision === minion.grainsRevision && !isTooOld)
        return known.result;
      const { task, answer } = this.#newTask(revision, { kind: "pillar" }, minion, pillarenv);
      task.company = tasks;
      tasks.push(task);
      const cached: CachedResult = {
        grainsRevision: minion.grainsRevision,
        expiresAt: Number.POSITIVE_INFINITY,
        // Until its answer is in, it is taken to be like the others.
        volatileSince: revision.hasVolatile ? now : undefined,
        result: answer.then((answered) => {
          cached.volatileSince = answered.isVolatile ? now : undefined;
          revision.hasVolatile ||= answered.isVolatile ?? false;
          cached.expiresAt = performance.now() + lifetimeMs(answered);
          return resultOf(answered, (pillar) => ({ pillar }), revision);
        }),
      };
      revision.results.set(minion.id, (revision.results.get(minion.id) ?? new Map()).set(pillarenv, cached));
      return cached.result;
    });
    this.#scheduler.submit(tasks);
    return Promise.all(results);
  }

  /** Reports `{key, found, value, history: [{file, env, named_by, action, value}]}`. */
  explain(config: Dict, minion: PillarMinion, key: string, options?: PillarOptions): Promise<PillarReport> {
    return this.#report(config, { kind: "explain", key }, minion, options);
  }

  /** Reports a pillar without caching it, so that made-up grains leave the minion's own alone. */
  preview(config: Dict, minion: PillarMinion, options?: PillarOptions): Promise<PillarReport> {
    return this.#report(config, { kind: "pillar" }, minion, options);
  }

  /** Reports each environment with the SLS names that the minion gets there. */
  showTop(config: Dict, minion: PillarMinion, options?: PillarOptions): Promise<PillarReport> {
    return this.#report(config, { kind: "top" }, minion, options);
  }

  /** Drops what is cached for a minion, so that templates that read the clock run again. */
  forget(id: string): void {
    this.#revision?.results.delete(id);
  }

  /** Fetches the remotes of the `git` source, and drops all that is cached. */
  async updateGit(config: Dict): Promise<void> {
    await (await import("../external/git-remotes.ts")).fetchGitPillars(config);
    this.#revision = undefined;
  }

  close(): Promise<void> {
    return this.#scheduler.close();
  }

  async #report(config: Dict, question: Question, minion: PillarMinion, options?: PillarOptions) {
    const revision = await this.#currentRevision(config);
    const { task, answer } = this.#newTask(
      revision,
      question,
      minion,
      options?.pillarenv ?? minion.pillarenv,
    );
    this.#scheduler.submit([task]);
    return resultOf(await answer, (report) => ({ report }), revision);
  }

  #newTask(revision: Revision, question: Question, minion: PillarMinion, pillarenv: string | undefined) {
    let resolve: (answer: Answer) => void;
    const answer = new Promise<Answer>((given) => {
      resolve = given;
    });
    const settle = (answered: Answer) => {
      revision.runaways.record(minion.id, answered);
      for (const [level, message] of answered.logLines) this.#log[level](message);
      for (const warning of answered.warnings) if (revision.isNewWarning(warning)) this.#log.warn(warning);
      resolve(answered);
    };
    const task: Task = {
      company: undefined,
      serial: ++this.#serial,
      revision,
      question,
      minion,
      pillarenv,
      isRetry: false,
      settle,
    };
    return { task, answer };
  }

  /** Callers share a survey only if it has yet to begin: a running one may have passed a file just edited. */
  #currentRevision(config: Dict): Promise<Revision> {
    if (this.#waitingSurvey?.config === config) return this.#waitingSurvey.revision;
    const revision: Promise<Revision> = this.#surveys.run(() => {
      if (this.#waitingSurvey?.revision === revision) this.#waitingSurvey = undefined;
      return this.#survey(config);
    });
    this.#waitingSurvey = { config, revision };
    return revision;
  }

  async #survey(config: Dict): Promise<Revision> {
    const siteModules = await siteModulesOf(config);
    const found = `${await fingerprint(config, this.#hashes)} ${siteModules}`;
    const known = this.#revision;
    if (known?.isFull) {
      this.#log.warn(
        "The pillar cache is full, and starts anew. Give the master a larger --max-old-space-size.",
      );
    } else if (known?.fingerprint === found && known.probesHold()) return known;
    this.#revision = new Revision(found, config, siteModules);
    return this.#revision;
  }
}

function volatileLifetimeMs(config: Dict, { isFresh }: PillarOptions): number {
  if (isTruthy(config.get("pillar_cache")))
    return (Number(config.get("pillar_cache_ttl")) || DEFAULT_CACHE_SECONDS) * 1000;
  return isFresh ? 0 : TARGETS_TAKE_MS;
}

function lifetimeMs({ failure, isVolatile }: Answer): number {
  if (failure?.runaway) return RUNAWAY_FAILURE_MS;
  return failure && (failure.isTransient || isVolatile) ? TRANSIENT_FAILURE_MS : Number.POSITIVE_INFINITY;
}

function resultOf<Success>(answer: Answer, name: (data: Dict) => Success, revision: Revision) {
  const data = revision.admit(answer);
  const { failure, warnings, decrypted } = answer;
  if (!failure) return { ...name(data), warnings, ...(decrypted && { decrypted }) };
  const { runaway: _runaway, isTransient: _isTransient, ...error } = failure;
  return { error, warnings };
}
