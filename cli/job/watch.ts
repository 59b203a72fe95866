import type {
  FollowedJob,
  FollowOptions,
  JobLocation,
  JobRequest,
  Publication,
  RunUpdate,
} from "../../libs/client/index.ts";
import { isOpen } from "../../libs/protocol/index.ts";
import { dict } from "../../libs/python/index.ts";
import type { Runner, RunnerCall } from "../../libs/runners/index.ts";
import { undecidedWarnings } from "../../libs/runners/targets.ts";
import { ExitError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import type { Operator } from "../operator.ts";
import { runAsOperator } from "../run-as-operator.ts";
import { untilInterrupted } from "../terminal/interruption.ts";
import type { LiveOutput } from "./live-output.ts";
import { Progress } from "./progress.ts";
import { JobReport, type ReportOptions } from "./report.ts";

export function warnOfUndecided({ terminal }: Operator, undecided: Publication["undecided"]): void {
  for (const warning of undecidedWarnings(undecided)) terminal.warn(warning);
}

/** What the code that publishes a job tells the watch. */
interface PublishingHooks {
  onJid(jid: string): void;
  beforeStreaming(): Promise<void>;
}

/** The job, or why there is none. */
type Started = { job: JobLocation } | { whyNot: string };

type Follower = (options: FollowOptions) => Promise<FollowedJob>;

/** One job, from its publication or its jid to the command's exit code. Ctrl-C leaves the job running. */
export class JobWatch {
  readonly #operator: Operator;
  readonly #report: JobReport;
  readonly #stopping = new AbortController();
  #known: { jid: string; standing: string } | undefined;
  #live: LiveOutput | undefined;
  #progress: Progress | undefined;

  constructor(operator: Operator, options: ReportOptions) {
    this.#operator = operator;
    this.#report = new JobReport(operator, options);
  }

  publish(request: JobRequest, choice: { waits: boolean }): Promise<number> {
    return this.start(async ({ onJid, beforeStreaming }) => {
      if (request.stream) await beforeStreaming();
      const { job, undecided } = await this.#operator.client.publish(request, onJid);
      warnOfUndecided(this.#operator, undecided);
      return job ? { job } : { whyNot: "No minions matched the target." };
    }, choice);
  }

  start(
    publish: (hooks: PublishingHooks) => Promise<Started>,
    { waits }: { waits: boolean },
  ): Promise<number> {
    return this.#interruptibly(async () => {
      const started = await publish({
        onJid: (jid) => {
          this.#known = { jid, standing: "may have been published" };
        },
        beforeStreaming: () => this.#listen(),
      });
      const { client, printer, terminal } = this.#operator;
      if ("whyNot" in started) {
        printer.remark(`${started.whyNot} No command was sent, no jid was assigned.`);
        if (printer.isJson) printer.print(dict());
        return EXIT.badTarget;
      }
      const { job } = started;
      terminal.info(`Published job ${job.jid} as ${client.user}, at sequence ${job.sequence} of the log.`);
      if (waits) return this.#follow(job.jid, (options) => client.follow(job, options));
      printer.remark(`Executed command with job ID: ${job.jid}`);
      if (printer.isJson) printer.print(dict({ jid: job.jid }));
      return EXIT.ok;
    });
  }

  /** Shows each step on standard error as it begins and ends, and then the runner's result. */
  orchestrate(runner: Runner, call: RunnerCall, isAsync: boolean | undefined): Promise<number> {
    const { printer, terminal } = this.#operator;
    const { signal } = this.#stopping;
    const progress = new Progress(terminal);
    this.#progress = progress;
    return this.#interruptibly(async () => {
      const { value, outputter, failed, warnings } = await runAsOperator(this.#operator, runner, call, {
        signal,
        isAsync,
        onJid: (jid) => {
          this.#known = { jid, standing: "may have been published" };
        },
        onUpdates: (updates, job) => {
          if (this.#known?.standing !== "goes on") this.#announce(job.published.jid);
          progress.update(updates, job);
        },
      });
      printer.print(value, outputter, Number(failed ?? false));
      for (const warning of warnings) terminal.warn(warning);
      return failed ? EXIT.failed : EXIT.ok;
    });
  }

  resume(jid: string, follower: Follower): Promise<number> {
    return this.#interruptibly(() => this.#follow(jid, follower));
  }

  async #interruptibly(work: () => Promise<number>): Promise<number> {
    try {
      return await untilInterrupted(work, (exitCode) => {
        if (!this.#known) throw new ExitError(exitCode, "Interrupted. Nothing was published.");
        const { jid, standing } = this.#known;
        const commands = [
          `Follow it: ${this.#operator.hint(`brine-run jobs.follow ${jid}`)}`,
          `Stop it:   ${this.#operator.hint(`brine-run jobs.cancel ${jid} kill=True`)}`,
        ];
        throw new ExitError(exitCode, `Interrupted. Job ${jid} ${standing}.\n  ${commands.join("\n  ")}`);
      });
    } catch (error) {
      this.#stopping.abort();
      throw error;
    } finally {
      this.#progress?.stop();
      if (this.#live) this.#stopping.abort();
    }
  }

  async #listen(): Promise<void> {
    const { client, terminal, printer } = this.#operator;
    const live = new (await import("./live-output.ts")).LiveOutput({
      get backlog() {
        return terminal.backlog;
      },
      show: (line) => terminal.writeLine(line, printer.isJson ? "stderr" : "stdout"),
      warn: (text) => terminal.warn(text),
    });
    this.#live = live;
    await client.listenToOutput(
      this.#stopping.signal,
      (minion, output) => {
        if (output.jid === this.#known?.jid) live.add(minion, output);
      },
      (error) => terminal.warn(`Live output has ended. ${error.message}`),
    );
  }

  #announce(jid: string): void {
    this.#known = { jid, standing: "goes on" };
    this.#operator.terminal.afterFailure = `Job ${jid} goes on. Follow it: ${this.#operator.hint(`brine-run jobs.follow ${jid}`)}`;
    this.#report.announce(jid);
  }

  async #follow(jid: string, follower: Follower): Promise<number> {
    const { terminal } = this.#operator;
    const { signal } = this.#stopping;
    this.#announce(jid);
    const progress = new Progress(terminal);
    this.#progress = progress;
    const closed = await follower({
      signal,
      onNotice: (text) => terminal.warn(text),
      onUpdates: (updates, state) => {
        for (const { minion, run } of updates) terminal.debug(`${minion} is ${run.outcome}.`);
        this.#passOnOutput(updates, state);
        this.#report.update(updates, state);
        progress.update(updates, state);
        return terminal.whenDrained();
      },
    });
    progress.stop();
    return this.#report.finish(closed);
  }

  #passOnOutput(updates: readonly RunUpdate[], { published, runs }: FollowedJob): void {
    const ended = new Set(updates.flatMap(({ minion, run }) => (isOpen(run.outcome) ? [] : [minion])));
    this.#live?.begin(published.jid, (minion) => runs.has(minion));
    for (const minion of ended) this.#live?.end(minion);
  }
}
