import {
  type BusConnection,
  type Delivery,
  type LogReaderOptions,
  readMessage,
  readStreamInfo,
  sha256,
} from "../../../libs/bus/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import type { Clock } from "../../../libs/platform/index.ts";
import { every } from "../../../libs/platform/index.ts";
import {
  encode,
  isJobEntry,
  isRestorable,
  type LogEntry,
  type LogEvent,
  nameIn,
  subjects,
} from "../../../libs/protocol/index.ts";
import { KEEP_MS, type LedgerFiles, MAX_LEDGER_BYTES } from "./files.ts";
import { applyRecord, type Entry, type LedgerRecord, type Place } from "./records.ts";
import { type HeldJobs, Strays } from "./strays.ts";
import { readSoundTail, type Tail } from "./tail.ts";

type OnEntry = LogReaderOptions["onEntry"];

const SWEEP_EVERY_MS = 30_000;
/** New jobs stop here, which leaves the rest for those that are open. */
const MAX_BYTES_FOR_JOBS = MAX_LEDGER_BYTES / 2;

/** The master whose ledger it is. */
interface Keeper {
  readonly clock: Clock;
  readonly log: Logger;
  readonly ledgerFiles: LedgerFiles | undefined;
}

/** One connection's view of the log. */
interface Setting {
  readonly stream: number;
  readonly broker: string;
  /** Replicas outlive one broker's power loss, so nothing waits for the ledger. */
  readonly isReplicated: boolean;
  /** The broker has synced what is older. */
  readonly since: number;
}

/**
 * Keeps the events about jobs, keys and operators until the broker has synced them, for one term. The master's own
 * go to the disk and to the log at once, and count only when both have them. Another master's are copied as read.
 */
export class Ledger {
  readonly setting: Setting;
  readonly strays = new Strays();
  /** All that the files hold and the log may lack, until `settle()`. */
  readonly entries: Map<string, Entry>;
  /** The ids of those that this term has read in the log. */
  readonly seen = new Set<string>();
  /** The log's time at its latest entry, at the latest start of a term, and at the latest decision about a job. */
  readonly latest = { entry: 0, leading: 0, decision: 0 };
  readonly #files: LedgerFiles | undefined;
  readonly #master: Keeper;
  /** This master's events that it hasn't read back yet, oldest first, with their syncs and the files that they are in. */
  readonly #underWay = new Map<string, { synced: Promise<void>; file: number }>();
  /** The files that weren't read hold the events up to this sequence. */
  readonly #unreadUpTo: number;
  #bookmarkedFile = 0;
  #clockOffsetMs = 0;
  #isSettled = false;

  static async open(connection: BusConnection, master: Keeper): Promise<Ledger> {
    const [{ created, config }, last, tail] = await Promise.all([
      readStreamInfo(connection),
      readMessage(connection, { last_by_subj: subjects.log }),
      readSoundTail(connection, master.ledgerFiles),
    ]);
    const setting = {
      stream: Date.parse(created),
      broker: connection.info?.server_id ?? "",
      isReplicated: config.num_replicas > 1,
      since: (last?.time ?? 0) - KEEP_MS,
    };
    return new Ledger(master, setting, tail);
  }

  constructor(master: Keeper, setting: Setting, tail?: Tail) {
    this.setting = setting;
    this.#master = master;
    this.#files = master.ledgerFiles;
    this.#files?.restartAging();
    this.entries = tail?.entries ?? this.#files?.read() ?? new Map();
    this.#unreadUpTo = tail?.after.sequence ?? 0;
  }

  /** The log holds all that it should, so the entries needn't stay in memory. */
  settle(): void {
    this.#isSettled = true;
    this.entries.clear();
    this.seen.clear();
  }

