import {
  anyValue,
  defineState,
  ExecutionError,
  listOf,
  type StateContext,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { unchanged } from "../../../execution/state-outcome.ts";
import { type Dict, isDict, isEqual, pythonStr, type Value } from "../../../python/index.ts";

interface Accumulator {
  readonly items: Value[];
  /** What its states name in `require_in` and `watch_in`. */
  readonly consumers: Value[];
}

function accumulatorsOf(filename: string, { runCache }: StateContext): Map<string, Accumulator> {
  const key = `accumulators ${filename}`;
  if (!runCache.has(key)) runCache.set(key, new Map());
  return runCache.get(key) as Map<string, Accumulator>;
}

/** The template variable `accumulator`, if this run has gathered anything for the file. */
export function accumulatorVariable(filename: string, context: StateContext): Dict | undefined {
  const all = [...accumulatorsOf(filename, context)];
  return all.length > 0 ? new Map(all.map(([name, { items }]) => [name, items])) : undefined;
}

/** The lines gathered for this state's block: those that name it, or else all for the file. */
export function accumulatedLines(filename: string, context: StateContext): string[] {
  const all = [...accumulatorsOf(filename, context).values()];
  const own = all.filter(({ consumers }) => consumers.includes(context.stateId));
  return (own.length > 0 ? own : all).flatMap(({ items }) => items.map(pythonStr));
}

const references = withDefault(listOf(anyValue), []);

export const accumulated = defineState({
  doc: "Gathers text for a later file.managed template or file.blockreplace block, which it names in require_in.",
  params: {
    name: text,
    filename: text,
    text: listOf(anyValue),
    require_in: references,
    watch_in: references,
  },
  apply(args, context) {
    if (args.text.includes(null)) throw new ExecutionError("No text supplied for accumulator");
    const consumers = [...args.require_in, ...args.watch_in].flatMap((reference) =>
      isDict(reference) ? [...reference.values()] : [reference],
    );
    if (consumers.length === 0) {
      throw new ExecutionError(
        `Orphaned accumulator ${args.name} in ${context.sls}:${context.stateId}. Name the file's state in require_in or watch_in.`,
      );
    }
    const all = accumulatorsOf(args.filename, context);
    const accumulator = all.get(args.name) ?? { items: [], consumers: [] };
    all.set(args.name, accumulator);
    accumulator.consumers.push(...consumers);
    for (const item of args.text)
      if (!accumulator.items.some((known) => isEqual(known, item))) accumulator.items.push(item);
    return unchanged(`Accumulator ${args.name} for file ${args.filename} was charged by text`);
  },
});
