import { dirname } from "node:path";
import type { Disk } from "../../../libs/platform/index.ts";

const COMPACT_AT_BYTES = 256 * 1024;
/** A dispatch is refused as late by then, whatever the journal says. */
const REMEMBER_PAST_DEADLINE_MS = 60_000;
const SWEEP_EVERY_MS = 5000;

interface Entry {
  readonly startBy: number;
  /** While the job is unfinished: the event to log if this process dies, in base64. */
  lastWords: string | undefined;
  readonly onDisk: boolean;
}

/**
 * Which jobs this minion has taken on, so that it runs none twice. Its file has the lines
 * `begin JID DEADLINE EVENT .` and `end JID DEADLINE .`; the dot shows that a line is whole.
 */
export class Journal {
  readonly #path: string;
  readonly #disk: Disk;
  readonly #entries = new Map<string, Entry>();
  #bytes = 0;
  #sweptAt = 0;
  #isNamedOnDisk = false;

  constructor(path: string, disk: Disk) {
    this.#disk = disk;
    this.#path = path;
    const text = disk.read(path)?.toString("latin1") ?? "";
    this.#bytes = text.length;
    for (const [, , jid = "", startBy, lastWords] of text.matchAll(
      /^(begin|end) (\d{20}) (\d+)(?: (\S+))? \.$/gm,
    )) {
      this.#entries.set(jid, { startBy: Number(startBy), lastWords, onDisk: true });
    }
  }

  /** The jobs that an earlier process left unfinished, with the event that each had ready for that case. */
  unfinished(): { jid: string; event: Buffer }[] {
    return Array.from(this.#entries).flatMap(([jid, { lastWords }]) =>
      lastWords ? [{ jid, event: Buffer.from(lastWords, "base64") }] : [],
    );
  }

  has(jid: string): boolean {
    return this.#entries.has(jid);
  }

  /** For a job that has no side effects, or won't be run: remembered, but only by this process. */
  note(jid: string, startBy: number): void {
    if (!this.has(jid)) this.#entries.set(jid, { startBy, lastWords: undefined, onDisk: false });
  }

  /** Resolves once the job is on disk. */
  async begin(jid: string, startBy: number, eventIfInterrupted: Uint8Array): Promise<void> {
    const entry = { startBy, lastWords: Buffer.from(eventIfInterrupted).toString("base64"), onDisk: true };
    this.#append(jid, entry);
    this.#entries.set(jid, entry);
    await this.#disk.sync(this.#path);
    if (!this.#isNamedOnDisk) await this.#disk.sync(dirname(this.#path));
    this.#isNamedOnDisk = true;
  }

  /** Call it once the job's last event is spooled. If it fails, a later process only reports the job as interrupted. */
  end(jid: string): void {
    const entry = this.#entries.get(jid);
    if (!entry?.lastWords) return;
    entry.lastWords = undefined;
    try {
      this.#append(jid, entry);
    } catch {
      // A return that is in the log outranks that report.
    }
  }

  #append(jid: string, entry: Entry): void {
    // The leading newline closes a line that a full disk cut short.
    const text = `\n${lineOf(jid, entry)}`;
    this.#disk.append(this.#path, text);
    this.#bytes += text.length;
  }

  /** Forgets finished jobs whose deadline is long past, on the master's clock. */
  sweep(now: number): void {
    if (Math.abs(now - this.#sweptAt) < SWEEP_EVERY_MS) return;
    this.#sweptAt = now;
    for (const [jid, { startBy, lastWords, onDisk }] of this.#entries) {
      // Quick jobs can come by the thousand each second, and a repeat of one would do no harm.
      const rememberMs = onDisk ? REMEMBER_PAST_DEADLINE_MS : SWEEP_EVERY_MS;
      if (!lastWords && startBy + rememberMs < now) this.#entries.delete(jid);
    }
    if (this.#bytes > COMPACT_AT_BYTES) this.#compact();
  }

  #compact(): void {
    const text = Array.from(this.#entries, ([jid, entry]) =>
      entry.onDisk ? `\n${lineOf(jid, entry)}` : "",
    ).join("");
    if (text.length > this.#bytes / 2) return;
    try {
      this.#disk.replace(this.#path, text, { flush: true });
      this.#bytes = text.length;
      this.#isNamedOnDisk = false;
    } catch {
      // The longer file is as good, and the next sweep tries again.
    }
  }
}

function lineOf(jid: string, { startBy, lastWords }: Entry): string {
  return lastWords
    ? `begin ${jid} ${Math.ceil(startBy)} ${lastWords} .`
    : `end ${jid} ${Math.ceil(startBy)} .`;
}
