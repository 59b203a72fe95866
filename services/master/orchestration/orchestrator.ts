import { setMaxListeners } from "node:events";
import { type Route, route } from "../../../libs/bus/index.ts";
import { declarationOf, SHOW } from "../../../libs/orchestration/calls.ts";
import type { Order } from "../../../libs/orchestration/messages.ts";
import { pause } from "../../../libs/platform/index.ts";
import {
  bytesField,
  type JobState,
  type LogEntry,
  MASTER_NAME,
  type Principal,
  RequestError,
  startOrchestration,
} from "../../../libs/protocol/index.ts";
import type { Gate } from "../access/gate.ts";
import { holdForWriteBack } from "../broker-hold.ts";
import { insist } from "../insist.ts";
import type { Supervisor } from "../jobs/supervisor.ts";
import type { Applied } from "../state/fleet-state.ts";
import { reportFailure, type Term } from "../term.ts";
import { isActionKey, JobConductor, type MaskedAnswer, type Stage } from "./conductor.ts";
import { JobNews } from "./job-news.ts";
import { PLAN_KEY } from "./record.ts";
import { resultOf } from "./returns.ts";
import { isConfined } from "./rights.ts";
import { callOf, maySeeSecrets } from "./run-secrets.ts";
import { startOrchestrationJob } from "./start.ts";

/** An engine may die with its master, or of a passing want of memory. The record makes another try safe. */
const ENGINE_TRIES = 3;
const PAUSE_AFTER_DEATH_MS = 2000;

/** Drives every open orchestration to its close, from wherever its record has got to. */
export class Orchestrator {
  readonly #term: Term;
  readonly #supervisor: Supervisor;
  readonly #news = new JobNews();
  /** In the log's order. */
  readonly #waiting = new Set<JobState>();
  /** Those that count towards `max_orchestrations`. */
  #running = 0;
  #stage: Stage | undefined;
  /** Only an earlier term's orchestrations can have lost the end of their record. */
  readonly #inheritedUpTo: number;

  constructor(term: Term, supervisor: Supervisor) {
    this.#term = term;
    this.#supervisor = supervisor;
    this.#inheritedUpTo = term.followed.reader.position;
    for (const { state } of term.state.jobs.open) if (state.published.orchestration) this.#waiting.add(state);
  }

