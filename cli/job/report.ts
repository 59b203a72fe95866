import type { FollowedJob, RunUpdate } from "../../libs/client/index.ts";
import { printableLine } from "../../libs/output/index.ts";
import { hasReturned, silenceText } from "../../libs/protocol/index.ts";
import { type Dict, pythonRepr, type Value } from "../../libs/python/index.ts";
import { byMinion } from "../../libs/runners/targets.ts";
import { EXIT, failureCode } from "../exit.ts";
import type { Operator } from "../operator.ts";
import type { OptionValues } from "../parser.ts";
import type { REPORT_OPTIONS } from "./command-line.ts";
import { printDocs } from "./docs.ts";
import { ownOutputter, printReturns, type Return } from "./returns.ts";
import { RULE, summaryText, tally } from "./summary.ts";

export type ReportOptions = OptionValues<typeof REPORT_OPTIONS>;

/** Prints a job's returns as they arrive, then its silent minions, whom a late event may yet have corrected. */
export class JobReport {
  readonly #operator: Operator;
  readonly #options: ReportOptions;
  /** Kept only when they are printed together. */
  readonly #held: Return[] = [];

  constructor(operator: Operator, options: ReportOptions) {
    this.#operator = operator;
    this.#options = options;
  }

  announce(jid: string): void {
    const { printer, config } = this.#operator;
    if (this.#options.verbose) printer.remark(`Executing job with jid ${jid}\n${RULE}\n`);
    else if (this.#options["show-jid"] || config.get("show_jid") === true) printer.remark(`jid: ${jid}`);
  }

  update(updates: readonly RunUpdate[], job: FollowedJob): void {
    const { printer, terminal } = this.#operator;
    const { jid, batch } = job.published;
    if (batch && !this.#options.static) {
      const released = updates.filter(
        ({ run, before }) => run.startBy !== undefined && before.startBy === undefined,
      );
      const names = released.map(({ minion }) => minion).sort();
      if (names.length > 0) printer.remark(`\nExecuting run on ${pythonRepr(names)}\n`);
    }
    for (const { minion, run, result } of updates) {
      if (!result) continue;
      const { value, outputter, retcode } = result;
      if (this.#options.static || this.#wantsDocs(job)) this.#held.push({ minion, value, outputter });
      else {
        const data: Dict = new Map<Value, Value>(batch ? Object.entries({ retcode, jid }) : []);
        printer.print(data.set(minion, value), ownOutputter(outputter), retcode);
      }
      if (run.outcome === "killed") terminal.warn(printableLine(`${minion} was killed: ${run.reason}`));
    }
  }

  #wantsDocs({ published: { calls } }: FollowedJob): boolean {
    return calls.length === 1 && calls[0]?.fun === "sys.doc" && this.#operator.printer.chosen === undefined;
  }

  /** Gives the exit code. */
  finish(job: FollowedJob): number {
    const { printer, terminal, config, hint } = this.#operator;
    const { summary, progress, verbose, "hide-timeout": hidden } = this.#options;
    const silent = hidden ? [] : silentMinions(job);
    if (this.#wantsDocs(job)) printDocs(printer, this.#held.splice(0));
    if (this.#options.static) printReturns(printer, this.#held, silent);
    else for (const { minion, value } of silent) printer.print(new Map([[minion, value]]), "no_return", 1);
    if (summary || progress || config.get("cli_summary") === true) {
      // Salt leaves the summary out of a chosen format, and scripts that parse the format count on that.
      terminal.writeLine(summaryText(job, verbose), printer.chosen === undefined ? "stdout" : "stderr");
    }
    if (job.counts.succeeded === job.runs.size) return EXIT.ok;
    const { jid, batch } = job.published;
    terminal.warn("ERROR: Minions returned with non-zero exit code");
    terminal.warn(`Job ${jid}: ${tally(job)}.\nSee: ${hint(`brine-run jobs.outcomes ${jid}`)}`);
    if (!batch) return EXIT.failed;
    return Array.from(job.runs.values()).reduce(
      (worst, run) => Math.max(worst, failureCode(run.retcode ?? 0)),
      1,
    );
  }
}

function silentMinions({ runs }: FollowedJob): Return[] {
  return Array.from(runs)
    .filter(([, run]) => !hasReturned(run.outcome))
    .map(([minion, run]) => ({ minion, value: silenceText(run.outcome, run.reason) ?? run.outcome }))
    .sort(byMinion);
}
