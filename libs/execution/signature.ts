import { type Dict, pythonStr, typeName, type Value } from "../python/index.ts";
import { InvalidArgumentsError, UnknownKeywordsError } from "./errors.ts";
import { type ArgumentsOf, INVALID, type ParameterList } from "./parameters.ts";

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
  for (const [name, declared] of Object.entries(signature.params)) {
    let given = kwargs.get(name);
    surplusKeywords.delete(name);
    if (position < args.length && !(signature.varargs && declared.fallback)) {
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
    const shown = Array.from(surplusKeywords, ([key, value]) => `${pythonStr(key)}=${pythonStr(value)}`);
    throw new UnknownKeywordsError(Array.from(surplusKeywords.keys(), pythonStr), shown.join(", "));
  }
  return { named: named as ArgumentsOf<P>, surplus: { args: args.slice(position), kwargs: surplusKeywords } };
}