  /** Lets old entries go, for as long as the connection lasts. */
  sweepUntil(signal: AbortSignal): void {
    if (signal.aborted) return;
    const { clock, log } = this.#master;
    const timer = every(clock, SWEEP_EVERY_MS, () => {
      if (this.#isSettled) this.#files?.sweep().catch((error: Error) => log.warn(error.message));
    });
    signal.addEventListener("abort", () => timer.cancel());
  }

  /**
   * Enters an event that is about to be sent to the log, or throws if the ledger can't take it. The function that
   * it gives strikes the event out, and must end before anyone is told that the log refused it.
   */
  enter(subject: string, event: LogEvent, content: Uint8Array): (() => Promise<void>) | undefined {
    const files = this.#files;
    if (!files || !isRestorable(subject) || event.type === "leading") return undefined;
    const id = idOf(subject, sha256(content));
    const time = this.#clockOffsetMs + this.#master.clock.monotonic();
    const entry = this.#entry(id, subject, event, content, time);
    const file = this.#underWay.get(id)?.file ?? files.newest;
    if (this.setting.isReplicated) files.addWhenPossible(entry);
    else files.add(entry, event.type === "published" ? MAX_BYTES_FOR_JOBS : MAX_LEDGER_BYTES);
    const synced = this.sync();
    this.#underWay.set(id, { synced, file });
    return () => {
      this.#underWay.delete(id);
      this.record({ kind: "struck", id });
      return files.sync();
    };
  }

  record(record: LedgerRecord): void {
    if (record.kind === "placed") this.#files?.addSoon(record);
    else this.#files?.addWhenPossible(record);
    if (!this.#isSettled) applyRecord(this.entries, record);
  }

  /** A failure is logged, so only a caller that depends on it need wait. */
  sync(): Promise<void> {
    const synced = this.#files?.sync() ?? Promise.resolve();
    synced.catch((error: Error) => this.#master.log.error(`The ledger can't be synced: ${error.message}`));
    return synced;
  }

  /** Wraps a reader's `apply`, so that the master's state never holds an event of its own that isn't on its disk. */
  guard(jobs: HeldJobs, apply: (...read: Parameters<OnEntry>) => void): OnEntry {
    return (...read) => {
      const [entry, message, , overflow] = read;
      const { subject, payload } = message;
      const { type } = entry.event;
      this.latest.entry = message.time;
      if (type === "leading") {
        this.latest.leading = message.time;
        this.#clockOffsetMs = message.time - this.#master.clock.monotonic();
      }
      if (entry.name !== "" && isJobEntry(entry)) this.strays.note(entry, jobs);
      if (!isRestorable(subject) || type === "leading" || type === "unreadable") return apply(...read);
      const id = entry.restoredId ?? idOf(subject, overflow?.sha256 ?? sha256(payload));
      const take = (): void => {
        apply(...read);
        const effective = withoutOvertakenVerdicts(entry.event, jobs);
        this.#note(id, entry, message, effective ?? (overflow && entry.event));
        if (this.#isSettled) this.#bookmark(message);
      };
      const synced = this.setting.isReplicated ? undefined : this.#underWay.get(id)?.synced;
      return synced ? synced.then(take) : take();
    };
  }

  /** `instead` is the event to keep, where that isn't the message's payload. */
  #note(id: string, { event, time, restoredId }: LogEntry, message: Delivery, instead?: LogEvent): void {
    const place = { sequence: message.sequence, time: message.time };
    if ("jid" in event && restoredId) this.strays.noteRestored(event.jid);
    else if ("jid" in event) this.latest.decision = time;
    const known = this.entries.get(id);
    // The same content may stand in the log more than once.
    if (!restoredId && known?.place && known.time > time) return;
    if (!this.#isSettled) this.seen.add(id);
    if (known?.place?.sequence === place.sequence && known.place.time === place.time) return;
    const isOwn = this.#underWay.delete(id);
    if (!isOwn && !known && (place.time < this.setting.since || place.sequence <= this.#unreadUpTo)) return;
    // The next sync takes this along; without it, the entry is still found by its content.
    if ((isOwn || (known && !known.place)) && !restoredId && !instead) {
      this.record({ kind: "placed", id, place });
      return;
    }
    const entry = this.#entry(id, message.subject, event, instead ? encode(instead) : message.payload, time);
    this.record({ ...entry, place, fate: restoredId ? "restored" : undefined });
    void this.sync();
  }

  /** The log has been read up to this place. */
  #bookmark({ sequence, time }: Place): void {
    const [oldest] = this.#underWay.values();
    const file = oldest?.file ?? this.#files?.newest ?? 0;
    if (file <= this.#bookmarkedFile) return;
    this.#bookmarkedFile = file;
    // Without it a start only reads more, and a disk that fails is reported elsewhere.
    this.#files?.moveBookmark({ file, place: { sequence, time } }).catch(() => undefined);
  }

  #entry(id: string, subject: string, event: LogEvent, content: Uint8Array, time: number): Entry {
    const { stream, broker } = this.setting;
    const about = subject !== subjects.job ? nameIn(subject) : "jid" in event ? event.jid : "";
    return { kind: "entry", id, subject, about, content, time, stream, broker };
  }
}

function idOf(subject: string, digest: string): string {
  return sha256(`${subject} ${digest}`).slice(0, 24);
}

/**
 * A verdict counts for nothing when the minion's own event reached the log first. Written back without that
 * event, it would count, and say "never ran" of a job that did. Gives `undefined` when all of them held.
 */
function withoutOvertakenVerdicts(event: LogEvent, jobs: HeldJobs): LogEvent | undefined {
  const runs = event.type === "advanced" && jobs.get(event.jid)?.state.runs;
  if (!runs) return undefined;
  const verdicts = event.verdicts.map((verdict) => ({
    ...verdict,
    minions: verdict.minions.filter((minion) => runs.get(minion)?.outcome === verdict.outcome),
  }));
  const allHeld = verdicts.every(({ minions }, at) => minions.length === event.verdicts[at]?.minions.length);
  return allHeld ? undefined : { ...event, verdicts };
}
