import { join } from "node:path";
import type { Disk } from "../../../libs/platform/index.ts";

/** The parts of a return that the log has acknowledged, and the broker that was last known to hold them. */
export interface Progress {
  readonly broker: string;
  readonly parts: { readonly sequence: number; readonly from: number; readonly to: number }[];
}

/**
 * How far each large return has come. A job's file has a line `BROKER SEQUENCE FROM TO .` for each part, which
 * replaces any earlier ones from that offset on; the dot shows that a line is whole.
 */
export class StoredParts {
  readonly #folder: string;
  readonly #disk: Disk;
  readonly #known = new Map<string, Progress>();

  constructor(folder: string, disk: Disk) {
    this.#folder = folder;
    this.#disk = disk;
    disk.makeFolder(folder);
  }

  of(jid: string): Progress | undefined {
    let progress = this.#known.get(jid);
    if (progress) return progress;
    const text = this.#disk.read(join(this.#folder, jid))?.toString("latin1") ?? "";
    for (const [, broker = "", ...numbers] of text.matchAll(/^(\w+) (\d+) (\d+) (\d+) \.$/gm)) {
      const [sequence = 0, from = 0, to = 0] = numbers.map(Number);
      const before: Progress["parts"] = progress?.parts.filter((part) => part.from < from) ?? [];
      if ((before.at(-1)?.to ?? 0) !== from) break;
      progress = { broker, parts: [...before, { sequence, from, to }] };
    }
    return progress;
  }

  /** Call it after each part. */
  noteLast(jid: string, progress: Progress): void {
    this.#known.set(jid, progress);
    const { sequence, from, to } = progress.parts.at(-1) ?? {};
    try {
      this.#disk.append(join(this.#folder, jid), `\n${progress.broker} ${sequence} ${from} ${to} .`);
    } catch {
      // The file only saves a later process from sending these parts again.
    }
  }

  forget(jid: string): void {
    this.#known.delete(jid);
    this.#disk.remove(join(this.#folder, jid));
  }
}
