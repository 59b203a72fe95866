import { batched } from "../async/index.ts";
import { type Clock, systemClock } from "../platform/index.ts";
import {
  fetchSealKeys,
  type HistoryReply,
  type LogEvent,
  MAX_SEAL_KEYS,
  type MaskedJob,
  type MaskedResult,
  type Output,
  type Requester,
} from "../protocol/index.ts";
import { labelOf, unmask, unmaskCalls, unmaskEvent, unseal } from "./sealing.ts";
import { restoreChunk } from "./stream.ts";

const MAX_KEPT_KEYS = 20_000;
/** Without a master, each of a job's returns would otherwise wait for one in turn. */
const REST_AFTER_FAILURE_MS = 2000;

/**
 * Puts the secrets back, with keys from the master. Nothing here rejects: what can't be opened stays masked, and keeps
 * its `sealed` or `sealedCalls`.
 */
export class Revealer {
  readonly #keys = new Map<string, Promise<Uint8Array | undefined>>();
  readonly #fetch: (label: Uint8Array) => Promise<{ result: Uint8Array[]; index: number }>;
  #restsUntil = Number.NEGATIVE_INFINITY;

  constructor(master: Requester, clock: Clock = systemClock) {
    this.#fetch = batched(async (labels: Uint8Array[]) => {
      const keys: Uint8Array[] = [];
      try {
        while (keys.length < labels.length && clock.monotonic() >= this.#restsUntil) {
          const asked = labels.slice(keys.length, keys.length + MAX_SEAL_KEYS);
          const given = await master.ask(fetchSealKeys, asked);
          keys.push(...asked.map((_, at) => given[at] ?? new Uint8Array()));
        }
      } catch {
        this.#restsUntil = clock.monotonic() + REST_AFTER_FAILURE_MS;
      }
      return keys;
    });
  }

  #keyOf(sealed: Uint8Array): Promise<Uint8Array | undefined> {
    const label = labelOf(sealed);
    const name = label.toString("latin1");
    let key = this.#keys.get(name);
    if (key) return key;
    key = this.#fetch(label).then(({ result, index }) => {
      if (!result[index]) this.#keys.delete(name);
      return result[index];
    });
    if (this.#keys.size >= MAX_KEPT_KEYS) this.#keys.clear();
    this.#keys.set(name, key);
    return key;
  }

  async #open<T>(
    masked: T,
    sealed: Uint8Array | undefined,
    open: (sealed: Uint8Array, key: Uint8Array) => T,
  ): Promise<T> {
    const key = sealed && (await this.#keyOf(sealed));
    try {
      return sealed && key ? open(sealed, key) : masked;
    } catch {
      return masked;
    }
  }

  #result<T extends MaskedResult>(result: T): Promise<T> {
    return this.#open(result, result.sealed, (...opening) => ({
      ...result,
      value: unmask(result.value, ...opening),
      sealed: undefined,
    }));
  }

  #calls<T extends MaskedJob>(job: T): Promise<T> {
    return this.#open(job, job.sealedCalls, (...opening) => ({
      ...job,
      calls: unmaskCalls(job.calls, ...opening),
      sealedCalls: undefined,
    }));
  }

  /** A job of the history, with any returns that it has. */
  async #job<T extends MaskedJob>(job: T): Promise<T> {
    const opening = job.runs?.map(async (run) =>
      run.result ? { ...run, result: await this.#result(run.result) } : run,
    );
    const [opened, runs] = await Promise.all([this.#calls(job), opening && Promise.all(opening)]);
    return runs ? { ...opened, runs } : opened;
  }

  /** Asks ahead for the key to a return, so that one request serves many. */
  expect(event: LogEvent): void {
    if (event.type === "returned" && event.sealed) void this.#keyOf(event.sealed);
  }

  async event(event: LogEvent): Promise<LogEvent> {
    if (event.type === "published") return this.#calls(event);
    if (event.type === "returned" || event.type === "concluded") return this.#result(event);
    if (event.type === "fired")
      return this.#open(event, event.sealed, (...opening) => unmaskEvent(event, ...opening));
    if (event.type !== "scheduled") return event;
    const { calls, sealedCalls } = await this.#calls({ calls: [event.call], sealedCalls: event.sealedCalls });
    return { ...(await this.#result(event)), call: calls[0] ?? event.call, sealedCalls };
  }

  output(output: Output): Promise<Output> {
    return this.#open(output, output.sealed, (...opening) => ({
      ...output,
      bytes: restoreChunk({ value: output.bytes, cuts: unseal(...opening) }),
      sealed: undefined,
    }));
  }

  /** Any reply of the jobcache's. */
  async history<Reply extends HistoryReply>(reply: Reply): Promise<Reply> {
    if (reply.job) return { ...reply, job: await this.#job(reply.job) };
    return reply.jobs
      ? { ...reply, jobs: await Promise.all(reply.jobs.map((job) => this.#job(job))) }
      : reply;
  }
}
