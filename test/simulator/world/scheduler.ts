/** Simulated time. Events run one at a time, by their time and then by the order in which they were set. */
export class Scheduler {
  now = 0;
  events = 0;
  readonly #heap = [];
  #count = 0;

  /** Gives the event; clearing its `action` cancels it. */
  at(time: number, action: () => void) {
    const event = { time: Math.max(time, this.now), order: this.#count++, action };
    const heap = this.#heap;
    let at = heap.length;
    for (let parent = (at - 1) >> 1; at > 0 && precedes(event, heap[parent]); parent = (at - 1) >> 1) {
      heap[at] = heap[parent];
      at = parent;
    }
    heap[at] = event;
    return event;
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.at(this.now + ms, resolve));
  }

  #take() {
    const heap = this.#heap;
    const [first, last] = [heap[0], heap.pop()];
    if (first === last) return first;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++;
      if (!precedes(heap[child], last)) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = last;
    return first;
  }

  /** Runs events until the story has ended. After each, all the promises that it settled run to their ends. */
  run<T>(story: Promise<T>): Promise<T> {
    let hasEnded = false;
    return new Promise((resolve, reject) => {
      story.then(resolve, reject).finally(() => {
        hasEnded = true;
      });
      const step = (): void => {
        if (hasEnded) return;
        let event = this.#take();
        while (event && !event.action) event = this.#take();
        try {
          if (!event) throw new Error("Nothing is left to happen, but the story has not ended.");
          this.now = event.time;
          this.events++;
          event.action();
        } catch (error) {
          hasEnded = true;
          reject(error);
        }
        // A tick that is set from a microtask runs once no microtask is left.
        queueMicrotask(stepWhenSettled);
      };
      const stepWhenSettled = (): void => process.nextTick(step);
      queueMicrotask(stepWhenSettled);
    });
  }
}

function precedes(a, b): boolean {
  return a.time < b.time || (a.time === b.time && a.order < b.order);
}
