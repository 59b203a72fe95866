import {
  type ExecutionContext,
  ExecutionError,
  type StateFunction,
  type StateResult,
} from "../../execution/index.ts";
import { environmentOf } from "../../host/sources/index.ts";
import { dict, type Value } from "../../python/index.ts";

/** For an execution function that does what a state does. A failure is an error. */
export async function applyAsFunction(
  state: StateFunction | undefined,
  args: Record<string, Value | undefined>,
  context: ExecutionContext,
): Promise<StateResult> {
  if (!state) throw new Error("The state behind this function is missing.");
  const outcome = await state.apply(dict(args), {
    ...context,
    test: false,
    saltenv: environmentOf(undefined, context),
    sls: "",
    stateId: "",
    runCache: new Map(),
    watchedChanges: [],
    renderTemplate: () => Promise.reject(new ExecutionError("Only a state run renders a state's templates.")),
  });
  if (!outcome.result) throw new ExecutionError(outcome.comment);
  return outcome;
}
