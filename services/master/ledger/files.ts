import { dirname, join } from "node:path";
import { coalesced } from "../../../libs/async/index.ts";
import { describeFailure, SetupError } from "../../../libs/bus/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import type { Clock, Disk, Platform } from "../../../libs/platform/index.ts";
import { decode, encode, RequestError, validate } from "../../../libs/protocol/index.ts";
import {
  applyRecord,
  type Bookmark,
  bookmarkSchema,
  type Entry,
  fromFrames,
  type LedgerRecord,
  toFrame,
} from "./records.ts";

const FORMAT = "1";
const FILE_NAME = /^\d{12}$/;
/** A broker syncs its disk every two minutes. */
export const KEEP_MS = 300_000;
export const MAX_LEDGER_BYTES = 512 * 1024 ** 2;
/** A starting master reads one or two files, as a rule. */
const FILE_BYTES = 512 * 1024;
const MAX_UNWRITTEN_BYTES = 16 * 1024 ** 2;

export class LedgerFullError extends RequestError {
  override name = "LedgerFullError";

  constructor(problem: string, remedy: string) {
    super(
      "refused",
      `${problem}. Nothing was published or changed, since nothing is done unrecorded. ${remedy}.`,
    );
  }
}

interface LedgerFile {
  readonly number: number;
  readonly path: string;
  bytes: number;
  /** Since when, on the monotonic clock, the broker has had all that is in it. */
  agesFrom: number;
}

/** The ledger on disk: numbered files, of which only the newest grows, and the oldest go whole. */
export class LedgerFiles {
  readonly #folder: string;
  readonly #disk: Disk;
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #files: LedgerFile[] = [];
  /** A file is never continued after a restart or a failure, since its end may be torn. */
  #current: LedgerFile | undefined;
  #nextNumber = 1;
  #bytes = 0;
  #bookmark: Bookmark | undefined;
  readonly #unsynced = new Set<string>();
  /** What the disk refused, or what needn't be written at once. It goes first in the next write. */
  #unwritten: Buffer[] = [];
  #unwrittenBytes = 0;
  #isBehind = false;

  constructor(folder: string, { disk, clock }: Pick<Platform, "disk" | "clock">, log: Logger) {
    this.#folder = folder;
    this.#disk = disk;
    this.#clock = clock;
    this.#log = log;
    const format = disk.read(join(folder, "format"))?.toString().trim();
    if (format && format !== FORMAT)
      throw new SetupError(`${folder} has format ${format}, which a later Brine wrote. Upgrade this one.`);
    this.#bookmark = readBookmark(disk.read(join(folder, "bookmark")));
    const firstUnsynced = this.#bookmark?.file ?? 0;
    this.#nextNumber = Math.max(firstUnsynced, 1);
    const names = disk.list(folder).filter((name) => FILE_NAME.test(name));
    for (const name of names.sort()) {
      const [path, number] = [join(folder, name), Number(name)];
      const bytes = disk.size(path);
      this.#files.push({ number, path, bytes, agesFrom: clock.monotonic() });
      this.#bytes += bytes;
      this.#nextNumber = Math.max(this.#nextNumber, number + 1);
      // The process that wrote it may have died before its sync.
      if (number >= firstUnsynced) this.#unsynced.add(path).add(folder);
    }
  }

  /** No later record goes into a file with a lower number. */
  get newest(): number {
    return this.#current?.number ?? this.#nextNumber;
  }

  get bookmark(): Bookmark | undefined {
    return this.#bookmark;
  }

