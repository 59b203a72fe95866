import { uptime } from "node:os";

export interface Timer {
  cancel(): void;
  /** Lets the process end although the timer is set. */
  unref(): Timer;
}

/** One process's time, in milliseconds. */
export interface Clock {
  /** Never steps, and stands still while the host is suspended. */
  monotonic(): number;
  /** Since 1970. It may step either way. */
  wall(): number;
  /** Counts the time that the host was suspended too. It costs the reading of a file. */
  sinceBoot(): number;
  after(ms: number, action: () => void): Timer;
}

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

class SystemTimer implements Timer {
  #timeout: NodeJS.Timeout;

  constructor(ms: number, action: () => void) {
    this.#timeout = this.#set(ms, action);
  }

  /** Node fires a longer timeout at once. */
  #set(ms: number, action: () => void): NodeJS.Timeout {
    if (ms <= LONGEST_TIMEOUT_MS) return setTimeout(action, Math.max(ms, 0));
    return setTimeout(() => {
      const keepsAlive = this.#timeout.hasRef();
      this.#timeout = this.#set(ms - LONGEST_TIMEOUT_MS, action);
      if (!keepsAlive) this.unref();
    }, LONGEST_TIMEOUT_MS);
  }

  cancel(): void {
    clearTimeout(this.#timeout);
  }

  unref(): Timer {
    this.#timeout.unref();
    return this;
  }
}

export const systemClock: Clock = {
  // The same count as `performance.now()`, without the millisecond that Node takes to load that.
  monotonic: () => process.uptime() * 1000,
  wall: () => Date.now(),
  sinceBoot: () => uptime() * 1000,
  after: (ms, action) => new SystemTimer(ms, action),
};

/** Waits, or stops waiting when the signal fires. */
export function pause(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const end = (): void => {
      timer.cancel();
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = clock.after(ms, end);
    signal?.addEventListener("abort", end);
  });
}

/** Calls `action` at each interval. A stall of the process costs calls; they are not made up for. */
export function every(clock: Clock, ms: number, action: () => void): Timer {
  let keepsAlive = true;
  const tick = (): void => {
    next = clock.after(ms, tick);
    if (!keepsAlive) next.unref();
    action();
  };
  let next = clock.after(ms, tick);
  return {
    cancel: () => next.cancel(),
    unref() {
      keepsAlive = false;
      next.unref();
      return this;
    },
  };
}
