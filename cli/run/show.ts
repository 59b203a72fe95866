import { bindArguments } from "../../libs/execution/index.ts";
import { formatOutput, printableLine } from "../../libs/output/index.ts";
import { isDict, pythonStr, type Value } from "../../libs/python/index.ts";
import { event } from "../../libs/runners/events/watch.ts";
import type { Runner, RunnerCall } from "../../libs/runners/index.ts";
import { follow } from "../../libs/runners/jobs/control.ts";
import { lookupJid } from "../../libs/runners/jobs/lookups.ts";
import { retry } from "../../libs/runners/jobs/retry.ts";
import { EXIT } from "../exit.ts";
import { MAX_WAITING_BYTES } from "../job/live-output.ts";
import { printReturns } from "../job/returns.ts";
import { JobWatch } from "../job/watch.ts";
import type { Operator } from "../operator.ts";
import { runAsOperator } from "../run-as-operator.ts";
import { untilInterrupted } from "../terminal/interruption.ts";
import type { BrineRunOptions } from "./command-line.ts";

type Display = (call: Required<RunnerCall>, operator: Operator, options: BrineRunOptions) => Promise<number>;

const showReturns: Display = async (call, operator) => {
  const { returns, silent, warnings } = await runAsOperator(operator, lookupJid, call);
  printReturns(operator.printer, returns, silent);
  for (const warning of warnings) operator.terminal.warn(warning);
  return EXIT.ok;
};

const showFollowed: Display = (call, operator, options) => {
  // The jid is announced before the runner gives anything.
  const jid = String(bindArguments(follow, call.args, call.kwargs).named.jid);
  return new JobWatch(operator, options).resume(
    jid,
    async ({ signal, onUpdates }) => (await runAsOperator(operator, follow, call, { signal, onUpdates })).job,
  );
};

const showRetry: Display = (call, operator, options) =>
  new JobWatch(operator, options).start(
    async ({ onJid, beforeStreaming }) => {
      const { job, original } = await runAsOperator(operator, retry, call, {
        timeoutSeconds: options.timeout,
        onJid,
        beforeStreaming: options.async ? undefined : beforeStreaming,
      });
      return job ? { job } : { whyNot: `No minion of job ${original} is left to retry.` };
    },
    { waits: !options.async },
  );

const showEvents: Display = (call, operator, options) => {
  const { terminal, printer } = operator;
  let isDropping = false;
  const onValue = (value: Value, { pretty }: { pretty?: boolean }): void => {
    const isFull = terminal.backlog > MAX_WAITING_BYTES;
    if (isFull && !isDropping) terminal.warn("Events come faster than they are read, so some are left out.");
    isDropping = isFull;
    if (options.quiet || isFull || !isDict(value)) return;
    const json = (data: unknown): string =>
      formatOutput(data, "json", { output_indent: pretty ? "pretty" : -1 });
    const tag = printableLine(pythonStr(value.get("tag") ?? ""));
    printer.printText(printer.isJson ? json(value) : `${tag}\t${json(value.get("data"))}`);
  };
  const onListening = (): void => terminal[terminal.isInteractive ? "warn" : "info"]("Listening for events.");
  return untilInterrupted<number>(
    () => runAsOperator(operator, event, call, { onValue, onListening }).then(() => EXIT.ok),
    (exitCode) => exitCode,
  );
};

/** The runners whose result is not printed as one value. */
const DISPLAYS = new Map<Runner, Display>([
  [lookupJid, showReturns],
  [follow, showFollowed],
  [retry, showRetry],
  [event, showEvents],
]);

/** Runs a runner, prints what it gives, and gives the exit code. */
export async function showRunner(
  runner: Runner,
  call: Required<RunnerCall>,
  operator: Operator,
  options: BrineRunOptions,
): Promise<number> {
  const display = DISPLAYS.get(runner);
  if (display) return display(call, operator, options);
  if ("isJob" in runner) return new JobWatch(operator, options).orchestrate(runner, call, options.async);
  const {
    value,
    outputter,
    failed = false,
    warnings,
  } = await runAsOperator(operator, runner, call, { timeoutSeconds: options.timeout });
  operator.printer.print(value, outputter, Number(failed));
  for (const warning of warnings) operator.terminal.warn(warning);
  return failed ? EXIT.failed : EXIT.ok;
}
