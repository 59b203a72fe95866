import {
  ExecutionError,
  InvalidArgumentsError,
  type StateContext,
  UnknownFunctionError,
  UnknownKeywordsError,
} from "../execution/index.ts";
import { type Dict, dict, pythonStr, type Value } from "../python/index.ts";
import { sortArguments } from "../states/run/sort-arguments.ts";

/** Runs one of Brine's states for `__states__`, and gives its result in Salt's form. */
export async function applyBuiltinState(
  full: string,
  args: readonly Value[],
  kwargs: Dict,
  context: StateContext,
): Promise<Dict> {
  const state = await context.catalog.findBuiltinState(full);
  if (!state) throw new UnknownFunctionError(full);
  const given = new Map(Array.from(kwargs, ([key, value]) => [pythonStr(key), value]));
  // Brine's order of the further parameters need not be Salt's.
  if (args.length > 1)
    throw new InvalidArgumentsError(`give the arguments of ${full} by name, after the first`);
  const name = pythonStr(args[0] ?? given.get("name") ?? context.stateId);
  given.delete("name");
  const { own, refused } = sortArguments({ name, args: given }, state, false);
  if (refused.length > 0) throw new UnknownKeywordsError(refused);
  const {
    result,
    comment,
    changes = dict(),
    warnings,
  } = await state.apply(own, context).catch((error: unknown) => {
    if (!(error instanceof ExecutionError) || error instanceof InvalidArgumentsError) throw error;
    return { result: false, comment: error.message, changes: undefined, warnings: undefined };
  });
  return dict({ name, result, comment, changes, warnings: warnings && [...warnings] });
}
