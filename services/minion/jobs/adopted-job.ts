import { currentBootId } from "../../../libs/host/system/index.ts";
import { scheduledSchema } from "../../../libs/protocol/events/run-events.ts";
import { decode, issuerOf, type RunResult, validate } from "../../../libs/protocol/index.ts";
import type { CallResult } from "../runtime/index.ts";
import { JobFolder, type JobRecord, type Keeper } from "../store/job-folder.ts";
import { ActiveJob } from "./active-job.ts";
import { executeCalls } from "./execute-calls.ts";
import { endedBy, rejoinIsolated } from "./isolated.ts";
import { JobVoice } from "./job-voice.ts";
import { awaitKept, hasKeptCommandEnded } from "./kept-command.ts";
import { fateOfResult, reportInterrupted } from "./last-word.ts";
import type { Parts } from "./parts.ts";
import { awaitShutdown, awaitStartUp, rebootAfter } from "./reboot.ts";
import { encodeResult } from "./results.ts";

/** A job that an earlier daemon began, from its adoption to its last event. It is never started again. */
export class AdoptedJob {
  readonly job: ActiveJob;
  readonly voice: JobVoice;
  readonly #parts: Parts;
  readonly #folder: JobFolder;
  readonly #record: JobRecord;
  readonly #interruption: Uint8Array;
  readonly #isSameBoot: boolean;
  #hasVanished = false;

  /** `interruption` is the journal's event for the job. A folder that has no job to adopt is removed. */
  static from(parts: Parts, path: string, interruption: Uint8Array | undefined): AdoptedJob | undefined {
    const folder = new JobFolder(path);
    const record = folder.readRecord();
    if (record && interruption) return new AdoptedJob(parts, folder, record, interruption);
    folder.remove();
    return undefined;
  }

  private constructor(parts: Parts, folder: JobFolder, record: JobRecord, interruption: Uint8Array) {
    const { order, holder, bootId } = record;
    this.#parts = parts;
    this.#folder = folder;
    this.#record = record;
    this.#interruption = interruption;
    this.#isSameBoot = bootId === currentBootId();
    // What ended while no daemon ran keeps its own result, however late that is found.
    const isGoingOn = holder.type === "reboot" ? this.#isSameBoot : this.#isAtWork(holder);
    this.job = new ActiveJob(isGoingOn ? order : { ...order, jobTimeoutSeconds: undefined }, parts.clock);
    this.job.folder = folder;
    this.job.onRelease(() => folder.remove());
    this.voice = new JobVoice(parts, this.job);
    if (this.#isScheduled) this.job.announceReboot = undefined;
  }

  get #isScheduled(): boolean {
    return issuerOf(this.job.jid) === "minion";
  }

  #isAtWork(keeper: Keeper): boolean {
    return this.#folder.isAlive(keeper) && !hasKeptCommandEnded(this.#folder);
  }

  async finish(): Promise<void> {
    const { workshop, clock } = this.#parts;
    const { job, voice } = this;
    const { startedAt, startedAfterBoot } = this.#record;
    const elapsedMs = this.#isSameBoot ? clock.sinceBoot() - startedAfterBoot : clock.wall() - startedAt;
    const slot = workshop.slots.take(0);
    const cause = this.#folder.readCause();
    voice.isRunning = !this.#isScheduled;
    try {
      const running = workshop.supervise(job, "supervised", () => this.#await(), Math.max(elapsedMs, 0));
      if (cause !== undefined) job.terminate(cause);
      const sending = this.#send(await running);
      job.release();
      await sending;
    } finally {
      voice.isRunning = false;
      if (await slot) workshop.slots.release();
    }
  }

  async #await(): Promise<CallResult> {
    const { holder } = this.#record;
    const { job } = this;
    if (holder.type === "reboot")
      return this.#isSameBoot
        ? awaitShutdown(job, holder.result, holder.backBy)
        : awaitStartUp(job, holder.result);
    const result = await (holder.type === "shell" ? this.#awaitCommand(holder) : this.#awaitProcess(holder));
    this.#hasVanished = result === undefined;
    if (!result?.reboot) return result ?? endedBy("SIGKILL");
    // A host that has booted since the job's work ended has had the reboot that the job wanted.
    return this.#isSameBoot
      ? rebootAfter(job, result, this.#folder.path, this.#parts)
      : awaitStartUp(job, result);
  }

  /** The function is called anew, only to make its return from the command's result. */
  async #awaitCommand(keeper: Keeper): Promise<CallResult | undefined> {
    const { job } = this;
    const result = await awaitKept(job, this.#folder, keeper);
    if (!result) return undefined;
    job.run = async () => result;
    // The settings that permit a command had their say when it began.
    return executeCalls({ ...this.#parts.workshop.hostFor(job), opts: new Map() }, job, job.order.calls);
  }

  #awaitProcess(keeper: Keeper): Promise<CallResult | undefined> {
    const host = this.#parts.workshop.hostFor(this.job);
    return rejoinIsolated(host, this.job, { folder: this.#folder, keeper, daemon: this.#parts });
  }

  #send(result: RunResult): Promise<void> {
    const { journal, spool, secrets } = this.#parts;
    const { jid, cause } = this.job;
    if (this.#hasVanished && cause === undefined)
      return reportInterrupted(this.#parts, jid, this.#interruption);
    const event = this.#isScheduled
      ? { ...validate(scheduledSchema, decode(this.#interruption)), interrupted: undefined, ...result }
      : { type: "returned" as const, jid, ...result };
    return spool.put(jid, "return", encodeResult(event, secrets), {
      onSafe: journal.end(jid, fateOfResult(result)),
    });
  }
}
