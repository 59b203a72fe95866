import type { FollowedJob, RunUpdate } from "../../libs/client/index.ts";
import { printableLine } from "../../libs/output/printable.ts";
import { someOf } from "../../libs/output/wording.ts";
import { silenceText } from "../../libs/protocol/index.ts";
import type { Terminal } from "../terminal/terminal.ts";
import { returnedCount } from "./summary.ts";

/** A job that ends sooner than this shows no progress at all. */
const REDRAW_MS = 150;

/** For a person who is waiting: a status line, and word of silent minions long before they are printed. */
export class Progress {
  readonly #terminal: Terminal;
  readonly #timer: NodeJS.Timeout;
  readonly #startedAt = Date.now();
  readonly #newlySilent = new Set<string>();
  #job: FollowedJob | undefined;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
    this.#timer = setInterval(() => this.#draw(), REDRAW_MS);
  }

  update(updates: readonly RunUpdate[], job: FollowedJob): void {
    this.#job = job;
    for (const { minion, run } of updates) {
      if (run.steppedAt !== undefined)
        this.#terminal.warn(printableLine(`${job.published.jid}: ${run.reason}`));
      // Even a script's log should show why the command is waiting.
      const isNews = this.#terminal.isInteractive ? silenceText(run.outcome, "") : run.outcome === "queued";
      if (isNews) this.#newlySilent.add(minion);
      else this.#newlySilent.delete(minion);
    }
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#terminal.setStatus("");
  }

  #draw(): void {
    const job = this.#job;
    if (!job || job.published.orchestration) return;
    this.#reportSilence(job);
    // A pager or a filter writes to the same screen, and would be drawn over.
    if (this.#terminal.isInteractive && !this.#terminal.isPiped) this.#terminal.setStatus(this.#status(job));
  }

  #reportSilence({ runs }: FollowedJob): void {
    const groups = new Map<string, string[]>();
    for (const minion of this.#newlySilent) {
      const outcome = runs.get(minion)?.outcome ?? "";
      groups
        .set(outcome, groups.get(outcome) ?? [])
        .get(outcome)
        ?.push(minion);
    }
    this.#newlySilent.clear();
    for (const [outcome, minions] of groups) {
      const label = outcome.replace("_", " ").replace(/^./, (initial) => initial.toUpperCase());
      const evidence = minions.length === 1 ? `, ${runs.get(minions[0] ?? "")?.reason}` : "";
      this.#terminal.warn(`${label}: ${someOf(minions)}${evidence.replaceAll("\n", " ")}`);
    }
  }

  #status(job: FollowedJob): string {
    const { running, pending, queued, failed, killed } = job.counts;
    const silent = job.runs.size - returnedCount(job) - running - pending - queued;
    const parts = [
      `${returnedCount(job)}/${job.runs.size} returned${failed + killed > 0 ? ` (${failed + killed} failed)` : ""}`,
      `${running} running`,
      ...(pending > 0 ? [`${pending} pending`] : []),
      ...(queued > 0 ? [`${queued} queued`] : []),
      `${silent} silent`,
    ];
    return `${parts.join(", ")} [${Math.floor((Date.now() - this.#startedAt) / 1000)} s]`;
  }
}
