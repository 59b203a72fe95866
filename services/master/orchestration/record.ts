import type * as v from "valibot";
import type { JobState, Stepped } from "../../../libs/protocol/index.ts";
import { insist } from "../insist.ts";
import { seal, unseal } from "../own-seal.ts";
import type { Term } from "../term.ts";

export const PLAN_KEY = "plan";

/** One orchestration's record in the log. Each write is fenced, so a master that has lost the lead can begin nothing. */
export class StepRecord {
  readonly #term: Term;
  readonly #job: JobState;
  readonly #signal: AbortSignal;

  constructor(term: Term, job: JobState, signal: AbortSignal) {
    this.#term = term;
    this.#job = job;
    this.#signal = signal;
  }

  lineOf(key: string) {
    return this.#job.record?.get(key);
  }

  /** Each result on record whose key passes. */
  results<T>(passes: (key: string) => boolean, schema: v.GenericSchema<unknown, T>): Map<string, T> {
    const keys = Array.from(this.#job.record?.keys() ?? []).filter(passes);
    return new Map(
      keys.flatMap((key) => {
        const result = this.resultOf(key, schema);
        return result === undefined ? [] : [[key, result] as const];
      }),
    );
  }

  resultOf<T>(key: string, schema: v.GenericSchema<unknown, T>): T | undefined {
    const sealed = this.lineOf(key)?.sealedResult;
    return sealed && unseal(this.#term, this.#job.published.jid, key, sealed, schema);
  }

  begin(key: string, details: Pick<Stepped, "step" | "child"> = {}): Promise<void> {
    return this.#write({ key, ...details }, () => this.lineOf(key) !== undefined);
  }

  end(key: string, result: unknown, details: Pick<Stepped, "step" | "summary"> = {}): Promise<void> {
    const sealedResult = seal(this.#term, this.#job.published.jid, key, result);
    return this.#write({ key, ...details, sealedResult }, () => this.lineOf(key)?.sealedResult !== undefined);
  }

  /** Nothing can go on without it, so it outwaits a full disk too. */
  async #write(line: Omit<Stepped, "type" | "jid">, isWritten: () => boolean): Promise<void> {
    const { jid } = this.#job.published;
    const write = async () => isWritten() || this.#term.writer.writeFenced({ type: "stepped", jid, ...line });
    await insist(this.#term, this.#signal, `Recording a step of job ${jid}`, write, () => true);
  }
}
