/** Lets work wait for the log to change certain jobs. */
export class JobNews {
  readonly #waiting = new Map<string, Set<() => void>>();

  tell(jid: string): void {
    for (const wake of this.#waiting.get(jid) ?? []) wake();
  }

  /** Resolves once `isOver` holds. It is asked now, and after each event of these jobs. */
  until(jids: readonly string[], signal: AbortSignal, isOver: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const check = (): void => {
        if (!signal.aborted && !isOver()) return;
        signal.removeEventListener("abort", check);
        for (const jid of jids) {
          const others = this.#waiting.get(jid);
          if (others?.delete(check) && others.size === 0) this.#waiting.delete(jid);
        }
        if (signal.aborted) reject(signal.reason);
        else resolve();
      };
      for (const jid of jids) this.#waiting.set(jid, (this.#waiting.get(jid) ?? new Set()).add(check));
      signal.addEventListener("abort", check);
      check();
    });
  }
}
