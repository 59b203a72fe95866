import { ExecutionError, type StateContext } from "../../execution/index.ts";
import type { Action, Conductor, Step } from "../messages.ts";

/** What the `salt.*` states reach the master through. */
interface RunningStep {
  readonly conductor: Conductor;
  nextAction(): Action;
  /** The job that its result names. */
  jid?: string | undefined;
}

type StepContext = StateContext & { readonly step: RunningStep };

export function asStep(context: StateContext, step: Step, conductor: Conductor): StepContext {
  let actions = 0;
  return { ...context, step: { conductor, nextAction: () => ({ ...step, number: actions++ }) } };
}

export function stepIn(context: StateContext): RunningStep {
  if (!("step" in context))
    throw new ExecutionError("The salt.* states run only as steps of an orchestration.");
  return (context as StepContext).step;
}