  /** It only saves reading, so it may be lost. But it must not outlast the records that make it true. */
  async moveBookmark(bookmark: Bookmark): Promise<void> {
    await this.sync();
    if (this.#isBehind) return;
    this.#disk.replace(join(this.#folder, "bookmark"), encode(bookmark));
    this.#bookmark = bookmark;
  }

  read(firstFile = 0): Map<string, Entry> {
    const entries = new Map<string, Entry>();
    for (const { path } of this.#files.filter(({ number }) => number >= firstFile)) {
      const { records, unreadBytes } = fromFrames(this.#disk.read(path) ?? Buffer.alloc(0));
      for (const record of records) applyRecord(entries, record);
      if (unreadBytes > 0)
        this.#log.warn(`The last ${unreadBytes} bytes of ${path} are torn or damaged, and are passed over.`);
    }
    for (const record of fromFrames(Buffer.concat(this.#unwritten)).records) applyRecord(entries, record);
    return entries;
  }

  /** Throws a `LedgerFullError` if the disk refuses it, or the ledger would grow past `maxBytes`. */
  add(record: LedgerRecord, maxBytes = MAX_LEDGER_BYTES): void {
    this.#append([toFrame(record)], maxBytes);
  }

  /** For a record of what has happened anyway. If it can't be written, it waits in memory. */
  addWhenPossible(record: LedgerRecord): void {
    this.#hold(record);
    this.#flush();
  }

  /** As `addWhenPossible`, for a record that nothing waits for. Those that come together share one write. */
  addSoon(record: LedgerRecord): void {
    if (this.#unwritten.length === 0) this.#clock.after(0, () => this.#flush());
    this.#hold(record);
  }

  #hold(record: LedgerRecord): void {
    const frame = toFrame(record);
    if (this.#isBehind && this.#unwrittenBytes + frame.length > MAX_UNWRITTEN_BYTES) return;
    this.#unwritten.push(frame);
    this.#unwrittenBytes += frame.length;
  }

  #flush(): void {
    try {
      if (this.#unwritten.length > 0) this.#append([], MAX_LEDGER_BYTES);
    } catch (error) {
      if (!this.#isBehind)
        this.#log.error(
          `The ledger in ${this.#folder} is behind the log: ${describeFailure((error as Error).cause ?? "it is full")}.`,
        );
      this.#isBehind = true;
    }
  }

  /** Resolves once all that was written before the call would outlive a power loss. Callers share the work. */
  readonly sync = coalesced(async () => {
    this.#flush();
    const paths = Array.from(this.#unsynced);
    this.#unsynced.clear();
    try {
      await Promise.all(paths.map((path) => this.#disk.sync(path)));
    } catch (error) {
      this.#current = undefined;
      throw error;
    }
  });

  /** The broker may have restarted, so nothing that it holds counts as synced. */
  restartAging(): void {
    for (const file of this.#files) file.agesFrom = this.#clock.monotonic();
  }

  /** Drops the files that the broker has surely synced, and begins a new one so that the last can age. */
  async sweep(): Promise<void> {
    if (this.#current?.bytes) this.#current = undefined;
    await this.sync();
    for (let oldest = this.#files[0]; oldest && oldest !== this.#current; oldest = this.#files[0]) {
      if (this.#clock.monotonic() - oldest.agesFrom < KEEP_MS) break;
      this.#remove(oldest);
    }
    this.#append([], MAX_LEDGER_BYTES);
    await this.sync();
  }

  #append(frames: Buffer[], maxBytes: number): void {
    const bytes = Buffer.concat([...this.#unwritten, ...frames]);
    if (this.#bytes + bytes.length > maxBytes)
      throw new LedgerFullError(
        `The master's ledger has reached ${Math.floor(maxBytes / 1024 ** 2)} MiB`,
        "Try again in five minutes",
      );
    try {
      this.#current ??= this.#begin();
      this.#disk.append(this.#current.path, bytes);
    } catch (cause) {
      if (this.#current?.bytes === 0) this.#remove(this.#current);
      this.#current = undefined;
      const problem = `The master can't write its ledger in ${this.#folder} (${describeFailure(cause)})`;
      throw Object.assign(new LedgerFullError(problem, "Free disk space there"), { cause });
    }
    this.#bytes += bytes.length;
    this.#current.bytes += bytes.length;
    this.#current.agesFrom = this.#clock.monotonic();
    this.#unsynced.add(this.#current.path);
    this.#unwritten = [];
    this.#unwrittenBytes = 0;
    this.#isBehind = false;
    if (this.#current.bytes >= FILE_BYTES) this.#current = undefined;
  }

  #begin(): LedgerFile {
    const format = join(this.#folder, "format");
    if (this.#disk.changedAt(format) === undefined) {
      this.#disk.replace(format, `${FORMAT}\n`, { flush: true });
      this.#unsynced.add(dirname(this.#folder));
    }
    const number = this.#nextNumber++;
    const path = join(this.#folder, String(number).padStart(12, "0"));
    const file = { number, path, bytes: 0, agesFrom: this.#clock.monotonic() };
    this.#files.push(file);
    this.#unsynced.add(this.#folder);
    return file;
  }

  #remove(file: LedgerFile): void {
    this.#disk.remove(file.path);
    this.#bytes -= file.bytes;
    this.#unsynced.delete(file.path);
    this.#files.splice(this.#files.indexOf(file), 1);
  }
}

function readBookmark(bytes: Buffer | undefined): Bookmark | undefined {
  try {
    return bytes && validate(bookmarkSchema, decode(bytes));
  } catch {
    // A power loss may have torn it, and then all files are read.
    return undefined;
  }
}
