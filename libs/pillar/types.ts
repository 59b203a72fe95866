import type { Dict } from "../python/index.ts";

export interface PillarMinion {
  readonly id: string;
  readonly grains: Dict;
  /** Differs whenever the grains do. */
  readonly grainsRevision: string;
  /** The environment that it gets unless another is asked for. */
  readonly pillarenv?: string | undefined;
}

export interface PillarOptions {
  /** Compiles this environment alone, instead of the configured `pillarenv`, or all. */
  readonly pillarenv?: string | undefined;
  /** Asks Python, commands and other sources again, as a job needs. A target takes their recent answers. */
  readonly isFresh?: boolean;
}

/** It holds no pillar value. */
export interface PillarFailure {
  /** The SLS or top file, from its root. */
  readonly file: string;
  readonly line?: number;
  /** The whole sentence: file, line and cause. */
  readonly message: string;
}

/** `decrypted` is what of the data came from gpg. */
type OrFailure<Success> = (
  | (Success & { readonly decrypted?: string[] })
  | { readonly error: PillarFailure }
) & { readonly warnings: string[] };

/** The pillar is shared with the cache and with other minions: copy before changing. */
export type PillarResult = OrFailure<{ readonly pillar: Dict }>;

/** The answer of `explain` or `showTop`, ready to be printed. */
export type PillarReport = OrFailure<{ readonly report: Dict }>;

export interface PillarLog {
  debug(message: string): void;
  warn(message: string): void;
  /** Spares making lines that would be dropped. */
  isLevelEnabled?(level: "debug"): boolean;
}
