import { type Route, route } from "../../../libs/bus/index.ts";
import { decodeOutput, readLiveOutput } from "../../../libs/protocol/index.ts";
import type { JobTable } from "../state/job-table.ts";

const MAX_TAIL_BYTES = 32 * 1024;
const MAX_HELD_BYTES = 16 * 1024 ** 2;
/** What a tail costs beside its bytes. */
const OVERHEAD_BYTES = 400;

interface Tail {
  readonly bytes: Buffer;
  readonly isCut: boolean;
}

/** Holds the end of each run's streamed output, for users who can't hear the bus. The longest silent gives way. */
export class OutputTails {
  readonly #jobs: Pick<JobTable, "get">;
  readonly #tails = new Map<string, Tail>();
  #heldBytes = 0;

  constructor(jobs: Pick<JobTable, "get">) {
    this.#jobs = jobs;
  }

  observe(minion: string, payload: Uint8Array): void {
    const output = decodeOutput(payload);
    if (!output) return;
    const job = this.#jobs.get(output.jid)?.state;
    if (!job?.published.stream || !job.runs.has(minion)) return;
    const key = output.jid + minion;
    const earlier = this.#take(key);
    const all = Buffer.concat(earlier ? [earlier.bytes, output.bytes] : [output.bytes]);
    // Memory of its own, so that it holds on to no larger buffer.
    const bytes = Buffer.alloc(Math.min(all.length, MAX_TAIL_BYTES));
    all.copy(bytes, 0, all.length - bytes.length);
    this.#tails.set(key, { bytes, isCut: earlier?.isCut === true || bytes.length < all.length });
    this.#heldBytes += bytes.length + OVERHEAD_BYTES;
    for (const oldest of this.#tails.keys()) {
      if (this.#heldBytes <= MAX_HELD_BYTES) break;
      this.#take(oldest);
    }
  }

  #take(key: string): Tail | undefined {
    const tail = this.#tails.get(key);
    if (tail) this.#heldBytes -= tail.bytes.length + OVERHEAD_BYTES;
    this.#tails.delete(key);
    return tail;
  }

  read(jid: string, minion: string): { text?: string; isCut?: boolean } {
    if (!this.#jobs.get(jid)) return {};
    const tail = this.#tails.get(jid + minion);
    return { text: tail?.bytes.toString() ?? "", isCut: tail?.isCut ?? false };
  }

  routes(): Route[] {
    return [route(readLiveOutput, ({ jid, minion }) => this.read(jid, minion))];
  }
}
