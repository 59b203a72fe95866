import { coalesced } from "../../../libs/async/index.ts";
import { readStreamInfo } from "../../../libs/bus/index.ts";
import type { Timer } from "../../../libs/platform/index.ts";
import {
  type askToStart,
  isConnected,
  type LogEntry,
  type Release,
  type ReplyOf,
} from "../../../libs/protocol/index.ts";
import type { Applied } from "../state/fleet-state.ts";
import type { TrackedJob } from "../state/job-table.ts";
import { repeat, reportFailure, type Term } from "../term.ts";
import { circumstancesOf, newRecollection, type Recollection } from "./circumstances.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { FanOut, SLICE } from "./fan-out.ts";
import { offerOf } from "./plan/offers.ts";
import type { Circumstances } from "./plan/plan.ts";
import { blameFor, windowOf } from "./plan/windows.ts";
import { planStep } from "./plan-step.ts";

interface Watch extends Recollection {
  readonly advance: () => Promise<void>;
  /** Present once the job has gone to more minions than one slice holds. */
  fanOut?: FanOut;
  timer: Timer | undefined;
  wakeAt: number;
  resendAt: number;
}

const SETTLE_MS = 5;
const SETTLE_MS_PER_MINION = 0.01;
/** How much longer a plan can wait after an event that should change nothing in it. */
const IDLE_FACTOR = 10;
const RETRY_MS = 1000;
/** While answers pour in from this many, the silent are most likely queued, and a resend would only slow them. */
const BUSY_FROM_PENDING = 500;
const BUSY_FOR_MS = 500;
/** The more are queued, the longer the flow may pause, as for a broker's garbage collection. */
const BUSY_FOR_MS_PER_PENDING = 0.2;
const LONGEST_SLEEP_MS = 60_000;
const PROBE_EVERY_MS = 250;

/**
 * Planning reads a whole roster, so a burst of events is dealt with at once, and a long roster is planned less often.
 * But in a batch, minions wait for the plan.
 */
function settleMs({ state }: TrackedJob): number {
  return state.published.batch ? SETTLE_MS : Math.max(SETTLE_MS, state.runs.size * SETTLE_MS_PER_MINION);
}

/** Drives every open job to its close: records each step that `planStep` decides, then dispatches it. */
export class Supervisor {
  readonly #term: Term;
  readonly #dispatcher: Dispatcher;
  readonly #watches = new Map<TrackedJob, Watch>();

