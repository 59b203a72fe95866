import { join } from "node:path";
import { describeFailure } from "../../../libs/bus/index.ts";
import type { Platform, Timer } from "../../../libs/platform/index.ts";
import { decodeValue, encode, splitValue } from "../../../libs/protocol/index.ts";
import { dumpJson, type Value } from "../../../libs/python/index.ts";
import type { MinionSecrets } from "./secrets.ts";

const KEEP_DAYS = 7;
const KEEP_MEBIBYTES = 512;
const SWEEP_EVERY_MS = 3_600_000;
const NAME = /^\d{20}-(\d+)\.(txt|json)$/;

/** The values that the log could not take, for an operator to fetch: `JID-BYTES.txt` for text, or else `.json`. */
export class WithheldReturns {
  readonly #folder: string;
  readonly #platform: Platform;
  readonly #secrets: MinionSecrets;
  #sweepTimer: Timer | undefined;

  constructor(folder: string, platform: Platform, secrets: MinionSecrets) {
    this.#secrets = secrets;
    this.#folder = folder;
    this.#platform = platform;
    platform.disk.makeFolder(folder);
    this.#sweep();
  }

  /** Keeps the event's value, and gives an event with the same outcome whose value says why, and where it is. */
  async standInFor(event: Uint8Array, reason: string): Promise<{ standIn: Uint8Array; notice: string }> {
    const { head, value } = splitValue(event);
    const whereabouts = await this.#keep(head, decodeValue(value)).then(
      (path) =>
        `The whole is on the minion, in ${path}, for ${KEEP_DAYS} days or until later ones take ${KEEP_MEBIBYTES} MiB.`,
      (error: unknown) => `The minion could not keep it either: ${describeFailure(error)}.`,
    );
    const notice = `The job ran, but its return of ${event.length} bytes is not stored: ${reason}. ${whereabouts}`;
    return { standIn: encode({ ...head, outputter: undefined, sealed: undefined, value: notice }), notice };
  }

  async #keep({ jid, sealed }: Record<string, unknown>, masked: Value): Promise<string> {
    const value = sealed instanceof Uint8Array ? this.#secrets.unmask(masked, sealed) : masked;
    const { disk } = this.#platform;
    const isText = typeof value === "string";
    const content = Buffer.from(isText ? value : dumpJson(value, { ensureAscii: false }));
    const path = join(this.#folder, `${jid}-${content.length}.${isText ? "txt" : "json"}`);
    this.#sweep(content.length);
    disk.replace(path, content);
    this.#sweepLater();
    await Promise.all([disk.sync(path), disk.sync(this.#folder)]);
    return path;
  }

  /** Drops what is too old, and the oldest of what doesn't fit beside `comingBytes`. */
  #sweep(comingBytes = 0): void {
    const { disk, clock } = this.#platform;
    const files = disk.list(this.#folder).map((name) => {
      const path = join(this.#folder, name);
      return { path, bytes: Number(NAME.exec(name)?.[1]), age: clock.wall() - (disk.changedAt(path) ?? 0) };
    });
    let total = comingBytes;
    for (const { path, bytes, age } of files.sort((a, b) => a.age - b.age)) {
      total += bytes || 0;
      const isKept = bytes >= 0 && total <= KEEP_MEBIBYTES * 1024 ** 2 && age < KEEP_DAYS * 86_400_000;
      if (isKept) this.#sweepLater();
      else disk.remove(path);
    }
  }

  #sweepLater(): void {
    this.#sweepTimer ??= this.#platform.clock
      .after(SWEEP_EVERY_MS, () => {
        this.#sweepTimer = undefined;
        try {
          this.#sweep();
        } catch {
          this.#sweepLater();
        }
      })
      .unref();
  }
}
