/** Runs one piece of work at a time, in the order of the calls. A failure reaches its own caller alone. */
export class SerialQueue {
  #last: Promise<void> = Promise.resolve();
  #unfinished = 0;

  run<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const finish = () => void this.#unfinished--;
    const result = this.#last.then(work);
    this.#unfinished++;
    this.#last = result.then(finish, finish);
    return result;
  }

  get isIdle(): boolean {
    return this.#unfinished === 0;
  }

  /** Resolves when all the work given so far has ended, well or badly. */
  drained(): Promise<void> {
    return this.#last;
  }
}

/** A serial queue for each key, kept only while it has work. */
export class Turns {
  readonly #queues = new Map<string, SerialQueue>();

  async take<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const queue = this.#queues.get(key) ?? new SerialQueue();
    this.#queues.set(key, queue);
    try {
      return await queue.run(work);
    } finally {
      if (queue.isIdle) this.#queues.delete(key);
    }
  }
}
