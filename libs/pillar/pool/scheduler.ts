import { emptyAnswer } from "./messages.ts";
import { type Task, type WorkerHost, WorkerProcess } from "./worker-process.ts";

const BATCH_SIZE = 32;
const MAX_WORKERS = 3;

/** Hands tasks to one worker, and to further ones only while the others are stalled. */
export class Scheduler {
  readonly #argv: readonly string[];
  readonly #host: WorkerHost;
  #workers: WorkerProcess[] = [];
  /** The tasks of each request. Requests take turns, so that one minion never waits behind a fleet. */
  #requests: Task[][] = [];
  #isClosed = false;

  constructor(argv: readonly string[], host: WorkerHost) {
    this.#host = host;
    this.#argv = argv;
  }

  submit(tasks: Task[]): void {
    if (tasks.length > 0) this.#requests.push(tasks);
    this.#dispatch();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const worker of this.#workers) worker.dismiss();
    await Promise.all(this.#workers.map((worker) => worker.exited));
    this.#dispatch();
  }

  #dispatch(): void {
    this.#workers = this.#workers.filter((worker) => worker.state !== "gone");
    if (this.#isClosed) this.#failAll("The master is shutting down.");
    for (const worker of this.#workers) {
      const revision = this.#requests[0]?.[0]?.revision;
      if (revision && worker.state === "idle") worker.run(revision, this.#takeBatch());
    }
    const areAllStalled = this.#workers.every((worker) => worker.state === "stalled");
    if (this.#requests.length > 0 && areAllStalled && this.#workers.length < MAX_WORKERS) this.#startWorker();
  }

  #takeBatch(): Task[] {
    const batch: Task[] = [];
    const revision = this.#requests[0]?.[0]?.revision;
    while (batch.length < BATCH_SIZE && revision && this.#requests[0]?.[0]?.revision === revision) {
      const request = this.#requests.shift() ?? [];
      batch.push(...request.splice(0, BATCH_SIZE - batch.length));
      if (request.length > 0) this.#requests.push(request);
    }
    return batch;
  }

  #startWorker(): void {
    const owner = {
      ...this.#host,
      onChange: (unfinished: Task[]) => this.submit(unfinished),
      onStartFailure: (reason: string) => this.#failAll(`The pillar compiler could not start: ${reason}`),
    };
    this.#workers.push(new WorkerProcess(this.#argv, owner, this.#workers.length > 0));
  }

  #failAll(message: string): void {
    for (const task of this.#requests.splice(0).flat()) {
      task.settle(emptyAnswer({ file: "master", message, isTransient: true }));
    }
  }
}
