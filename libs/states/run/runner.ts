import { setImmediate as nextTurn } from "node:timers/promises";
import { isDirectCall } from "../../execution/index.ts";
import { failureComment } from "../../execution/state-outcome.ts";
import { type Dict, globMatches, isTruthy } from "../../python/index.ts";
import { type Chunk, tagOf } from "../compile/chunks.ts";
import type { Compiled } from "../compile/compile.ts";
import { describeState } from "../compile/high-data.ts";
import type { RequisiteKind } from "../compile/keywords.ts";
import { needsTrialOf, planSteps } from "../compile/plan.ts";
import { describeReference } from "../compile/references.ts";
import { expectSources } from "./expected-sources.ts";
import { invoke, type Purpose, prepareCall, type StateCall } from "./invoke.ts";
import { hasChanges, type Outcome, resultValue } from "./outcome.ts";
import { fireResult } from "./result-event.ts";
import type { Session } from "./session.ts";
import { createStateContext } from "./state-context.ts";
import { judgeListener, judgeRequisites } from "./verdict.ts";

/** States that do no I/O would otherwise keep a kill from being noticed. */
const MAX_BUSY_MS = 25;

interface RunReport {
  /** Each state's result by its key, in running order. */
  readonly results: Dict;
  readonly succeeded: boolean;
}

/** Runs `roots` with all that they need, and then the listeners of whatever changed. */
export function runStates(session: Session, compiled: Compiled, roots = compiled.chunks): Promise<RunReport> {
  return new StateRun(session, compiled).start(roots);
}

class StateRun {
  readonly #session: Session;
  readonly #compiled: Compiled;
  readonly #results: Dict = new Map();
  readonly #outcomes = new Map<Chunk, Outcome>();
  readonly #trials = new Map<Chunk, Outcome>();
  /** The states whose changes test mode has only predicted. */
  readonly #pending: Chunk[] = [];
  /** The `parallel` states that have started. Each gives whether the run goes on. */
  readonly #background = new Map<Chunk, Promise<boolean>>();
  #stopped = false;
  #lastPauseMs = performance.now();

  constructor(session: Session, compiled: Compiled) {
    this.#session = session;
    this.#compiled = compiled;
  }

