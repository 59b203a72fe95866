import {
  type Cursor,
  joinWhole,
  LogReader,
  readMessage,
  resumePoint,
  type StoredMessage,
} from "../bus/index.ts";
import {
  type DecodedEvent,
  decodeEvent,
  entryOf,
  FOLLOW_WAIT_MS,
  followJob,
  isMasked,
  type LogEntry,
  type ReplyOf,
} from "../protocol/index.ts";
import { type FoundJob, lookUp } from "./look-up.ts";
import type { MasterWatch } from "./master-watch.ts";
import type { Session } from "./session.ts";
import type { ToldJob } from "./told-job.ts";

type Batch = Extract<ReplyOf<typeof followJob>, { entries: unknown }>;

const POLL_TIMEOUT_MS = FOLLOW_WAIT_MS + 5000;
const ENTRIES_AT_ONCE = 16;

const cursorAt = ({ sequence, time }: Cursor): Cursor => ({ sequence, time });
const isAtHand = <Item>(item: Item): item is Exclude<Item, Promise<unknown>> => !(item instanceof Promise);

/** Gives up on `work` with the signal's reason. */
export function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal.reason);
    signal.addEventListener("abort", giveUp);
    if (signal.aborted) giveUp();
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}

/** The three places where a job can be read: the master, the log and history. Each feeds the same `ToldJob`. */
export class JobSources {
  /** Where the job's first entry was in the log, when that is known. */
  sequence: number | undefined;
  readonly #session: Session;
  readonly #watch: MasterWatch;
  readonly #jid: string;
  readonly #told: ToldJob;
  /** The last entry folded, while all that was folded came from a master. Only then can it vouch for the rest. */
  #masterCursor: Cursor | undefined;
  /** The fold holds all of the job up to here. */
  #logCursor: Cursor | undefined;

  constructor(session: Session, watch: MasterWatch, jid: string, told: ToldJob) {
    this.#session = session;
    this.#watch = watch;
    this.#jid = jid;
    this.#told = told;
  }

