import type { Answer, Restriction } from "./messages.ts";

const FULL_TRIES = 2;
const SHORT_TRIES = 12;
const SHORT_LIMIT_MS = 250;
const SHORTEST_LIMIT_MS = 25;
const HEADROOM_FACTOR = 4;
const FORGIVEN_AFTER_MS = 300_000;

/**
 * Tracks the files of one revision that run into a limit, so that a fleet doesn't wait it out once a minion.
 * Such a file gets less and less time, and none once it has failed for many minions and worked for none.
 */
export class Runaways {
  readonly #suspects = new Map<string, { minions: Set<string>; firstReason: string; lastAt: number }>();
  readonly #lastSuccessMs = new Map<string, number>();

  record(minion: string, { failure, renderMs }: Answer): void {
    for (const [file, spentMs] of renderMs) this.#lastSuccessMs.set(file, spentMs);
    if (!failure?.runaway) return;
    const { minions, firstReason } = this.#suspects.get(failure.file) ?? {
      minions: new Set<string>(),
      firstReason: failure.runaway,
    };
    // Distinct minions count, so that one with odd grains can't get a file barred for the others.
    if (minions.size < SHORT_TRIES) minions.add(minion);
    this.#suspects.set(failure.file, { minions, firstReason, lastAt: performance.now() });
  }

  restrictions(): Map<string, Restriction> {
    const restrictions = new Map<string, Restriction>();
    for (const [file, { minions, firstReason, lastAt }] of this.#suspects) {
      if (performance.now() - lastAt > FORGIVEN_AFTER_MS) this.#suspects.delete(file);
      else if (minions.size >= FULL_TRIES) {
        restrictions.set(file, { limitMs: this.#limitMs(file, minions.size), firstReason });
      }
    }
    return restrictions;
  }

  #limitMs(file: string, failures: number): number {
    const successMs = this.#lastSuccessMs.get(file);
    if (failures >= SHORT_TRIES && successMs === undefined) return 0;
    const floorMs = failures < SHORT_TRIES ? SHORT_LIMIT_MS : SHORTEST_LIMIT_MS;
    return Math.max(floorMs, Math.ceil((successMs ?? 0) * HEADROOM_FACTOR));
  }
}
