import { Turns } from "../async/index.ts";
import type { StoredMessage } from "../bus/index.ts";
import type { Timer } from "../platform/index.ts";
import { RequestError, readEpoch, readJobMessage } from "../protocol/index.ts";
import type { Session } from "./session.ts";

/** No master answers. */
export const SILENT = Symbol("silent");
/** The master is of a release that serves no followers. */
export const TOO_OLD = Symbol("too old");
/** Text is the epoch of the term that serves followers. */
export type MasterStanding = string | typeof SILENT | typeof TOO_OLD;

/** `forMs` is how long the check stands for. It leaves out a stall of this process. */
type Watcher = (standing: MasterStanding, forMs: number) => void;

const CHECK_EVERY_MS = 1000;
const ANSWER_WITHIN_MS = 3000;
/** Well under what one caller may have in progress at the master. */
const READS_AT_ONCE = 16;

/** What the failure of a follower's request says about the master. */
export function standingAfter(error: unknown): MasterStanding {
  if (!(error instanceof RequestError)) throw error;
  return error.code === "unavailable" ? SILENT : TOO_OLD;
}

/** What all the followers of one client share, so that it doesn't grow with their number. */
export class MasterWatch {
  readonly #session: Session;
  readonly #watchers = new Set<Watcher>();
  readonly #reads = new Turns();
  #timer: Timer | undefined;
  #isChecking = false;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Tells how the master stands, about each second while the bus can be reached, until the result is called. */
  watch(watcher: Watcher): () => void {
    this.#watchers.add(watcher);
    this.#checkLater();
    return () => {
      this.#watchers.delete(watcher);
      if (this.#watchers.size > 0) return;
      this.#timer?.cancel();
      this.#timer = undefined;
    };
  }

  /** Has the master read a message of the job from the log. */
  readMessage(jid: string, sequence: number): Promise<StoredMessage | undefined> {
    return this.#reads.take(
      String(sequence % READS_AT_ONCE),
      async () => (await this.#session.ask(readJobMessage, { jid, sequence })).message,
    );
  }

  #checkLater(): void {
    if (this.#timer || this.#isChecking || this.#watchers.size === 0) return;
    this.#timer = this.#session.clock.after(CHECK_EVERY_MS, async () => {
      [this.#timer, this.#isChecking] = [undefined, true];
      // Each follower finds for itself that the bus is away.
      await this.#check().catch(() => undefined);
      this.#isChecking = false;
      this.#checkLater();
    });
  }

  async #check(): Promise<void> {
    const { clock } = this.#session;
    const connection = await this.#session.connection();
    const began = clock.monotonic();
    const standing = await this.#session
      .askOver(connection, readEpoch, {}, ANSWER_WITHIN_MS)
      .then(({ epoch }) => epoch, standingAfter);
    const forMs = CHECK_EVERY_MS + Math.min(clock.monotonic() - began, ANSWER_WITHIN_MS);
    for (const watcher of this.#watchers) watcher(standing, forMs);
  }
}
