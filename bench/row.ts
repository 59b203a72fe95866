import type { BrineFleet } from "./brine-fleet.ts";
import type { Run } from "./run.ts";
import type { SaltFleet } from "./salt-fleet.ts";

/** One line of the report. */
export interface Finding {
  readonly work: string;
  readonly brine: string;
  readonly against: string;
  readonly result: string;
  readonly target: string;
  /** Absent for a figure that is only reported. */
  readonly met?: boolean;
}

export interface Bench {
  readonly run: Run;
  /**
   * Rows that give the same name, one after the other, share a sandbox. It is deleted when another is asked for,
   * and when a row fails.
   */
  fleet(name: string): Promise<BrineFleet>;
}

export interface Row {
  readonly name: string;
  /** For a row that needs longer than most before it counts as hung. */
  readonly limitMinutes?: number;
  readonly salt?: {
    /** Salt 3006.0 on two cores of an AMD EPYC virtual machine, for a run without `--salt`. */
    readonly recorded: number;
    measure(fleet: SaltFleet, run: Run): Promise<number>;
  };
  /** `salt` is the figure from above. */
  measure(bench: Bench, salt: number): Promise<Finding[]>;
}

export function figure(number: number): string {
  return number.toLocaleString(
    "en-US",
    number < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

export function duration(ms: number): string {
  return ms < 1000 ? `${figure(ms)} ms` : `${figure(ms / 1000)} s`;
}

export function megabytes(amount: number): string {
  return `${figure(amount)} MB`;
}

export function fasterThanSalt(work: string, ms: number, saltMs: number, factor: number): Finding {
  return {
    work,
    brine: duration(ms),
    against: `Salt: ${duration(saltMs)}`,
    result: `${figure(saltMs / ms)}× faster`,
    target: `${factor}× faster`,
    met: saltMs / ms >= factor,
  };
}

export function atMost(
  work: string,
  amount: number,
  [name, other]: readonly [string, number],
  factor: number,
  show = duration,
): Finding {
  return {
    work,
    brine: show(amount),
    against: `${name}: ${show(other)}`,
    result: `${figure(amount / other)}×`,
    target: `at most ${factor}×`,
    met: amount / other <= factor,
  };
}
