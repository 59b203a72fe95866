import type { JobState, Method, Output } from "../protocol/index.ts";
import { type FollowOptions, JobFollower } from "./follow.ts";
import { type LiveEvent, listenToEvents, listenToOutput } from "./live.ts";
import { type JobRequest, type Publication, publish } from "./publish.ts";
import { type ClientOptions, Session } from "./session.ts";

/** An operator's client. Its methods reject with a `RequestError`. Close it when done. */
export class BrineClient {
  readonly #session: Session;

  /** Throws a `SetupError` when the config folder lacks the bus's address or a credential. */
  constructor(options: ClientOptions = {}) {
    this.#session = new Session(options);
  }

  /** The operator's name, from the credential. */
  get user(): string {
    return this.#session.user;
  }

  /** `onJid` hears the jid before the job can have been published. */
  publish(request: JobRequest, onJid?: (jid: string) => void): Promise<Publication> {
    return publish(this.#session, request, onJid);
  }

  /** Resolves once the job is closed. */
  follow(job: { jid: string; sequence: number }, options: FollowOptions = {}): Promise<JobState> {
    return new JobFollower(this.#session, job, options).follow();
  }

  /** Makes any request of the master or the jobcache. */
  ask<Request, Reply>(
    method: Method<Request, Reply>,
    request: NoInfer<Request>,
    timeoutMs?: number,
  ): Promise<Reply> {
    return this.#session.ask(method, request, timeoutMs);
  }

  /** Hears the live output of all jobs published with `stream`. Resolves once it is listening. */
  listenToOutput(signal: AbortSignal, onOutput: (minion: string, output: Output) => void): Promise<void> {
    return listenToOutput(this.#session, signal, onOutput);
  }

  /** Hears each event on its way to the log. Resolves once it is listening. */
  listenToEvents(signal: AbortSignal, onEvent: (event: LiveEvent) => void): Promise<void> {
    return listenToEvents(this.#session, signal, onEvent);
  }

  close(): Promise<void> {
    return this.#session.close();
  }
}