  async pollMaster(): Promise<ReplyOf<typeof followJob>> {
    const request = { jid: this.#jid, after: this.#masterCursor };
    const connection = await this.#session.connection();
    return this.#session.askOver(connection, followJob, request, POLL_TIMEOUT_MS);
  }

  /** Gives false at an entry that the log no longer holds. */
  async fold({ fromStart, entries, standing, asOf }: Batch, signal: AbortSignal): Promise<boolean> {
    if (fromStart) {
      this.#told.startOver();
      this.#masterCursor = this.#logCursor = undefined;
      this.sequence = entries[0]?.sequence;
    }
    for (let at = 0; at < entries.length; at += ENTRIES_AT_ONCE) {
      const messages = entries.slice(at, at + ENTRIES_AT_ONCE).map(({ sequence, time, content }) => {
        if (content) return { sequence, time, subject: content.subject, payload: content.payload };
        return this.#read(sequence).then((message) => (message?.time === time ? message : undefined));
      });
      // A large job's entries nearly all come whole, and need no wait.
      const read = messages.every(isAtHand) ? messages : await unlessAborted(Promise.all(messages), signal);
      // Their keys are asked for together.
      const heads = read.map((message) => message && this.#decodeHead(message));
      for (const [index, message] of read.entries()) {
        const head = heads[index];
        const decoded = message && head && this.#decode(message, head);
        const entry = isAtHand(decoded) ? decoded : await decoded;
        signal.throwIfAborted();
        if (!message || !entry) return false;
        this.#masterCursor = this.#logCursor = cursorAt(message);
        const telling = this.#told.apply(entry);
        if (telling) await telling;
      }
    }
    this.#logCursor = asOf ?? this.#logCursor;
    if (standing !== "behind") await this.#told.settle();
    return true;
  }

  async #read(sequence: number): Promise<StoredMessage | undefined> {
    if (!this.#session.line.mayReadLog) return this.#watch.readMessage(this.#jid, sequence);
    return readMessage(await this.#session.connection(), { seq: sequence });
  }

  #decodeHead({ subject, payload }: StoredMessage): DecodedEvent {
    const head = decodeEvent(subject, payload);
    if (isMasked(head.event) && this.#session.mayReveal)
      void this.#session.revealer().then((revealer) => revealer.expect(head.event));
    return head;
  }

  /** Gives a promise only if the entry must wait: for its secrets, or for its minion's live output. */
  #revealed(entry: LogEntry): LogEntry | Promise<LogEntry> {
    const session = this.#session;
    const output = session.waitingOutput.get(entry.name);
    if (!output && !(session.mayReveal && isMasked(entry.event))) return entry;
    const opening = session.revealer().then((revealer) => revealer.event(entry.event));
    return Promise.all([opening, output]).then(([event]) => ({ ...entry, event }));
  }

  #decode(message: StoredMessage, head: DecodedEvent): LogEntry | undefined | Promise<LogEntry | undefined> {
    const show = (whole: DecodedEvent) =>
      whole.event.type === "unreadable"
        ? undefined
        : this.#revealed(entryOf(message.sequence, message.time, whole));
    const isWanted = head.overflow && !this.#told.hasReturnOf(head.name);
    return isWanted ? joinWhole((part) => this.#read(part), message, head).then(show) : show(head);
  }

  /**
   * Reads the whole log for the job's entries, until `isEnough` says so. That hears whether the backlog has been
   * read. Gives false if the log lacks the job's start.
   */
  async readLog(isEnough: (isCurrent: boolean) => boolean, signal: AbortSignal): Promise<boolean> {
    const connection = await this.#session.connection();
    const jid = Buffer.from(this.#jid);
    const mentionsJob = ({ payload }: StoredMessage): boolean =>
      Buffer.from(payload.buffer, payload.byteOffset, payload.length).includes(jid);
    const { sequence = 0 } = this;
    if (!this.#logCursor) {
      const first = sequence > 0 ? await readMessage(connection, { seq: sequence }) : undefined;
      if (!first || !mentionsJob(first)) return false;
    }
    const from = this.#logCursor ? await resumePoint(connection, this.#logCursor) : { sequence };
    signal.throwIfAborted();
    let isCurrent = false;
    let telling: Promise<void> | void = Promise.resolve();
    const reader: LogReader = new LogReader({
      connection,
      inboxPrefix: this.#session.line.inboxPrefix,
      from,
      skips: (message) => !mentionsJob(message),
      onEntry: async (entry, message) => {
        this.#masterCursor = undefined;
        const shown = this.#revealed(entry);
        telling =
          shown instanceof Promise ? shown.then((each) => this.#told.apply(each)) : this.#told.apply(shown);
        if (this.#told.hasFold) this.#logCursor = cursorAt(message);
        await telling;
        if (isEnough(isCurrent)) reader.stop();
      },
    });
    // On a busy broker a new reader can seem to have run dry before its first entry has come.
    ("sequence" in from ? reader.catchUp() : reader.readBacklog()).then(
      async () => {
        isCurrent = true;
        await Promise.resolve(telling).catch(() => undefined);
        if (!this.#told.hasFold || isEnough(true)) reader.stop();
      },
      (error: Error) => reader.stop(error),
    );
    const stop = (): void => reader.stop(signal.reason);
    signal.addEventListener("abort", stop);
    const cause = await reader.ended;
    signal.removeEventListener("abort", stop);
    await telling;
    if (cause) throw cause;
    return this.#told.hasFold;
  }

  /** Tells what history has of the job now. */
  async readHistory(signal: AbortSignal): Promise<FoundJob | undefined> {
    const read = async (returns: boolean) =>
      (await unlessAborted(lookUp(this.#session, this.#jid, { returns }), signal)).job;
    let stored = await read(false);
    if (stored && this.#told.lacksReturnsOf(stored)) stored = await read(true);
    if (stored) await this.#told.adopt(stored);
    this.sequence ??= stored?.sequence;
    return stored;
  }
}
