import type { PathKind } from "../probe.ts";
import type { PillarFailure } from "../types.ts";

export type Question = { kind: "pillar" } | { kind: "top" } | { kind: "explain"; key: string };

export interface Order {
  readonly serial: number;
  readonly question: Question;
  readonly id: string;
  /** Encoded. */
  readonly grains: Uint8Array;
  readonly pillarenv: string | undefined;
  /** Asks for a `progress` message before each file, to learn which one kills the process. */
  readonly announces: boolean;
}

/** How long a file that ran away for other minions may take now; 0 for not at all. */
export interface Restriction {
  readonly limitMs: number;
  readonly firstReason: string;
}

export interface Batch {
  readonly type: "batch";
  readonly revision: string;
  /** Encoded. */
  readonly config: Uint8Array;
  readonly restrictions: ReadonlyMap<string, Restriction>;
  readonly orders: readonly Order[];
}

/** `drop` ends the batch after the order in hand. */
export type ToWorker = Batch | { readonly type: "drop" };

export interface Failure extends PillarFailure {
  /** Set when the file cost much time before failing. It is the cause alone, without file and line. */
  readonly runaway?: string;
  /** The tree alone doesn't explain it, so another try may succeed. */
  readonly isTransient?: boolean;
}

export interface Answer {
  /** Each top-level key with its value, encoded as a pair, so that the master can share equal ones. */
  readonly entries: Uint8Array[];
  readonly failure: Failure | undefined;
  readonly warnings: string[];
  readonly logLines: [level: "debug" | "warn", message: string][];
  readonly probes: Map<string, PathKind>;
  /** The time taken by each file that rendered. */
  readonly renderMs: Map<string, number>;
}

export type FromWorker =
  | { readonly type: "idle" }
  | { readonly type: "progress"; readonly file?: string }
  | { readonly type: "answer"; readonly serial: number; readonly answer: Answer };

export function emptyAnswer(failure?: Failure): Answer {
  return { entries: [], failure, warnings: [], logLines: [], probes: new Map(), renderMs: new Map() };
}
