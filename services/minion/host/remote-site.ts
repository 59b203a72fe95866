import { readFileSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import {
  ExecutionError,
  environmentsIn,
  type MinionHost,
  type SiteSummary,
} from "../../../libs/execution/index.ts";
import { writeFileAtomic } from "../../../libs/host/system/index.ts";
import { decodeValue, encode, readSiteSummary } from "../../../libs/protocol/index.ts";
import { type Dict, isDict } from "../../../libs/python/index.ts";
import { loadSiteGrains } from "../../../libs/site/index.ts";
import type { AskMaster } from "./ask-master.ts";

const ASK_WITHIN_MS = 2000;
/** With no earlier answer to go by, a busy master must not pass for a site with no code. */
const FIRST_ASK_WITHIN_MS = 15_000;

/** What a minion knows of the site's code in the master's roots, and the grains that it gave. */
export class RemoteSite {
  summary: SiteSummary = { modules: [] };
  /** False while the master can't tell what its roots hold, as during its first fetch from git. */
  isCurrent = true;
  readonly #ask: AskMaster;
  readonly #saltenv: string | undefined;
  readonly #warn: (message: string) => void;
  /** So that a minion which starts before its master reports the grains that it had. */
  readonly #copyPath: string;
  #hasHeard = false;
  /** `digest` is that of the code which gave them. A copy from the disk has `null`. */
  #held: { digest: string | undefined | null; grains: Dict } | undefined;

  constructor(ask: AskMaster, opts: Dict, warn: (message: string) => void) {
    this.#ask = ask;
    this.#saltenv = environmentsIn(opts).saltenv;
    this.#warn = warn;
    this.#copyPath = join(String(opts.get("cachedir")), "site-grains.msgpack");
  }

  /** Whether `_grains` has changed since it was last run. */
  get isBehind(): boolean {
    return this.#hasHeard && this.#held?.digest !== this.summary.grains;
  }

  learn(summary: SiteSummary | undefined): void {
    this.isCurrent = summary !== undefined;
    if (!summary) return;
    this.summary = summary;
    this.#hasHeard = true;
  }

  /** For work that no dispatch brought. While the master is away, what it last said holds. */
  async ask(): Promise<void> {
    const request = { saltenv: this.#saltenv };
    const timeoutMs = this.#hasHeard ? ASK_WITHIN_MS : FIRST_ASK_WITHIN_MS;
    const reply = await this.#ask(readSiteSummary, request, { timeoutMs }).catch(() => undefined);
    if (reply) this.learn(reply.site);
  }

  /** Runs the site's code if it has changed, or if `again` is set. */
  async grains(host: MinionHost, core: Dict, again: boolean): Promise<Dict> {
    if (!this.#hasHeard) this.#held ??= this.#readCopy();
    const isKept = this.#held?.digest === null ? !this.#hasHeard : !again && !this.isBehind;
    if (this.#held && isKept) return this.#held.grains;
    const digest = this.summary.grains;
    try {
      const grains = await loadSiteGrains(host, core, (_level, message) => this.#warn(message));
      const hadCopy = this.#held?.digest !== undefined;
      this.#held = { digest, grains };
      if (digest !== undefined || hadCopy) await this.#keepCopy(digest === undefined ? undefined : grains);
    } catch (error) {
      if (!(error instanceof ExecutionError)) throw error;
      this.#warn(`The site's grains stay as they were: ${error.message}`);
    }
    return this.#held?.grains ?? new Map();
  }

  /** Synchronous, since Node's first asynchronous read starts four threads. */
  #readCopy(): { digest: null; grains: Dict } | undefined {
    try {
      const grains = decodeValue(readFileSync(this.#copyPath));
      return isDict(grains) ? { digest: null, grains } : undefined;
    } catch {
      return undefined;
    }
  }

  async #keepCopy(grains: Dict | undefined): Promise<void> {
    try {
      if (!grains) return await rm(this.#copyPath, { force: true });
      await mkdir(dirname(this.#copyPath), { recursive: true, mode: 0o700 });
      await writeFileAtomic(this.#copyPath, encode(grains), { mode: 0o600 });
    } catch (error) {
      this.#warn(`Can't keep the site's grains for the next start: ${(error as Error).message}`);
    }
  }
}
