import type { Dict, Value } from "../python/index.ts";
import type { LogLevel } from "./context.ts";
import type { ArgumentsOf, ParameterList } from "./parameters.ts";
import type { Facts } from "./pure-function.ts";
import { invoker, type Signature, type Surplus } from "./signature.ts";

export type PathKind = "file" | "directory" | "none";

interface Text {
  readonly path: string;
  readonly text: string;
}

/** What a function reaches while a pillar compiles. It all passes through here, so a stale pillar is noticed. */
export interface PillarContext extends Facts {
  log(level: LogLevel, message: string): void;
  /** The folders of `pillar_roots`, for one environment or for all. */
  rootFolders(env?: string): readonly string[];
  probe(path: string): PathKind;
  /** Throws unless the absolute path is a file in the roots. */
  read(path: string): Text;
  render(source: Text, defaultRenderer: string, variables: Dict): Value | Promise<Value>;
  /** Calls an execution function where the pillar compiles. Its answer may change at any time. */
  callOnMaster(name: string, args: readonly Value[], kwargs: Dict): Promise<Value>;
  runRunner(name: string, args: readonly Value[], kwargs: Dict): Promise<Value>;
}

/** What a pillar template can call. Every pure function is one too. */
export interface PillarFunction {
  invoke(args: readonly Value[], kwargs: Dict, context: PillarContext): Value | Promise<Value>;
}

export type PillarModule = Readonly<Record<string, PillarFunction>>;

export function definePillarFunction<P extends ParameterList>(
  definition: Signature<P> & {
    run(named: ArgumentsOf<P>, context: PillarContext, surplus: Surplus): Value | Promise<Value>;
  },
): PillarFunction {
  return { invoke: invoker(definition, definition.run) };
}
