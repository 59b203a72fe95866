import { dirname } from "node:path";
import type { Disk } from "../../../libs/platform/index.ts";
import { issuerOf } from "../../../libs/protocol/index.ts";

const COMPACT_AT_BYTES = 128 * 1024;
/** About 100,000 jobs. No clock decides what is forgotten, so no step of one can. */
const MAX_ARCHIVE_BYTES = 4 * 1024 * 1024;

/** What became of a job. An older journal tells only that it `ended`. */
export type Fate =
  | { readonly outcome: "succeeded" | "failed" | "killed"; readonly retcode: number }
  | { readonly outcome: "declined" | "interrupted" | "ended" };

export interface Unfinished {
  readonly jid: string;
  readonly event: Buffer;
}

/**
 * Which jobs this minion has taken on, so that it runs none twice. Its file has the lines `begin JID EVENT .` and
 * `end JID FATE .`; the dot shows that a line is whole. Older `end` lines move to an archive, which stays on disk,
 * and `archived JID .` names the highest jid there. An older minion wrote a deadline after each jid, and no fate.
 */
export class Journal {
  readonly #path: string;
  readonly #archivePath: string;
  readonly #disk: Disk;
  /** For each job, the event to log if this process dies, in base64. */
  readonly #unfinished = new Map<string, string>();
  readonly #fates = new Map<string, string>();
  #highestArchived = "";
  #bytes = 0;
  #compactAtBytes = COMPACT_AT_BYTES;
  #isNamedOnDisk = false;

  constructor(path: string, disk: Disk) {
    this.#disk = disk;
    this.#path = path;
    this.#archivePath = `${path}.archive`;
    const text = disk.read(path)?.toString("latin1") ?? "";
    this.#bytes = text.length;
    for (const [, kind, jid = "", rest] of text.matchAll(
      /^(begin|end|archived) (\d{20})(?: \d+)?(?: (\S+))? \.$/gm,
    )) {
      if (kind === "archived") this.#highestArchived = jid;
      else if (kind === "end") {
        this.#unfinished.delete(jid);
        this.#remember(jid, rest ?? "ended");
      } else if (rest) this.#unfinished.set(jid, rest);
    }
  }

  /** The jobs that an earlier process left unfinished, with the event that each had ready for that case. */
  unfinished(): Unfinished[] {
    return Array.from(this.#unfinished, ([jid, event]) => ({ jid, event: Buffer.from(event, "base64") }));
  }

  /** `undefined` for a job that has never begun here, or is still going on. */
  fateOf(jid: string): Fate | undefined {
    const text = this.#fates.get(jid) ?? this.#archived(jid);
    if (text === undefined) return undefined;
    const [outcome, retcode] = text.split(":");
    if (outcome === "succeeded" || outcome === "failed" || outcome === "killed")
      return { outcome, retcode: Number(retcode) };
    return { outcome: outcome === "declined" || outcome === "interrupted" ? outcome : "ended" };
  }

  #archived(jid: string): string | undefined {
    const archive = jid <= this.#highestArchived ? this.#disk.read(this.#archivePath) : undefined;
    const at = archive?.lastIndexOf(`end ${jid} `) ?? -1;
    return at < 0 ? undefined : archive?.toString("latin1", at, archive.indexOf(".", at)).split(" ")[2];
  }

  /** Resolves once the job is on disk. */
  async begin(jid: string, eventIfInterrupted: Uint8Array): Promise<void> {
    const event = Buffer.from(eventIfInterrupted).toString("base64");
    this.#append(lineOf("begin", jid, event));
    this.#unfinished.set(jid, event);
    await this.#disk.sync(this.#path);
    if (!this.#isNamedOnDisk) await this.#disk.sync(dirname(this.#path));
    this.#isNamedOnDisk = true;
  }

  /**
   * This process knows the job's fate from now on. Call what this gives once the job's last event is safe: until
   * then, a later process reports the job as interrupted.
   */
  end(jid: string, fate: Fate): () => void {
    const text = "retcode" in fate ? `${fate.outcome}:${fate.retcode}` : fate.outcome;
    this.#remember(jid, text);
    return () => {
      this.#unfinished.delete(jid);
      try {
        this.#append(lineOf("end", jid, text));
        if (this.#bytes > this.#compactAtBytes) this.#compact();
      } catch {
        // A return that is in the log outranks that report, and a longer file is as good as a compact one.
      }
    };
  }

  #remember(jid: string, fate: string): void {
    // No dispatch can name a scheduled job.
    if (issuerOf(jid) === "master") this.#fates.set(jid, fate);
  }

  #append(line: string): void {
    this.#disk.append(this.#path, line);
    this.#bytes += line.length;
  }

  /** The archive is whole on disk before the journal lets go of anything. */
  #compact(): void {
    this.#compactAtBytes = this.#bytes + COMPACT_AT_BYTES;
    const added = Array.from(this.#fates, ([jid, fate]) => lineOf("end", jid, fate)).join("");
    const archive = Buffer.concat([
      this.#disk.read(this.#archivePath) ?? Buffer.alloc(0),
      Buffer.from(added),
    ]);
    this.#disk.replace(this.#archivePath, archive.subarray(-MAX_ARCHIVE_BYTES), { flush: true });
    const highest = [this.#highestArchived, ...this.#fates.keys()].sort().at(-1) ?? "";
    const begun = Array.from(this.#unfinished, ([jid, event]) => lineOf("begin", jid, event));
    const text = [lineOf("archived", highest), ...begun].join("");
    this.#disk.replace(this.#path, text, { flush: true });
    this.#fates.clear();
    this.#highestArchived = highest;
    this.#bytes = text.length;
    this.#compactAtBytes = text.length + COMPACT_AT_BYTES;
    this.#isNamedOnDisk = false;
  }
}

/** The leading newline closes a line that a full disk cut short. */
function lineOf(...words: string[]): string {
  return `\n${words.join(" ")} .`;
}
