import { counter, gauge, type Metric } from "../../libs/metrics/index.ts";
import { type LogEntry, VERDICT_OUTCOMES } from "../../libs/protocol/index.ts";
import { attendanceOf } from "./health/attendance.ts";
import { certificateExpiries } from "./health/certificates.ts";
import { lookAtRoots } from "./health/roots.ts";
import { minionsBehind } from "./keys/papers.ts";
import type { Term } from "./term.ts";

export class MasterMetrics {
  /** Absent while this master stands by or is disconnected. */
  term: Term | undefined;
  #published = 0;
  #returns = 0;
  #trimRounds = 0;
  /** Each starts at zero, or `increase()` would miss its first. */
  readonly #silences = new Map<string, number>(VERDICT_OUTCOMES.map((outcome) => [outcome, 0]));

  observe({ event }: LogEntry): void {
    if (event.type === "returned") this.#returns++;
    if (event.type === "published") this.#published++;
    if (event.type !== "published" && event.type !== "advanced") return;
    // A step may hold a second verdict on a minion, for readers on whom the first has no effect.
    const outcomes = new Map<string, string>();
    for (const { outcome, minions } of event.verdicts.toReversed())
      for (const minion of minions) outcomes.set(minion, outcome);
    for (const outcome of outcomes.values())
      this.#silences.set(outcome, (this.#silences.get(outcome) ?? 0) + 1);
  }

  countTrimRound(): void {
    this.#trimRounds++;
  }

  collect(): Metric[] {
    const always: Metric[] = [
      gauge("brine_master_leading", "1 while this master leads.", Number(this.term !== undefined)),
      counter("brine_jobs_published_total", "Jobs that this master published.", this.#published),
      counter("brine_returns_total", "Return events read while leading, duplicates included.", this.#returns),
      counter(
        "brine_trim_rounds_total",
        "Times that this master trimmed the log or found nothing to trim.",
        this.#trimRounds,
      ),
      {
        name: "brine_silences_total",
        help: "Minions that this master recorded as silent, by outcome.",
        type: "counter",
        samples: Array.from(this.#silences, ([outcome, value]) => ({ labels: { outcome }, value })),
      },
    ];
    if (!this.term) return always;
    const { state, followed, config, authority } = this.term;
    const { down, isMostlyDown } = attendanceOf(state);
    return [
      ...always,
      gauge("brine_minions_accepted", "Accepted minions.", state.accepted.size),
      gauge(
        "brine_minions_connected",
        "Accepted minions that are connected.",
        state.accepted.size - down.length,
      ),
      gauge(
        "brine_fleet_mostly_down",
        "1 while most accepted minions are not connected.",
        Number(isMostlyDown),
      ),
      gauge(
        "brine_roots_unusable",
        "File and pillar roots that are missing or unreadable.",
        lookAtRoots(config.lastGood).length,
      ),
      gauge(
        "brine_rotation_under_way",
        "1 until a rotation of the keys is finished.",
        Number(authority.isRotating),
      ),
      gauge(
        "brine_minions_behind",
        "Minions that lack the present addresses, CA or credential.",
        minionsBehind(this.term).length,
      ),
      {
        name: "brine_certificate_expiry_timestamp_seconds",
        help: "When each certificate expires.",
        type: "gauge",
        samples: Array.from(certificateExpiries(this.term), ([certificate, time]) => ({
          labels: { certificate },
          value: time / 1000,
        })),
      },
      gauge("brine_keys_unaccepted", "Keys that wait for an admin.", state.unacceptedCount),
      gauge("brine_jobs_open", "Jobs with a minion pending, queued or running.", state.jobs.open.size),
      gauge("brine_log_sequence", "The last event that the master has read.", followed.reader.position),
    ];
  }
}
