import * as v from "valibot";
import { isOrchestration } from "../../../libs/orchestration/calls.ts";
import type {
  Action,
  Answer,
  Beginning,
  ChildJob,
  ChildRequest,
  Conductor,
  RunnerAnswer,
  Step,
  Wait,
  WaitResult,
} from "../../../libs/orchestration/messages.ts";
import {
  authorize,
  type Call,
  type JobState,
  MASTER_NAME,
  type MaskedResult,
  type Principal,
  RequestError,
  readFeed,
  runOnMaster,
  type StepSummary,
  valueField,
} from "../../../libs/protocol/index.ts";
import type { Value } from "../../../libs/python/index.ts";
import type { Gate } from "../access/gate.ts";
import { insist } from "../insist.ts";
import { cancel } from "../jobs/cancel.ts";
import { ownTicket, type Provenance, publish } from "../jobs/publish.ts";
import type { Supervisor } from "../jobs/supervisor.ts";
import { withdrawalOf } from "../keys/retirement.ts";
import type { Term } from "../term.ts";
import type { JobNews } from "./job-news.ts";
import { PLAN_KEY, StepRecord } from "./record.ts";
import { resultOf, returnsOf } from "./returns.ts";
import { principalOf } from "./rights.ts";
import { RunSecrets } from "./run-secrets.ts";
import { startOrchestrationJob } from "./start.ts";
import { waitForEvents } from "./waiting.ts";

export interface Stage {
  readonly term: Term;
  readonly supervisor: Supervisor;
  readonly gate: Gate;
  readonly news: JobNews;
}

export type MaskedAnswer = Answer & MaskedResult;

const INTERRUPTED =
  "The master stopped or lost the lead while this ran on its host, so it may have done all, some or none of its " +
  "work. It is not run again: check the host, and then use state.orchestrate_resume.";

const keptAnswerSchema = v.object({ value: valueField, failed: v.boolean() });

export const isActionKey = (key: string): boolean => key.includes("#");
const keyOf = ({ key, number }: Pick<Action, "key" | "number">): string => `${key}#${number}`;

/** Carries out what one engine asks for, so that nothing is done twice however often an engine asks. */
export class JobConductor implements Conductor {
  readonly record: StepRecord;
  readonly #secrets: RunSecrets;
  readonly #stage: Stage;
  readonly #term: Term;
  readonly #job: JobState;
  readonly #signal: AbortSignal;

  /** The signal fires when the engine is gone. */
  constructor(stage: Stage, job: JobState, signal: AbortSignal) {
    this.record = new StepRecord(stage.term, job, signal);
    this.#secrets = new RunSecrets(stage.term, job.published, this.record);
    this.#stage = stage;
    this.#term = stage.term;
    this.#job = job;
    this.#signal = signal;
  }

  async keepPlan(plan: Uint8Array): Promise<void> {
    await this.#secrets.keep();
    return this.record.end(PLAN_KEY, plan);
  }

