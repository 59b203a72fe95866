import { mkdirSync, readdirSync } from "node:fs";
import type { JobRequest } from "../../../libs/client/index.ts";
import type { TestSandbox } from "../../support/sandbox.ts";

/** What a test asked for and saw, kept apart from all that Brine records. */
export interface LedgerJob {
  /** Each run appends this to its minion's file. */
  readonly mark: string;
  /** Whom the target selects, by the test's own reckoning. */
  readonly roster: readonly string[];
  jid?: string;
  /** The master said that the job is in the log. */
  confirmed?: boolean;
  /** Each minion's outcome when the live follower saw the job close. */
  concluded?: Map<string, string>;
  followError?: string;
}

export class Ledger {
  readonly jobs: LedgerJob[] = [];
  /** `JID MINION` of each return that was seen in a spool. */
  readonly spooled = new Set<string>();
  readonly sandbox: TestSandbox;
  readonly minions: readonly string[];

  constructor(sandbox: TestSandbox, minions: readonly string[]) {
    this.sandbox = sandbox;
    this.minions = minions;
    mkdirSync(sandbox.path("marks"), { recursive: true });
  }

  /** Publishes a job that leaves its mark and then runs `afterwards` and any `calls`. It is in the ledger even if this rejects. */
  async publish(
    roster: readonly string[],
    options: Partial<JobRequest> = {},
    afterwards = "true",
    onJid?: () => void,
  ) {
    const job: LedgerJob = { mark: `job-${this.jobs.length}`, roster };
    this.jobs.push(job);
    // A keeper's command line ends in its minion's config folder, which is named after the id.
    const leaveMark = `read -r daemon < /proc/$PPID/cmdline; echo ${job.mark} >> "\${daemon##*/}"`;
    const { calls = [], ...rest } = options;
    const request = {
      target: { type: "list", expr: [...roster] },
      calls: [
        {
          fun: "cmd.run",
          args: [`${leaveMark}; ${afterwards}`],
          kwargs: { cwd: this.sandbox.path("marks") },
        },
        ...calls,
      ],
      timeoutSeconds: 300,
      ...rest,
    };
    const { job: location } = await this.sandbox.client.publish(request, (jid) => {
      job.jid = jid;
      onJid?.();
    });
    if (!location) throw new Error(`The master found nobody for the target ${request.target.expr}.`);
    job.confirmed = true;
    return Object.assign(job, { location });
  }

  /** Follows the job live until it closes, and gives its outcomes. */
  async follow(job, onUpdates?): Promise<Record<string, string>> {
    const { runs } = await this.sandbox.client.follow(job.location, { patienceMs: 300_000, onUpdates });
    job.concluded = new Map(Array.from(runs, ([minion, { outcome }]) => [minion, outcome]));
    return Object.fromEntries(job.concluded);
  }

  marksOf(minion: string): string[] {
    return this.sandbox.read(`marks/${minion}`).split("\n").filter(Boolean);
  }

  timesRun({ mark }: LedgerJob, minion: string): number {
    return this.marksOf(minion).filter((each) => each === mark).length;
  }

  spoolOf(minion: string, part: "sent" | "unsent"): string {
    return this.sandbox.path("minions", minion, "var/lib/brine/minion/spool", part);
  }

  /** A spool keeps a return for five minutes, so a longer test must look more often than that. */
  noteSpools(): void {
    for (const minion of this.minions) {
      const files = (["unsent", "sent"] as const).flatMap((part) => readdirSync(this.spoolOf(minion, part)));
      for (const file of files) {
        const jid = /^(\d{20})\.return(?!\.new$)/.exec(file)?.[1];
        if (jid) this.spooled.add(`${jid} ${minion}`);
      }
    }
  }
}