  async start(roots: readonly Chunk[]): Promise<RunReport> {
    const steps = planSteps(roots);
    expectSources(this.#session, steps);
    for (const { chunk, trial } of steps) {
      const hasUmask = chunk.args.has("umask");
      if (this.#background.size > 0 && !(await this.#finish(hasUmask ? undefined : chunk))) break;
      if (trial && !this.#session.context.signal.aborted)
        this.#trials.set(chunk, await this.#evaluate(chunk, "trial"));
      else {
        const going = this.#record(chunk, () => this.#evaluate(chunk, "run"));
        if (this.#runsInBackground(chunk) && !hasUmask) this.#background.set(chunk, going);
        else if (!(await going)) break;
      }
    }
    await this.#finish();
    // As in Salt, what changed before a `failhard` still gets its reaction.
    if (!this.#stopped) await this.#runListeners(new Set(steps.map(({ chunk }) => chunk)));
    // Salt counts a run with no states as a failure, too.
    const succeeded = this.#results.size > 0 && !this.#stopped && this.#allFailuresHandled();
    return { results: this.#results, succeeded };
  }

  #runsInBackground({ args }: Chunk): boolean {
    return isTruthy(args.get("parallel")) && !this.#session.test;
  }

  /** Waits for the background states that are requisites of `chunk`, or for all. Gives whether the run goes on. */
  async #finish(chunk?: Chunk): Promise<boolean> {
    const awaited = chunk ? [...chunk.requisites.values()].flat() : [...this.#background.keys()];
    return !(await Promise.all(awaited.map((other) => this.#background.get(other)))).includes(false);
  }

  async #runListeners(planned: ReadonlySet<Chunk>): Promise<void> {
    const changed = (source: Chunk) => {
      const outcome = this.#outcomes.get(source);
      return outcome !== undefined && hasChanges(outcome);
    };
    const fired = this.#compiled.listeners.filter(
      ({ reactor, sources }) => planned.has(reactor) && sources.some(changed),
    );
    for (const reactor of new Set(fired.map((listener) => listener.reactor))) {
      const entry = { ...reactor, id: `listener_${reactor.id}`, fun: "mod_watch", warnings: [] };
      if (!(await this.#record(entry, () => this.#evaluate(reactor, "listen")))) break;
    }
    for (const { chunk, keyword, reference } of this.#compiled.lostListens) {
      if (keyword === "listen" ? !this.#outcomes.has(chunk) : !changed(chunk)) continue;
      const [id, name] = [`listen_${reference.pattern}`, `listen_${reference.type}`];
      const comment = `Referenced state ${describeReference(reference)} does not exist\nNamed by ${describeState(chunk)}.`;
      const entry = { ...chunk, module: "Listen_Error", fun: "Listen_Error", id, name, warnings: [] };
      await this.#record(entry, async () => ({ result: false, comment }));
    }
  }

  /** Times `work` and enters its outcome as the chunk's. Gives whether the run goes on. */
  async #record(chunk: Chunk, work: () => Promise<Outcome>): Promise<boolean> {
    // Its place is that of its start, also when it ends after later states.
    const position = this.#results.size;
    this.#results.set(tagOf(chunk), null);
    if (performance.now() - this.#lastPauseMs > MAX_BUSY_MS) {
      await nextTurn();
      this.#lastPauseMs = performance.now();
    }
    const { context, test, settings } = this.#session;
    const stopped = context.signal.aborted;
    const [startedAt, startMs] = [new Date(), performance.now()];
    const outcome: Outcome = stopped
      ? { result: false, comment: "The job was ended, so neither this state nor any later one was run." }
      : await work();
    this.#stopped ||= stopped || outcome.endsRun === true;
    const timing = outcome.timing ?? { startedAt, durationMs: performance.now() - startMs };
    this.#outcomes.set(chunk, outcome);
    if (!test && hasChanges(outcome)) this.#session.tree.files.noteChange();
    if (test && outcome.result === null) this.#pending.push(chunk);
    const result = resultValue(chunk, outcome, position, timing);
    this.#results.set(tagOf(chunk), result);
    if (!stopped && !this.#session.mock && isTruthy(chunk.args.get("fire_event")))
      await fireResult(context, chunk, result);
    const wasCutShort = context.signal.aborted && outcome.result === false;
    if (isDirectCall(context) && !wasCutShort) context.keepStateResult(tagOf(chunk), result);
    const failsHard =
      outcome.result === false && !test && isTruthy(chunk.args.get("failhard") ?? settings.failhard);
    return !this.#stopped && !failsHard;
  }

  #evaluate(chunk: Chunk, purpose: Purpose): Promise<Outcome> {
    const evaluate = () => this.#evaluateAnew(chunk, purpose);
    return this.#session.overseer?.evaluate(chunk, purpose, evaluate) ?? evaluate();
  }

  async #evaluateAnew(chunk: Chunk, purpose: Purpose): Promise<Outcome> {
    const { context, settings } = this.#session;
    const call =
      this.#describeDisabled(chunk) ??
      (await prepareCall(chunk, purpose, context.catalog, settings.state_strict_arguments));
    // Such a state fails even where its requisites would skip it, so that the fault shows at once.
    if (typeof call === "string") return { result: false, comment: call };
    const outcome = await this.#perform(call, purpose);
    if (call.warnings.length === 0 || purpose !== "run") return outcome;
    return { ...outcome, warnings: [...call.warnings, ...(outcome.warnings ?? [])] };
  }

  async #perform(call: StateCall, purpose: Purpose): Promise<Outcome> {
    const { chunk } = call;
    const outcomeOf = (requisite: Chunk, kind: RequisiteKind) => {
      if (purpose === "trial" && kind === "prerequired") return undefined;
      const tried = needsTrialOf({ chunk, trial: purpose === "trial" }, requisite, kind);
      return (tried ? this.#trials : this.#outcomes).get(requisite);
    };
    const verdict = (purpose === "listen" ? judgeListener : judgeRequisites)(chunk, outcomeOf);
    if ("settled" in verdict) {
      // A failed trial has failed those with the `prereq`, and says better than they do what is wrong.
      const trial = this.#trials.get(chunk);
      return trial?.result === false ? { result: false, comment: trial.comment } : verdict.settled;
    }
    const context = createStateContext(this.#session, call, {
      test: this.#session.test || purpose === "trial",
      watchedChanges: verdict.watchedChanges.map(({ module, id }) => `${module}: ${id}`),
    });
    if (this.#session.mock) return { result: true, comment: "Not called, mocked" };
    const outcome = await (this.#session.overseer ?? { invoke }).invoke(
      call,
      purpose,
      context,
      this.#pending,
    );
    return purpose === "trial" ? outcome : this.#reload(call, outcome);
  }

  async #reload({ globals }: StateCall, outcome: Outcome): Promise<Outcome> {
    try {
      if (globals.reload_grains) await this.#session.context.reloadGrains();
      if (globals.reload_pillar) await this.#session.reloadPillar();
      return outcome;
    } catch (error) {
      return {
        ...outcome,
        result: false,
        comment: `${outcome.comment}\nReload failed: ${failureComment(error)}`,
      };
    }
  }

  #describeDisabled({ module, fun }: Chunk): string | undefined {
    const pattern = this.#session
      .disabledRuns()
      .find((disabled) => globMatches(disabled, `${module}.${fun}`));
    if (pattern === undefined) return undefined;
    return `The state function "${module}.${fun}" is currently disabled by "${pattern}", to re-enable, run state.enable ${pattern}.`;
  }

  /** A failure doesn't fail the job when its handlers with `onfail_stop: False` all succeeded. */
  #allFailuresHandled(): boolean {
    const handled = new Map<Chunk, boolean>();
    for (const [handler, { result }] of this.#outcomes) {
      if (handler.args.get("onfail_stop") !== false) continue;
      for (const failure of handler.requisites.get("onfail") ?? []) {
        handled.set(failure, result === true && handled.get(failure) !== false);
      }
    }
    return [...this.#outcomes].every(([chunk, { result }]) => result !== false || handled.get(chunk));
  }
}
