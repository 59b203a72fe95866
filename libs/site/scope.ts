import {
  type ExecutionContext,
  ExecutionError,
  type ExecutionFunction,
  type PythonSls,
  type StateContext,
} from "../execution/index.ts";
import type { Dict, Value } from "../python/index.ts";
import type { Kind } from "./claims.ts";
import type { Described, Failure } from "./messages.ts";
import type { Shelf, SiteFile } from "./shelf.ts";

/** What the parts of a site's Python share. */

/** For what others wait on, and nobody could kill: imports, grains, pillar and checks. */
export const SHORT_LIMIT_SECONDS = 20;

/** A site's Python failed. The message has the file and line. */
export class PythonError extends ExecutionError {
  override name = "PythonError";
  readonly failure: Failure;

  constructor(failure: Failure) {
    const { file, line, reason } = failure;
    super(file ? `${file}${line === undefined ? "" : `, line ${line}`}: ${reason}` : reason);
    this.failure = failure;
  }
}

export interface PythonFunction extends Described {
  readonly file: SiteFile;
  /** The other functions of its file, by name. */
  readonly neighbours: ReadonlyMap<string, Member>;
}

/** A function of a site's module. A JavaScript one is ready to run. */
export type Member = PythonFunction | ExecutionFunction;

export interface Fault {
  /** A whole sentence, with the file. */
  readonly problem: string;
  /** False when its `__virtual__` declined. */
  readonly isBroken: boolean;
  readonly cause?: Failure["cause"];
}

/** What became of loading a file. */
export type Loaded = { readonly names: string[]; readonly members: ReadonlyMap<string, Member> } | Fault;

export type RenderSource = (
  source: PythonSls & { sls: string; saltenv: string },
  renderer: string,
  variables: Dict,
) => Value | Promise<Value>;

/** What Python can look up in its site. */
export interface Library {
  /** Python imports all files afresh when it differs. */
  readonly number: number;
  /** False where functions are only listed, as when the master checks a highstate. */
  readonly evaluates: boolean;
  readonly renderSource: RenderSource | undefined;
  shelf(kind: Kind): Promise<Shelf>;
  lookUp(kind: Kind, name: string, hasBuiltin: boolean): Promise<Member | Fault | undefined>;
  whyAbsent(kind: Kind, name: string): string | undefined;
  runRunner(name: string, args: readonly Value[], kwargs: Dict, context: ExecutionContext): Promise<Value>;
}

/** One call of Python's, which its own calls name. */
export interface Scope {
  readonly library: Library;
  readonly context: ExecutionContext | StateContext;
}
