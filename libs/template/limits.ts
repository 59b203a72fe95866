import { fail } from "./errors.ts";

const MAX_STEPS = 3_000_000;
const MAX_RUNNING_MS = 10_000;
export const MAX_REGEX_MS = 1000;
export const MAX_CALL_DEPTH = 200;
export const MAX_NESTING = 200;
const MAX_TEXT_LENGTH = 16 * 1024 * 1024;
export const MAX_ITEMS = 1_000_000;
export const MAX_RANGE_LENGTH = 100_000;
export const MAX_INT_BITS = 65_536;

const ITEMS_PER_STEP = 8;
const CHARACTERS_PER_STEP = 64;
const STEPS_BETWEEN_CLOCK_READS = 2000;

/**
 * What one render may still use. A step is a turn of a loop or a call. Bulk work is charged by its size,
 * which bounds memory as well. The clock is the backstop, and stands still while the host is working.
 */
export class Budget {
  #steps = 0;
  #nextClockRead = STEPS_BETWEEN_CLOCK_READS;
  #deadline = performance.now() + MAX_RUNNING_MS;

  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps < this.#nextClockRead) return;
    this.#nextClockRead = this.#steps + STEPS_BETWEEN_CLOCK_READS;
    if (this.#steps > MAX_STEPS) {
      fail(`the template exceeded the limit of ${MAX_STEPS} steps; look for an endless or huge loop`);
    }
    this.checkClock();
  }

  checkClock(): void {
    if (performance.now() > this.#deadline) {
      fail(`the template exceeded the time limit of ${MAX_RUNNING_MS / 1000} seconds`);
    }
  }

  excuseTimeSince(start: number): void {
    this.#deadline += performance.now() - start;
  }
}

// Set only during a synchronous stretch of one render, so that helpers need not pass it along.
let active: Budget | undefined;

export function withBudget<T>(budget: Budget, work: () => T): T {
  const outer = active;
  active = budget;
  try {
    return work();
  } finally {
    active = outer;
  }
}

export function checkClock(): void {
  active?.checkClock();
}

export function spend(steps: number): void {
  active?.spend(steps);
}

export function spendOnItems(count: number): void {
  active?.spend(count / ITEMS_PER_STEP);
}

export function spendOnText(length: number): void {
  active?.spend(length / CHARACTERS_PER_STEP);
}

export function checkTextLength(length: number): void {
  if (length > MAX_TEXT_LENGTH) fail(`text would exceed the size limit of ${MAX_TEXT_LENGTH} characters`);
}

export function checkItemCount(count: number): void {
  if (count > MAX_ITEMS) fail(`a list or dict would exceed the size limit of ${MAX_ITEMS} items`);
}

/** Call before building text of this length. */
export function reserveText(length: number): void {
  checkTextLength(length);
  spendOnText(length);
}

/** Call before building a container of this size. */
export function reserveItems(count: number): void {
  checkItemCount(count);
  spendOnItems(count);
}

export function checkNesting(depth: number): void {
  if (depth > MAX_NESTING) fail(`a value contains itself, or is nested more than ${MAX_NESTING} levels deep`);
}

export function repeatText(text: string, times: number): string {
  if (times <= 0 || text === "") return "";
  reserveText(text.length * times);
  return text.repeat(times);
}

export function joinText(parts: readonly string[], separator: string): string {
  reserveText(parts.reduce((total, part) => total + part.length + separator.length, 0));
  return parts.join(separator);
}