  routes(): Route[] {
    return [
      route(startOrchestration, (request, caller) => startOrchestrationJob(this.#term, request, caller)),
    ];
  }

  /** Steps make their requests through the gate, so none runs before it is there. */
  begin(gate: Gate): void {
    this.#stage = { term: this.#term, supervisor: this.#supervisor, gate, news: this.#news };
    this.#admit();
  }

  observe({ event, sequence }: LogEntry, { job }: Applied): void {
    if (!job) return;
    const { state } = job;
    this.#news.tell(state.published.jid);
    if (!state.published.orchestration) return;
    if (sequence === state.sequence) this.#waiting.add(state);
    if (event.type === "published" || event.type === "cancelled") this.#admit();
  }

  /** Waits for an orchestration that the master holds. */
  async resultOf(jid: string, caller: Principal): ReturnType<typeof resultOf> {
    const { state, signal } = this.#term;
    await this.#news
      .until([jid], signal, () => state.jobs.get(jid)?.state.isClosed !== false)
      .catch(() => {
        throw new RequestError(
          "unavailable",
          `The master's term has ended. Job ${jid} goes on under the next.`,
        );
      });
    return resultOf(
      this.#term,
      jid,
      (result) => (maySeeSecrets(caller) ? this.#term.secrets.open(result) : result).value,
    );
  }

  #admit(): void {
    const [term, stage] = [this.#term, this.#stage];
    if (!stage || term.signal.aborted) return;
    for (const job of this.#waiting) {
      // One that waited behind its own parent would wait for ever.
      const counts = Number(job.published.orchestration?.depth === 0);
      const mustWait = counts && this.#running >= term.config.lastGood.settings.max_orchestrations;
      if (mustWait && job.cancelledBy === undefined) continue;
      this.#waiting.delete(job);
      this.#running += counts;
      void this.#drive(stage, job)
        .catch((error: unknown) => reportFailure(term, `Orchestration ${job.published.jid}`, error))
        .finally(() => {
          this.#running -= counts;
          this.#admit();
        });
    }
  }

  async #drive(stage: Stage, job: JobState): Promise<void> {
    const term = this.#term;
    const { jid, calls } = job.published;
    if (job.sequence <= this.#inheritedUpTo) await holdForWriteBack(term);
    const { value, sealed, retcode } = await this.#answerOf(stage, job);
    const { cancelledBy } = job;
    const conclusion = {
      type: "concluded",
      jid,
      value,
      sealed,
      retcode,
      success: retcode === 0,
      killed: retcode !== 0 && cancelledBy !== undefined ? `${cancelledBy} cancelled the job` : undefined,
      outputter: retcode === 0 && declarationOf(calls[0]?.fun ?? "") === SHOW ? undefined : "highstate",
    } as const;
    const write = async () => job.isClosed || term.writer.writeFenced(conclusion);
    await insist(term, term.signal, `Concluding job ${jid}`, write, () => true);
  }

  async #answerOf(stage: Stage, job: JobState): Promise<MaskedAnswer> {
    const term = this.#term;
    if (job.cancelledBy !== undefined && !job.record?.has(PLAN_KEY))
      return { value: [`No step was run: ${job.cancelledBy} cancelled the orchestration.`], retcode: 1 };
    for (let tries = 1; ; tries++) {
      try {
        return await this.#runEngine(stage, job);
      } catch (error) {
        term.signal.throwIfAborted();
        reportFailure(term, `The engine of job ${job.published.jid}`, error);
        if (tries === ENGINE_TRIES) return { value: [(error as Error).message], retcode: 1 };
        await pause(term.clock, PAUSE_AFTER_DEATH_MS, term.signal);
      }
    }
  }

  async #runEngine(stage: Stage, job: JobState): Promise<MaskedAnswer> {
    const term = this.#term;
    term.signal.throwIfAborted();
    const [ending, killing] = [new AbortController(), new AbortController()];
    const end = (): void => ending.abort();
    setMaxListeners(0, ending.signal);
    term.signal.addEventListener("abort", end);
    try {
      const conductor = new JobConductor(stage, job, ending.signal);
      // An engine that starts after the order has nothing to kill, and must replay what has ended.
      if (!job.isKilled)
        this.#news
          .until([job.published.jid], ending.signal, () => job.isKilled === true)
          .then(() => killing.abort(), end);
      const order = await this.#orderFor(job, conductor);
      return conductor.conceal(
        await term.runOrchestration(order, conductor, { killed: killing.signal, ended: ending.signal }),
      );
    } finally {
      term.signal.removeEventListener("abort", end);
      end();
    }
  }

  async #orderFor({ published }: JobState, conductor: JobConductor): Promise<Order> {
    const term = this.#term;
    const { jid, retryOf } = published;
    const plan = conductor.record.resultOf(PLAN_KEY, bytesField);
    const resumed =
      plan === undefined && retryOf !== undefined ? await conductor.returnsOf(retryOf) : undefined;
    if (resumed && !resumed.has(MASTER_NAME))
      throw new RequestError(
        "refused",
        `The result of job ${retryOf} is no longer on record, so no step was run.`,
      );
    return {
      jid,
      call: callOf(term, published),
      opts: term.config.lastGood.opts,
      isConfined: isConfined(term, published),
      plan,
      ended: conductor.record.results((key) => key !== PLAN_KEY && !isActionKey(key), bytesField),
      resumed: resumed?.get(MASTER_NAME),
    };
  }
}
