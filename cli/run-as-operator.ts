import {
  type Runner,
  type RunnerCall,
  type RunnerHost,
  type RunnerResult,
  type RunOptions,
  runRunner,
} from "../libs/runners/runner.ts";
import type { Operator } from "./operator.ts";

/** Runs a runner with the operator's credential, and shows the warnings that come before its result. */
export function runAsOperator<Result extends RunnerResult>(
  operator: Operator,
  runner: Runner<Result>,
  call: RunnerCall,
  options: RunOptions = {},
): ReturnType<typeof runRunner<Result>> {
  // The client is made on first use, so bad arguments are reported before a missing credential.
  const host: RunnerHost = {
    ask: (method, request, timeoutMs) => operator.client.ask(method, request, timeoutMs),
    follow: (job, following) => operator.client.follow(job, following),
    listenToEvents: (...listening) => operator.client.listenToEvents(...listening),
    get isRestricted() {
      return operator.client.isRestricted;
    },
  };
  const onWarning = (text: string): void => operator.terminal.warn(text);
  return runRunner(runner, call, host, { onWarning, hint: operator.hint, ...options });
}
