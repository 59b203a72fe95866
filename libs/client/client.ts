import {
  API_NAME,
  lacksRight,
  logIn,
  type lookUpJob,
  type Method,
  type Output,
  type ReplyOf,
  type RequestOf,
} from "../protocol/index.ts";
import { type FollowedJob, type FollowOptions, JobFollower, type JobLocation } from "./follow.ts";
import { type ClientOptions, Line, type Surroundings } from "./line.ts";
import { type LiveEvent, listenToEvents, listenToOutput, type OnDeaf } from "./live.ts";
import { type JobParts, lookUp } from "./look-up.ts";
import { MasterWatch } from "./master-watch.ts";
import { type JobRequest, type Publication, publish } from "./publish.ts";
import { Session } from "./session.ts";

/** A backend may take its time, and attempts for one name go in turn. */
const LOGIN_WAIT_MS = 60_000;

/** An operator's client. Its methods reject with a `RequestError`. Close it when done. */
export class BrineClient {
  readonly #session: Session;
  readonly #masterWatch: MasterWatch;

  /** Throws a `SetupError` when the config folder lacks the bus's address or a credential. */
  constructor(options: ClientOptions | Session = {}, surroundings?: Surroundings) {
    this.#session = options instanceof Session ? options : new Session(new Line(options, surroundings));
    this.#masterWatch = new MasterWatch(this.#session);
  }

  /** The operator's name, from the credential. */
  get user(): string {
    return this.#session.line.user;
  }

  /** The credential may do only what `publisher_acl` grants. */
  get isRestricted(): boolean {
    return this.#session.line.isRestricted;
  }

  /** Checks a user's password, and gives a token for `as`. Only the API's credential may. */
  logIn(login: RequestOf<typeof logIn>): Promise<ReplyOf<typeof logIn>> {
    return this.#session.ask(logIn, login, LOGIN_WAIT_MS);
  }

  /**
   * A client whose requests the master judges as those of the token's user. It shares this one's connection, and
   * needn't be closed. Only the API's credential may act for a token.
   */
  as(token: string): BrineClient {
    if (this.user !== API_NAME) throw lacksRight(this.user, "login");
    return new BrineClient(new Session(this.#session.line, token));
  }

  /** `onJid` hears the jid before the job can have been published. */
  publish(request: JobRequest, onJid?: (jid: string) => void): Promise<Publication> {
    return publish(this.#session, request, onJid);
  }

  /** Takes what `publish` gave, or any jid. It tells the job from its start, and resolves once it is closed. */
  follow(job: JobLocation | string, options: FollowOptions = {}): Promise<FollowedJob> {
    return new JobFollower(this.#session, this.#masterWatch, job, options).follow();
  }

  /** A job as the job cache has it, by default with its returns. An unknown jid gives no `job`. */
  lookUp(jid: string, parts: JobParts = { returns: true }): Promise<ReplyOf<typeof lookUpJob>> {
    return lookUp(this.#session, jid, parts);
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
  listenToOutput(
    signal: AbortSignal,
    onOutput: (minion: string, output: Output) => void,
    onDeaf?: OnDeaf,
  ): Promise<void> {
    return listenToOutput(this.#session, signal, onOutput, onDeaf);
  }

  /** Hears each event on its way to the log. Resolves once it is listening. */
  listenToEvents(signal: AbortSignal, onEvent: (event: LiveEvent) => void, onDeaf?: OnDeaf): Promise<void> {
    return listenToEvents(this.#session, signal, onEvent, onDeaf);
  }

  close(): Promise<void> {
    return this.#session.close();
  }
}