  /** The engine's answer as the log is to hold it. */
  conceal({ value: real, retcode }: Answer): MaskedAnswer {
    const { value, cuts } = this.#secrets.masker.mask(real);
    return { value, retcode, sealed: this.#term.secrets.seal(this.#job.published.jid, cuts) };
  }

  async begin({ key, name }: Step, actsHere: boolean): Promise<Beginning> {
    if (actsHere && this.record.lineOf(key)) return { standing: "interrupted", reason: INTERRUPTED };
    if (this.record.lineOf(keyOf({ key, number: 0 }))) return { standing: "acting" };
    const stop = this.#whyStopped();
    if (stop !== undefined)
      return { standing: "stopped", reason: `Neither this step nor any later one was run: ${stop}.` };
    await this.record.begin(key, { step: this.#secrets.hideName(name) });
    return { standing: "new" };
  }

  async end({ key, name }: Step, summary: StepSummary, result: Uint8Array): Promise<void> {
    const secrets = this.#secrets;
    await secrets.keep();
    const shown = { ...summary, comment: secrets.hide(summary.comment) };
    return this.record.end(key, result, { step: secrets.hideName(name), summary: shown });
  }

  async runJob(action: Action, request: ChildRequest): Promise<ChildJob> {
    const { child, published } = await this.#runChild(action, (jid, principal, provenance) =>
      publish(this.#term, { ...request, ticket: ownTicket(jid) }, principal, provenance),
    );
    return {
      jid: child?.published.jid,
      runs: Array.from(child?.runs ?? [], ([minion, { outcome, reason }]) => ({ minion, outcome, reason })),
      undecided: published?.undecided ?? child?.published.selection?.undecided ?? [],
    };
  }

  returnsOf(jid: string): Promise<Map<string, Value>> {
    return this.#insist(`Reading the returns of job ${jid}`, () =>
      returnsOf(this.#term, jid, this.#secrets.read),
    );
  }

  waitForEvents(action: Action, wait: Wait): Promise<WaitResult> {
    const [term, job] = [this.#term, this.#job];
    const feed = () => this.#stage.gate.requesterFor(principalOf(term, job.published));
    return waitForEvents(
      {
        term,
        job,
        record: this.record,
        poll: (after) => this.#insist("Reading events", () => feed().ask(readFeed, { after })),
        assertGoing: () => this.#assertGoing("The wait was given up"),
      },
      keyOf(action),
      wait,
    );
  }

  async runRunner(action: Action | undefined, call: Call): Promise<RunnerAnswer> {
    if (isOrchestration(call.fun)) return this.#runNested(action, call);
    if (!action) return this.#askRunner(call);
    const key = keyOf(action);
    const kept = this.record.resultOf(key, keptAnswerSchema);
    if (kept) return kept;
    if (this.record.lineOf(key) && !(await onlyReads(call))) throw new RequestError("refused", INTERRUPTED);
    this.#assertGoing();
    await this.record.begin(key);
    const { value, failed } = await this.#askRunner(call);
    await this.#secrets.keep();
    await this.record.end(key, { value, failed });
    return { value, failed };
  }

  async #askRunner(call: Call): Promise<RunnerAnswer> {
    const principal = principalOf(this.#term, this.#job.published);
    const answer = await this.#stage.gate.requesterFor(principal).ask(runOnMaster("read"), call);
    this.#secrets.noteAnswer(answer.value);
    return answer;
  }

  async #runNested(action: Action | undefined, call: Call): Promise<RunnerAnswer> {
    if (!action)
      throw new RequestError("refused", `A template can't run ${call.fun}. Make it a salt.runner step.`);
    const { jid } = await this.#runChild(action, (jid, principal, provenance) =>
      startOrchestrationJob(this.#term, { ticket: ownTicket(jid), call }, principal, provenance),
    );
    const { value, failed } = await this.#insist(`Reading the result of job ${jid}`, () =>
      resultOf(this.#term, jid, this.#secrets.read),
    );
    return { value, failed, jid };
  }

  /** The jid is on record before the job is published, and the master holds the job until its step has ended. */
  async #runChild<Reply>(
    action: Action,
    publishAs: (jid: string, principal: Principal, provenance: Provenance) => Promise<Reply>,
  ): Promise<{ jid: string; child: JobState | undefined; published: Reply | undefined }> {
    const { state } = this.#term;
    const key = keyOf(action);
    const step = this.#secrets.hideName(action.name);
    if (!this.record.lineOf(key)) {
      this.#assertGoing();
      await this.record.begin(key, { step, child: state.jobs.reserveJid(this.#term.now()) });
    }
    const jid = this.record.lineOf(key)?.child ?? "";
    const { jid: parent, via, sudoUser } = this.#job.published;
    const cause = { kind: "step", jid: parent, key: action.key, id: step.id } as const;
    const published = await this.#insist(`Publishing job ${jid}`, async () => {
      if (state.jobs.get(jid)) return undefined;
      this.#assertGoing();
      const principal = principalOf(this.#term, this.#job.published);
      if (principal.kind !== "user") authorize(principal, { right: "operate" });
      return publishAs(jid, principal, { cause, via, sudoUser, secrets: this.#secrets.masker.secrets });
    });
    const child = state.jobs.get(jid)?.state;
    if (child) await this.#seeOut(child);
    return { jid, child, published };
  }

  /** Waits for the child's close, and passes on an order to cancel or kill. */
  async #seeOut(child: JobState): Promise<void> {
    const { news, supervisor } = this.#stage;
    const [job, { jid }] = [this.#job, child.published];
    const isOwedOrder = (): boolean =>
      job.isKilled ? !child.isKilled : job.cancelledBy !== undefined && child.cancelledBy === undefined;
    for (;;) {
      await news.until([jid, job.published.jid], this.#signal, () => child.isClosed || isOwedOrder());
      if (child.isClosed) return;
      const order = { jid, kill: job.isKilled === true };
      await this.#insist(`Cancelling job ${jid}`, () =>
        cancel(this.#term, supervisor, order, job.cancelledBy ?? ""),
      );
    }
  }

  #whyStopped(): string | undefined {
    const { cancelledBy, published } = this.#job;
    if (cancelledBy !== undefined) return `${cancelledBy} cancelled the orchestration`;
    return withdrawalOf(this.#term.state, published, MASTER_NAME);
  }

  #assertGoing(consequence = "It was not run"): void {
    const stop = this.#whyStopped();
    if (stop !== undefined) throw new RequestError("refused", `${consequence}: ${stop}.`);
  }

  #insist<Result>(task: string, work: () => Promise<Result>): Promise<Result> {
    return insist(this.#term, this.#signal, task, work);
  }
}

async function onlyReads({ fun }: Call): Promise<boolean> {
  const right = (await import("../../../libs/runners/index.ts")).RUNNERS.get(fun)?.right;
  return right === "read" || right === "history";
}
