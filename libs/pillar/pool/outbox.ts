import { type Channel, UnsendableError } from "../../child/index.ts";
import { type Answer, answered, emptyAnswer } from "./messages.ts";

interface Answered {
  readonly serial: number;
  readonly answer: Answer;
}

const HOLD_MS = 20;

/** Gathers a worker's answers, since waking the master for each costs as much as a small pillar. */
export class Outbox {
  readonly #pool: Channel;
  #held: Answered[] = [];
  #sentAt = performance.now();

  constructor(pool: Channel) {
    this.#pool = pool;
  }

  get isDue(): boolean {
    return performance.now() - this.#sentAt > HOLD_MS;
  }

  add(serial: number, answer: Answer): void {
    this.#held.push({ serial, answer });
  }

  async flush(): Promise<void> {
    if (this.#held.length === 0) return;
    await this.#send(this.#held.splice(0));
    this.#sentAt = performance.now();
  }

  #send(answers: Answered[]): Promise<unknown> {
    try {
      return this.#pool.notify(answered, answers);
    } catch (error) {
      if (!(error instanceof UnsendableError)) throw error;
      if (answers.length > 1) return Promise.all(answers.map((each) => this.#send([each])));
      const failure = { file: "master", message: `The pillar is too large. ${error.message}` };
      const refusals = answers.map(({ serial, answer }) => ({
        serial,
        answer: { ...emptyAnswer(failure), probes: answer.probes },
      }));
      return this.#pool.notify(answered, refusals);
    }
  }
}
