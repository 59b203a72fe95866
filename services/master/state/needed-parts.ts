import { MAX_PARTS, type Overflow } from "../../../libs/protocol/index.ts";

/** A minion that has sent no part for this long has given up, or finds them gone and sends them again. */
const IDLE_MS = 3_600_000;

/** The parts of minions' returns that must outlive their age: their head is yet to come, or yet to be projected. */
export class NeededParts {
  /** By minion, in the log's order. */
  readonly #headless = new Map<string, { sequences: number[]; lastAt: number }>();
  #headed: { readonly head: number; readonly first: number }[] = [];

  notePart(minion: string, sequence: number, now: number): void {
    const sequences = this.#headless.get(minion)?.sequences ?? [];
    if (sequences.push(sequence) > 2 * MAX_PARTS) sequences.shift();
    this.#headless.set(minion, { sequences, lastAt: now });
  }

  noteHead(minion: string, head: number, { sequences }: Overflow): void {
    const headless = this.#headless.get(minion);
    // A minion may name any sequence, so only its own parts count.
    const named = new Set(sequences);
    const first = headless?.sequences.find((sequence) => named.has(sequence));
    if (!headless || first === undefined) return;
    this.#headed.push({ head, first });
    headless.sequences = headless.sequences.filter((sequence) => !named.has(sequence));
  }

  /** The first part of any return that is still being sent. */
  firstHeadless(now: number): number {
    let first = Number.POSITIVE_INFINITY;
    for (const [minion, { sequences, lastAt }] of this.#headless) {
      if (sequences[0] === undefined || now - lastAt > IDLE_MS) this.#headless.delete(minion);
      else first = Math.min(first, sequences[0]);
    }
    return first;
  }

  /** The first part of any return that the jobcache, at that sequence, has yet to read. */
  firstUnprojected(projected: number): number {
    this.#headed = this.#headed.filter(({ head }) => head > projected);
    return this.#headed.reduce((lowest, { first }) => Math.min(lowest, first), Number.POSITIVE_INFINITY);
  }
}