  constructor(term: Term, dispatcher: Dispatcher) {
    this.#term = term;
    this.#dispatcher = dispatcher;
    term.signal.addEventListener("abort", () => {
      for (const { timer } of this.#watches.values()) timer?.cancel();
    });
    // Only an answer that is awaited can show that the broker has stalled.
    repeat(term, PROBE_EVERY_MS, "Probing the broker", async () => {
      if (term.state.jobs.open.size > 0) await term.stalls.timing(readStreamInfo(term.connection));
    });
    for (const job of term.state.jobs.open) {
      this.#offer(job, Array.from(job.state.runs.keys()));
      this.#wake(job, 0);
    }
  }

  observe({ event, name }: LogEntry, { job, presence }: Applied): void {
    for (const { minion } of presence) this.offerOpenJobs(minion);
    if (event.type === "key" && event.retired) this.offerOpenJobs(name);
    if (event.type === "operator") for (const each of this.#term.state.jobs.open) this.#wake(each, 0);
    if (!job) return;
    if (job.state.isClosed) {
      this.#watches.get(job)?.timer?.cancel();
      this.#watches.delete(job);
      return;
    }
    const isWatched = this.#watches.has(job);
    if ((event.type === "published" || event.type === "advanced") && event.release)
      this.#dispatch(job, event.release, event.type === "published" && !event.batch);
    // Outside a batch, a return frees nothing, and a start by a connected minion sets no clock running.
    const changesNothing =
      !job.state.published.batch &&
      (event.type === "returned" ||
        (event.type === "started" && this.#term.state.presence.of(name).connections.length === 1));
    const waitMs =
      changesNothing && isWatched ? Math.max(RETRY_MS, IDLE_FACTOR * settleMs(job)) : settleMs(job);
    this.#wake(job, this.#term.now() + waitMs);
  }

  #dispatch(job: TrackedJob, { by, minions }: Release, isFirstRound: boolean): void {
    const term = this.#term;
    // Its window has been running since it was decided, however long the write took.
    if (by?.epoch === term.epoch) term.stalls.note("broker", term.now() - by.at);
    this.#offer(job, minions, isFirstRound);
  }

  #offer(job: TrackedJob, minions: readonly string[], isFirstRound = false): void {
    const send = (some: readonly string[], sparesAck?: boolean): void =>
      this.#dispatcher.offer(job.state, some, this.#circumstancesOf(job), sparesAck);
    if (minions.length > SLICE) {
      const watch = this.#watchOf(job);
      watch.fanOut ??= new FanOut(this.#term, {
        timeoutMs: job.state.published.timeoutSeconds * 1000,
        send,
        isAwaited: (minion) =>
          job.state.runs.get(minion)?.outcome === "pending" &&
          isConnected(this.#term.state.presence.of(minion)),
      });
      watch.fanOut.add(minions, isFirstRound);
    } else send(minions);
  }

  #circumstancesOf(job: TrackedJob): Circumstances {
    return circumstancesOf(this.#term, job.lastStartAt, this.#watches.get(job) ?? newRecollection());
  }

  /** A process that has missed its deadline gets a new one, if the master or the broker was to blame. */
  async reconsider(jid: string, minion: string, instance: string): Promise<ReplyOf<typeof askToStart>> {
    await this.#term.followed.catchUp();
    const job = this.#term.state.jobs.get(jid);
    if (!job || job.state.isClosed) return { isRenewed: false };
    const { waiting, advance } = this.#watchOf(job);
    waiting.add(minion);
    await advance().finally(() => waiting.delete(minion));
    const [run, circumstances] = [job.state.runs.get(minion), this.#circumstancesOf(job)];
    if (run?.startBy === undefined) return { isRenewed: false };
    const [offer, window] = [
      offerOf(minion, job.state, circumstances),
      windowOf(minion, run, job.state, circumstances),
    ];
    const isOffered = offer?.type === "dispatch" && offer.instance === instance;
    if (isOffered) this.#offer(job, [minion]);
    // A further stall may have spent the new window already, and then the minion asks again.
    const isOwed = window.owed !== undefined && run.outcome !== "lost";
    return { isRenewed: isOffered || isOwed, blame: blameFor(window, circumstances) };
  }

  /** The minion has connected, disconnected or asked. */
  offerOpenJobs(minion: string): void {
    for (const job of this.#term.state.jobs.open) {
      if (!job.state.runs.has(minion)) continue;
      this.#offer(job, [minion]);
      this.#wake(job, this.#term.now() + settleMs(job));
    }
  }

  /** Resolves once the step that is due now, if any, is in the log. */
  advance(job: TrackedJob): Promise<void> {
    return job.state.isClosed ? Promise.resolve() : this.#watchOf(job).advance();
  }

  #watchOf(job: TrackedJob): Watch {
    const watch: Watch = this.#watches.get(job) ?? {
      ...newRecollection(),
      advance: coalesced(() => this.#step(job)),
      timer: undefined,
      wakeAt: Number.POSITIVE_INFINITY,
      resendAt: this.#nextResend(job),
    };
    this.#watches.set(job, watch);
    return watch;
  }

  /** A dispatch can vanish between two brokers, so one that isn't acknowledged is sent again. */
  #nextResend({ state }: TrackedJob): number {
    return this.#term.now() + Math.min(Math.max(state.published.timeoutSeconds * 600, 500), 10_000);
  }

  #wake(job: TrackedJob, at: number): void {
    const term = this.#term;
    if (term.signal.aborted || job.state.isClosed) return;
    const watch = this.#watchOf(job);
    if (at >= watch.wakeAt) return;
    watch.timer?.cancel();
    watch.wakeAt = at;
    const run = (): void => {
      watch.wakeAt = Number.POSITIVE_INFINITY;
      watch.advance().catch((error: unknown) => {
        reportFailure(term, `Advancing job ${job.state.published.jid}`, error);
        this.#wake(job, term.now() + RETRY_MS);
      });
    };
    watch.timer = term.clock.after(Math.min(Math.ceil(at - term.now()), LONGEST_SLEEP_MS), run);
  }

  async #step(job: TrackedJob): Promise<void> {
    const term = this.#term;
    const watch = this.#watches.get(job);
    if (!watch || term.signal.aborted) return;
    let { step, wakeAt } = planStep(job.state, this.#circumstancesOf(job));
    if (step) {
      // What is already in the log may change the decision.
      const heardUntil = term.now();
      await term.followed.catchUpOnJob(job.state);
      ({ step, wakeAt } = planStep(job.state, { ...this.#circumstancesOf(job), heardUntil }));
    }
    if (step) await term.writer.writeFenced({ type: "advanced", jid: job.state.published.jid, ...step });
    const { pending } = job.state.counts;
    const busyForMs = Math.max(BUSY_FOR_MS, pending * BUSY_FOR_MS_PER_PENDING);
    if (watch.fanOut?.isSending) watch.resendAt = Math.max(watch.resendAt, term.now() + BUSY_FOR_MS);
    if (pending > BUSY_FROM_PENDING)
      watch.resendAt = Math.max(watch.resendAt, term.timeOf(job.changedAt) + busyForMs);
    if (pending > 0 && term.now() >= watch.resendAt) {
      watch.resendAt = this.#nextResend(job);
      const unanswered = Array.from(job.state.runs).filter(([, run]) => run.outcome === "pending");
      this.#offer(
        job,
        unanswered.map(([minion]) => minion),
      );
    }
    this.#wake(job, pending > 0 ? Math.min(wakeAt, watch.resendAt) : wakeAt);
  }
}
