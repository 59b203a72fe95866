import type { Call } from "../protocol/index.ts";
import { type Dict, dict, type Value } from "../python/index.ts";
import { grantOf } from "./grants.ts";
import { saltCall } from "./jobs/description.ts";

/** A runner's run, as Salt's API and events show it. */

export interface RunnerRun {
  readonly jid: string;
  readonly user: string;
  readonly call: Call;
  /** Absent until it has ended. */
  readonly result?: { readonly value: Value; readonly success: boolean } | undefined;
}

export function kindOfRunner(fun: string): "runner" | "wheel" {
  return grantOf(fun) === "wheel" ? "wheel" : "runner";
}

export function runTag(fun: string, jid: string): string {
  return `salt/${kindOfRunner(fun) === "wheel" ? "wheel" : "run"}/${jid}`;
}

export function describeRun({ jid, user, call, result }: RunnerRun): Dict {
  const kind = kindOfRunner(call.fun);
  return dict({
    fun: `${kind}.${call.fun}`,
    jid,
    tag: kind === "wheel" ? runTag(call.fun, jid) : undefined,
    user,
    fun_args: saltCall([call]).arg,
    return: result?.value,
    success: result?.success,
  });
}

/** UTC, with microseconds and no zone. */
export function saltStamp(timeMs: number): string {
  const microseconds = String(Math.floor((timeMs % 1) * 1000)).padStart(3, "0");
  return new Date(timeMs).toISOString().replace("Z", microseconds);
}
