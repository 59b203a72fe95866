import type { Chunk } from "../compile/chunks.ts";
import type { invoke, Purpose } from "./invoke.ts";
import type { Outcome } from "./outcome.ts";

/** Stands between a run and its states, so that an orchestration can record each, and replay those that have ended. */
export interface Overseer {
  /** Gives the state's outcome: the one on record, or else what `evaluate` gives. */
  evaluate(chunk: Chunk, purpose: Purpose, evaluate: () => Promise<Outcome>): Promise<Outcome>;
  /** Stands for `invoke`, once the state's requisites let it run. */
  readonly invoke: typeof invoke;
}
