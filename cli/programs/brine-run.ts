import { InvalidArgumentsError, moduleOf, UnknownFunctionError } from "../../libs/execution/index.ts";
import { isOrchestration } from "../../libs/orchestration/calls.ts";
import { RUNNERS, runnerDoc, runUnderRules, siteRunner } from "../../libs/runners/index.ts";
import { ExitError, UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import { readInvocation, unparsedNames } from "../invocation.ts";
import { asOperator, type Operator } from "../operator.ts";
import { atMostOne, checkSeconds } from "../option-checks.ts";
import { runnerArguments } from "../run/arguments.ts";
import { BRINE_RUN } from "../run/command-line.ts";
import { showRunner } from "../run/show.ts";

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await readInvocation(BRINE_RUN, argv);
  const [fun, ...rest] = words;
  checkSeconds(options, "timeout", "allowed");
  atMostOne(options, ["hide-timeout", "show-timeout"]);
  if (options.async && fun !== "jobs.retry" && !isOrchestration(fun ?? ""))
    throw new UsageError(
      "--async is for jobs.retry and orchestrations only: the other functions are not jobs.",
    );
  return asOperator(options.quiet ? { ...options, out: "quiet" } : options, async (operator) => {
    if (options.doc || fun === undefined) return describe(operator, fun ?? "");
    const runner = RUNNERS.get(fun) ?? (mayBeTheSites(fun) ? siteRunner(fun) : undefined);
    if (!runner) return refuse(operator, fun);
    const { args, kwargs } = runnerArguments(runner, rest, unparsedNames(options));
    try {
      return await showRunner(
        isRestricted(operator) ? runUnderRules(fun, runner) : runner,
        { args, kwargs },
        operator,
        options,
      );
    } catch (error) {
      if (error instanceof Error && error.message === new UnknownFunctionError(fun).message)
        return refuse(operator, fun);
      if (!(error instanceof InvalidArgumentsError)) throw error;
      throw new ExitError(
        EXIT.failed,
        `Passed invalid arguments to ${fun}: ${error.message}\n\n${runnerDoc(fun, runner)}`,
      );
    }
  });
}

/** A missing credential is reported later, so that bad arguments come first. */
function isRestricted(operator: Operator): boolean {
  try {
    return operator.client.isRestricted;
  } catch {
    return false;
  }
}

/** A slip within one of Brine's own modules needs no master to be told. */
function mayBeTheSites(fun: string): boolean {
  return fun.includes(".") && ![...RUNNERS.keys()].some((known) => moduleOf(known) === moduleOf(fun));
}

function describe(operator: Operator, prefix: string): number {
  const { printer } = operator;
  const docs = Array.from(RUNNERS, ([fun, runner]) => [fun, runnerDoc(fun, runner)] as const)
    .filter(([fun]) => fun.startsWith(prefix))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  if (docs.length === 0) return refuse(operator, prefix);
  if (printer.chosen !== undefined) printer.print(new Map(docs));
  else for (const [fun, doc] of docs) printer.printText(`${fun}:\n${doc.replace(/^(?=.)/gm, "    ")}\n`);
  return EXIT.ok;
}

function refuse({ printer, terminal }: Operator, fun: string): number {
  printer.print(new UnknownFunctionError(fun).message, undefined, 1);
  terminal.warn("brine-run -d lists the functions.");
  return EXIT.failed;
}
