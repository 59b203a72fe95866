/** One name from many addresses, or one address with many names, gets this many times as many attempts. */
const WIDER = 5;
/** Each login is an event in the log. */
const LOGINS_PER_MINUTE = 600;
const MAX_COUNTED = 100_000;

interface Count {
  count: number;
  readonly until: number;
}

export interface LoginAttempt {
  readonly name: string;
  readonly source: string;
}

/** Counts attempts to log in. Each count runs from its first attempt until its time is up. */
export class AttemptLimits {
  readonly #counts = new Map<string, Count>();
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  /** How long until this attempt may be made; 0 if now. */
  waitMs(attempt: LoginAttempt, failuresAllowed: number): number {
    const { pair, name, source, logins } = keysOf(attempt);
    const wide = WIDER * failuresAllowed;
    const waitOn = (key: string, limit: number): number => {
      const counted = this.#counts.get(key);
      return counted && counted.count >= limit ? counted.until - this.#now() : 0;
    };
    return Math.max(
      0,
      waitOn(pair, failuresAllowed),
      waitOn(name, wide),
      waitOn(source, wide),
      waitOn(logins, LOGINS_PER_MINUTE),
    );
  }

  failed(attempt: LoginAttempt, lockoutMs: number): void {
    const { pair, name, source } = keysOf(attempt);
    for (const key of [pair, name, source]) this.#count(key, lockoutMs);
  }

  succeeded(attempt: LoginAttempt): void {
    const { pair, logins } = keysOf(attempt);
    this.#counts.delete(pair);
    this.#count(logins, 60_000);
  }

  #count(key: string, forMs: number): void {
    const now = this.#now();
    const counted = this.#counts.get(key);
    if (counted && counted.until > now) return void counted.count++;
    this.#counts.delete(key);
    for (const [oldest, { until }] of this.#counts) {
      if (until > now && this.#counts.size < MAX_COUNTED) break;
      this.#counts.delete(oldest);
    }
    this.#counts.set(key, { count: 1, until: now + forMs });
  }
}

function keysOf({ name, source }: LoginAttempt) {
  return {
    pair: JSON.stringify([name, source]),
    name: `name ${name}`,
    source: `source ${source}`,
    logins: `logins ${name}`,
  };
}
