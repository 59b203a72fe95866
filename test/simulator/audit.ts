import { hasReturned, isOpen, provablyNeverRan } from "../../libs/protocol/index.ts";
import { auditOrchestrations, readOrchestrations } from "./orchestrations.ts";
import { auditReactions } from "./reactions.ts";

/** Brine's invariants, checked against what really happened on the hosts. */

/** How long after its end a trouble may still be the cause of an outcome: dead connections take that long to go. */
const AFTERMATH_MS = 45_000;
const SLACK_MS = 600;

/** None of these may cost a minion its run, or its time to start. */
const HARMLESS =
  /^(jobcache .*|.* clock step|.* lost acknowledgements|minion reset|master stall|broker stall)$/;
/** These can't make a running minion look lost either. */
const NO_CAUSE_OF_LOSS = /^master (crash|reset|full disk|power loss|crash in a write)$/;
/** The minion may rightly have lost a return that it had. */
const LOSES_RETURNS = /^minion (power loss|rebuild|cloned key|crash in a write|full disk)$/;

export function audit(fleet, jobs): string[] {
  const problems = jobs
    .filter(({ jid }) => jid)
    .flatMap((job) => {
      const inspection = new Inspection(fleet, job);
      return inspection.problems().map((problem) => `${job.jid} (${job.kind}) ${problem}`);
    });
  const projected = readOrchestrations(fleet.database);
  problems.push(...auditOrchestrations(fleet, fleet.orchestrations, projected), ...auditReactions(fleet));
  const known = new Set([...jobs.map(({ jid }) => jid), ...projected.jids]);
  for (const jid of fleet.database.jobs.keys())
    if (!known.has(jid)) problems.push(`${jid}: nobody published it`);
  return problems;
}

class Inspection {
  readonly #fleet;
  readonly #job;
  readonly #runs;
  readonly #effects;
  /** A restore undid the record of it everywhere, so only what the minions promise still holds. */
  readonly #isForgotten: boolean;

  constructor(fleet, job) {
    this.#fleet = fleet;
    this.#job = job;
    this.#runs = fleet.database.jobs.get(job.jid);
    this.#effects = fleet.effects.filter(({ jid }) => jid === job.jid);
    this.#isForgotten = fleet.troubles.some(({ kind, to }) => kind === "broker restore" && job.askedAt < to);
  }

