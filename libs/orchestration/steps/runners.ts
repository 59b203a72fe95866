import {
  bindArguments,
  defineState,
  ExecutionError,
  either,
  InvalidArgumentsError,
  mapping,
  optional,
  type StateFunction,
  type StateResult,
  text,
} from "../../execution/index.ts";
import { runnerCall, runnerSignature } from "../../modules/common/runner-call.ts";
import type { Call } from "../../protocol/index.ts";
import { type Dict, dict, isDict, pythonStr, type Value } from "../../python/index.ts";
import { stepIn } from "./context.ts";

/** `salt.runner`, `salt.wheel` and `salt.parallel_runners`. */

function runnerStep(kind: "Runner" | "Wheel"): StateFunction {
  return defineState({
    doc: "Runs a function of brine-run. Further keywords are its arguments.",
    params: { ...runnerSignature.params, saltenv: optional(text) },
    varkwargs: "kwargs",
    async apply(named, context, surplus): Promise<StateResult> {
      const [fun, args, kwargs] = runnerCall(named, surplus);
      if (named.saltenv !== undefined) kwargs.set("saltenv", named.saltenv);
      if (context.test) return { result: null, comment: `${kind} function '${fun}' would be executed.` };
      const step = stepIn(context);
      const { value, failed, jid } = await step.conductor.runRunner(step.nextAction(), { fun, args, kwargs });
      step.jid = jid;
      const result = !failed && !(isDict(value) && value.has("Error"));
      const comment = `${kind} function '${fun}' ${result ? "executed" : "failed"}.`;
      return { result, comment, changes: dict({ return: value }) };
    },
  });
}

export const runner = runnerStep("Runner");
export const wheel = runnerStep("Wheel");

/** An entry of `runners` is a list of mappings, and its id is the default name. */
function callIn(id: string, entry: Value): Call {
  const items = [entry ?? []].flat();
  if (!items.every(isDict))
    throw new InvalidArgumentsError(`the runner ${id} must be a list of name, arg and kwarg`);
  const given: Dict = new Map([["name", id], ...items.flatMap((item) => [...item])]);
  const { named, surplus } = bindArguments(runnerSignature, [], given);
  const [fun, args, kwargs] = runnerCall(named, surplus);
  return { fun, args, kwargs };
}

export const parallelRunners = defineState({
  doc: "Runs several functions of brine-run at once, and waits for all.",
  params: { name: text, runners: either(text, mapping) },
  async apply({ runners }, context): Promise<StateResult> {
    const entries = typeof runners === "string" ? dict({ [runners]: null }) : runners;
    const calls = Array.from(entries, ([id, entry]) => ({
      id: pythonStr(id),
      call: callIn(pythonStr(id), entry),
    }));
    if (context.test)
      return { result: null, comment: `Runners ${calls.map(({ id }) => id).join(", ")} would be executed.` };
    const step = stepIn(context);
    const answers = await Promise.all(
      calls.map(async ({ id, call }) => {
        const answer = await step.conductor.runRunner(step.nextAction(), call).catch((error: unknown) => {
          if (!(error instanceof ExecutionError)) throw error;
          return { value: error.message, failed: true };
        });
        return { id, ...answer };
      }),
    );
    const failed = answers.filter(({ failed }) => failed).map(({ id }) => id);
    return {
      result: failed.length === 0,
      comment:
        failed.length === 0
          ? "All runner functions executed successfully."
          : `Runner${failed.length > 1 ? "s" : ""} ${failed.join(", ")} failed.`,
      changes: dict({ ret: new Map(answers.map(({ id, value }) => [id, value])) }),
    };
  },
});
