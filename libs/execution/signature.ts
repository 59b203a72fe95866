import { type Dict, pythonStr, typeName, type Value } from "../python/index.ts";
import { InvalidArgumentsError, UnknownKeywordsError } from "./errors.ts";
import { type ArgumentsOf, INVALID, type Parameter, type ParameterList } from "./parameters.ts";

export interface Signature<P extends ParameterList = ParameterList> {
  /** In positional order. */
  readonly params: P;
  /** The name of Python's `*args`. With it, the parameters that have a default are keyword-only. */
  readonly varargs?: string;
  /** The name of Python's `**kwargs`. Without it, an unknown keyword is refused. */
  readonly varkwargs?: string;
}

/** What `varargs` and `varkwargs` caught. */
export interface Surplus {
  readonly args: Value[];
  readonly kwargs: Dict;
}

function isPositional({ varargs }: Signature, { fallback }: Parameter<unknown>): boolean {
  return !(varargs && fallback);
}

export function positionalNames(signature: Signature): string[] {
  return Object.entries(signature.params).flatMap(([name, declared]) =>
    isPositional(signature, declared) ? name : [],
  );
}

/** Makes a function of a call's raw arguments out of one that takes them bound and converted. */
export function invoker<P extends ParameterList, Context, Result>(
  signature: Signature<P>,
  run: (named: ArgumentsOf<P>, context: Context, surplus: Surplus) => Result,
): (args: readonly Value[], kwargs: Dict, context: Context) => Result {
  return (args, kwargs, context) => {
    const { named, surplus } = bindArguments(signature, args, kwargs);
    return run(named, context, surplus);
  };
}

/** Binds a call to a signature as Python would, and converts each argument to its declared type. */
export function bindArguments<P extends ParameterList>(
  signature: Signature<P>,
  args: readonly Value[],
  kwargs: Dict,
): { named: ArgumentsOf<P>; surplus: Surplus } {
  const surplusKeywords: Dict = new Map(kwargs);
  const named: Record<string, unknown> = {};
  const missing: string[] = [];
  let position = 0;
  // Not `Object.entries`, whose pairs cost more than all else here, for each state of a run.
  for (const name in signature.params) {
    const declared = signature.params[name] as Parameter<unknown>;
    let given = kwargs.get(name);
    if (given !== undefined) surplusKeywords.delete(name);
    if (position < args.length && isPositional(signature, declared)) {
      if (given !== undefined) throw new InvalidArgumentsError(`got multiple values for argument '${name}'`);
      given = args[position++];
    }
    if (given === undefined) {
      if (!declared.fallback) missing.push(`'${name}'`);
      named[name] = declared.fallback?.value;
      continue;
    }
    named[name] = declared.convert(given);
    if (named[name] === INVALID) {
      // The type, not the value: an argument may come from pillar.
      throw new InvalidArgumentsError(
        `'${name}' must be ${declared.expects}; this ${typeName(given)} is not`,
      );
    }
  }
  if (missing.length > 0) throw new InvalidArgumentsError(`missing required argument: ${missing.join(", ")}`);
  if (position < args.length && !signature.varargs) {
    throw new InvalidArgumentsError(`takes at most ${position} positional arguments, but got ${args.length}`);
  }
  if (surplusKeywords.size > 0 && !signature.varkwargs) {
    throw new UnknownKeywordsError(Array.from(surplusKeywords.keys(), pythonStr));
  }
  return { named: named as ArgumentsOf<P>, surplus: { args: args.slice(position), kwargs: surplusKeywords } };
}
