import { setTimeout as sleep } from "node:timers/promises";
import type { StateContext } from "../../execution/index.ts";
import { pythonStr } from "../../python/index.ts";
import type { RetryPolicy } from "./global-arguments.ts";
import type { Outcome } from "./outcome.ts";

/** Longer timers fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Repeats `attempt` until it gives the wanted result. The comment tells of each attempt. */
export async function withRetry(
  policy: RetryPolicy | undefined,
  { test, signal }: StateContext,
  attempt: () => Promise<Outcome>,
): Promise<Outcome> {
  let outcome = await attempt();
  if (!policy) return outcome;
  const { attempts, until, interval, splay } = policy;
  if (test) {
    const forecast =
      `The state would be retried every ${interval} seconds (with a splay of up to ${splay} seconds) ` +
      `a maximum of ${attempts} times or until a result of ${pythonStr(until)} is returned`;
    return { ...outcome, comment: `${outcome.comment}  ${forecast}` };
  }
  const history: string[] = [];
  while (outcome.result !== until && history.length + 1 < attempts) {
    const pauseMs = Math.min((interval + Math.random() * splay) * 1000, MAX_TIMER_MS);
    if (!(await sleep(pauseMs, true, { signal }).catch(() => false))) break;
    history.push(
      `Attempt ${history.length + 1}: Returned a result of "${pythonStr(outcome.result)}", ` +
        `with the following comment: "${outcome.comment}"`,
    );
    outcome = await attempt();
  }
  return { ...outcome, comment: [...history, outcome.comment].join("\n") };
}
