import type { Clock } from "../../../libs/platform/index.ts";
/** Bounds how many jobs run at once. The others wait their turn, each only as long as it can. */
export class Slots {
  readonly limit: number;
  readonly #clock: Clock;
  #taken = 0;
  readonly #waiting = new Set<() => void>();

  constructor(limit: number, clock: Clock) {
    this.#clock = clock;
    this.limit = limit;
  }

  /** Resolves to whether a slot was had within the time. */
  async take(waitMs: number): Promise<boolean> {
    if (this.#taken < this.limit) {
      this.#taken++;
      return true;
    }
    return new Promise((resolve) => {
      const answer = (granted: boolean): void => {
        timer.cancel();
        this.#waiting.delete(grant);
        resolve(granted);
      };
      const grant = (): void => answer(true);
      const timer = this.#clock.after(waitMs, () => answer(false));
      this.#waiting.add(grant);
    });
  }

  release(): void {
    const [next] = this.#waiting;
    if (next) next();
    else this.#taken--;
  }
}
