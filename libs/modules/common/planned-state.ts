import {
  type ArgumentRules,
  type ArgumentsOf,
  defineState,
  NotThereError,
  type ParameterList,
  type StateContext,
  type StateFunction,
  type StateResult,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { type Dict, dict } from "../../python/index.ts";

/** What a state has to do. */
export interface Step {
  /** The comment in test mode. */
  readonly due: string;
  readonly done: string;
  /** `run` may add what only it learns. */
  readonly changes: Dict;
  /** A second look at the host can't confirm it, as when the step is forced. */
  readonly unconfirmable?: boolean;
  run(): Promise<unknown>;
}

/** A step, or the comment of a state that has nothing to do. */
export type Plan = Step | string;

type Stage<P extends ParameterList, T> = (named: ArgumentsOf<P>, context: StateContext) => Promise<T>;

/** Few of these states take `**kwargs` in Salt, so `strict` is the default. */
interface Declaration<P extends ParameterList> extends ArgumentRules {
  readonly doc: string;
  readonly params: P;
}

/** A state of an application. In test mode its program, server or user may be still to come. */
export function defineApplicationState<P extends ParameterList>(
  definition: Declaration<P> & { apply: Stage<P, StateResult>; react?: Stage<P, StateResult> },
): StateFunction {
  const patient =
    (stage: Stage<P, StateResult>): Stage<P, StateResult> =>
    async (named, context) => {
      try {
        return await stage(named, context);
      } catch (error) {
        if (!context.test || !(error instanceof NotThereError)) throw error;
        const comment = `${error.message}\nThis state will fail unless an earlier one sees to that.`;
        return changed(context, comment, dict({ awaits: error.message }));
      }
    };
  const { apply, react } = definition;
  return defineState({ strict: true, ...definition, apply: patient(apply), react: react && patient(react) });
}

/** Carries a plan out, and succeeds only if planning again finds nothing left. */
export async function carryOut(context: StateContext, plan: () => Promise<Plan>): Promise<StateResult> {
  const step = await plan();
  if (typeof step === "string") return unchanged(step);
  if (context.test) return changed(context, step.due, step.changes);
  await step.run();
  const left = step.unconfirmable ? "" : await plan();
  if (typeof left === "string") return changed(context, step.done, step.changes);
  return { result: false, comment: `The change was accepted, but the host still differs: ${left.due}` };
}

export function definePlannedState<P extends ParameterList>({
  plan,
  ...declaration
}: Declaration<P> & { plan: Stage<P, Plan> }): StateFunction {
  return defineApplicationState({
    ...declaration,
    apply: (named, context) => carryOut(context, () => plan(named, context)),
  });
}

/** The plan of an `absent` state, in the words that Salt's database states share. */
export function removal(subject: string, key: string, exists: boolean, run: Step["run"]): Plan {
  if (!exists) return `${subject} is not present, so it cannot be removed`;
  const changes = new Map([[key, "Absent"]]);
  return { due: `${subject} is set to be removed`, done: `${subject} has been removed`, changes, run };
}

/** The step that makes something new, in the same words. */
export function creation(kind: string, name: string, run: Step["run"]): Step {
  return {
    due: `${kind} ${name} is set to be created`,
    done: `The ${kind.toLowerCase()} ${name} has been created`,
    changes: new Map([[name, "Present"]]),
    run,
  };
}