  problems(): string[] {
    const job = this.#job;
    const found = job.roster.flatMap((minion) =>
      this.#checksOf(minion).flatMap(([isBroken, problem]) => (isBroken ? `on ${minion}: ${problem}` : [])),
    );
    if (!job.isDone) found.push("left its operator waiting for ever");
    if (this.#effects.some(({ minion }) => !job.roster.includes(minion))) found.push("ran off its roster");
    if (job.isRefused && (this.#runs || this.#effects.length > 0)) found.push("was refused, yet published");
    if (this.#isForgotten) return found;
    if (!this.#runs && (job.confirmedAt !== undefined || this.#effects.length > 0))
      found.push("is not on record");
    return [...found, ...this.#rolloutProblems()];
  }

  #checksOf(minion: string): [unknown, string][] {
    const job = this.#job;
    const effects = this.#effects.filter((effect) => effect.minion === minion);
    const [effect] = effects;
    const run = this.#runs?.get(minion);
    const { outcome, reason } = run ?? {};
    // A clone has a journal of its own, so only the log can keep the two apart.
    const mayRepeat = this.#isForgotten && this.#troubled(minion, /cloned key|rebuild/);
    const timesHeard = job.returnsHeard?.filter((each) => each === minion).length;
    const always = [
      [
        job.concluded && timesHeard !== Number(hasReturned(job.concluded.get(minion)?.outcome)),
        `the follower reported its return ${timesHeard} times`,
      ],
      [effects.length > 1 && !mayRepeat, `ran ${effects.length} times`],
      [
        outcome === "succeeded" && job.kind !== "ping" && !effect?.endedAt && !mayRepeat,
        "succeeded, but never ran to its end",
      ],
    ];
    if (this.#isForgotten || !this.#runs) return always;
    const lostItsTail = this.#troubled(minion, /lost tail/);
    // The log may have lost all trace of the clone that holds the job, and the original then answers for it.
    if (lostItsTail && this.#troubled(minion, /cloned key/)) return always;
    const concluded = job.concluded?.get(minion)?.outcome;
    // Only the follower saw this return: the log lost it, and the minion had no copy to send again.
    const isHindered = this.#troublesOf(minion).some(
      ({ kind }) => !HARMLESS.test(kind) && !/lost tail/.test(kind),
    );
    const hasNoCopy = job.kind === "ping" ? isHindered : this.#troubled(minion, LOSES_RETURNS);
    const isReturnGone = outcome === "lost" && lostItsTail && hasNoCopy;
    const hasReturnedThere = effect?.endedAt !== undefined && !this.#troubled(minion, LOSES_RETURNS);
    return [
      ...always,
      [!run, "is on the roster, but has no outcome"],
      [run && isOpen(outcome), `is still ${outcome}`],
      [effect && run && provablyNeverRan(outcome), `ran, but is marked ${outcome} (${reason})`],
      [hasReturnedThere && !hasReturned(outcome), `its return is lost: it is marked ${outcome} (${reason})`],
      [
        concluded && concluded !== "lost" && concluded !== outcome && !isReturnGone,
        `the follower concluded ${concluded}, and the projection has ${outcome}`,
      ],
      [effect?.process.isAlive && effect.endedAt === undefined, "still runs, although it was killed"],
      [effect && job.keys && effect.key !== job.keys.get(minion), "ran on a host that took the id later"],
      [effect && job.isForbidden, "ran after its author was revoked"],
      ...this.#fleet.verdicts
        .filter((verdict) => verdict.jid === job.jid && verdict.minion === minion)
        .map((verdict) => [
          this.#isUnjust(verdict),
          `was wrongly marked ${verdict.run.outcome} (${verdict.run.reason})`,
        ]),
    ];
  }

  #troublesOf(minion: string, until = Number.POSITIVE_INFINITY) {
    return this.#fleet.troubles.filter(
      (trouble) =>
        (trouble.minion ?? minion) === minion &&
        trouble.from <= until &&
        trouble.to + AFTERMATH_MS >= this.#job.askedAt,
    );
  }

  #troubled(minion: string, kinds: RegExp): boolean {
    return this.#troublesOf(minion).some(({ kind }) => kinds.test(kind));
  }

  /** A silence needs a cause. */
  #isUnjust({ minion, run: { outcome, reason }, at }): boolean {
    const { askedAt, request, kind } = this.#job;
    // The kill reached the minion before the job could start.
    if (kind === "killed" && /^the minion declined the job: .* cancelled it/.test(reason)) return false;
    if (outcome === "expired") return at < askedAt + request.queueSeconds * 1000 - SLACK_MS;
    // A stall that outlasts the pings ends connections.
    const causes = this.#troublesOf(minion, at).filter(
      ({ kind, from, to }) =>
        !HARMLESS.test(kind) ||
        (kind.endsWith(" stall") && !kind.startsWith("jobcache") && to - from > 14_000),
    );
    if (outcome === "lost") return causes.every(({ kind }) => NO_CAUSE_OF_LOSS.test(kind));
    return outcome === "no_response" && causes.length === 0;
  }

  /** While no minion is lost, a rollout keeps its size and its pause. */
  #rolloutProblems(): string[] {
    const { batch } = this.#job.request;
    const isLoss = ({ jid, run }) => jid === this.#job.jid && run.outcome === "lost";
    if (!batch || this.#fleet.verdicts.some(isLoss)) return [];
    const holdMs = Math.max(batch.waitSeconds * 1000 - SLACK_MS, 0);
    const holdsSlotAt = (time) => (effect) => effect.startedAt <= time && time < effect.endedAt + holdMs;
    const widest = Math.max(
      0,
      ...this.#effects.map(({ startedAt }) => this.#effects.filter(holdsSlotAt(startedAt)).length),
    );
    return widest > Number(batch.sizes) ? [`had ${widest} minions in a batch of ${batch.sizes}`] : [];
  }
}
