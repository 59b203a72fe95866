import type { RunnerRun } from "../protocol/index.ts";
import { type Dict, dict } from "../python/index.ts";
import { grantOf } from "./grants.ts";
import { saltCall } from "./jobs/description.ts";

/** A runner's run, as Salt's API and events show it. */

export function kindOfRunner(fun: string): "runner" | "wheel" {
  return grantOf(fun) === "wheel" ? "wheel" : "runner";
}

export function runTag(fun: string, jid: string): string {
  return `salt/${kindOfRunner(fun) === "wheel" ? "wheel" : "run"}/${jid}`;
}

export function describeRun({ jid, user, call, result }: Omit<RunnerRun, "type">): Dict {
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
