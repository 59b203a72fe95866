import { commandBinding } from "../../../libs/bus/index.ts";
import {
  activeInstance,
  type Command,
  encode,
  type JobState,
  type MinionPresence,
  parseDaemonName,
  type Run,
  subjectOf,
  type TargetRequest,
} from "../../../libs/protocol/index.ts";
import { withdrawalOf } from "../keys/retirement.ts";
import type { Seals } from "../keys/seals.ts";
import type { Term } from "../term.ts";
import type { FloodGuard } from "../upkeep/flood-guard.ts";
import { unaskedBytes } from "./return-budget.ts";

/** Each minion gets a copy of the target only to show it, so a long list is cut short. */
const MAX_SHOWN_TARGET = 1024;

/**
 * Sends jobs to minions. A dispatch is sealed for one process: the first of that minion's to have connected.
 * Another gets it only once the log shows that connection closed with the job unstarted, and a minion starts
 * only on an acknowledgement over the connection that brought the dispatch. So a copied key never runs it twice.
 */
export class Dispatcher {
  readonly #term: Term;
  readonly #seals: Seals;
  readonly #floodGuard: FloodGuard;

  constructor(term: Term, seals: Seals, floodGuard: FloodGuard) {
    this.#term = term;
    this.#seals = seals;
    this.#floodGuard = floodGuard;
  }

  /** Sends the job to those of `minions` that it is released to, and that may still start it. */
  offer(job: JobState, minions: Iterable<string>): void {
    if (job.cancelledBy !== undefined) return;
    const { epoch, state } = this.#term;
    const sentAt = this.#term.now();
    const { jid, calls, user, target, jobTimeoutSeconds, stream } = job.published;
    const payloads = new Map<number, Uint8Array>();
    for (const minion of minions) {
      const run = job.runs.get(minion);
      if (run?.startBy === undefined || run.startBy <= sentAt) continue;
      if (withdrawalOf(state, job.published, minion) !== undefined) continue;
      const instance = recipientOf(run, state.presence.of(minion));
      if (instance === undefined) continue;
      const { startBy } = run;
      const payload =
        payloads.get(startBy) ??
        encode({
          type: "dispatch",
          jid,
          calls,
          user,
          target: shortened(target),
          epoch,
          sentAt,
          startBy,
          jobTimeoutSeconds,
          stream,
          returnBytes: unaskedBytes(this.#term, job),
        } satisfies Command);
      payloads.set(startBy, payload);
      this.#floodGuard.credit(minion);
      this.#send(minion, instance, payload);
    }
  }

  /** Every process that holds the minion's key gets it, since it harms none that lacks the job. */
  kill(jid: string, minion: string, user: string): void {
    for (const { name } of this.#term.state.presence.of(minion).connections) {
      const instance = parseDaemonName(name)?.instance;
      if (instance) this.#send(minion, instance, encode({ type: "kill", jid, user } satisfies Command));
    }
  }

  #send(minion: string, instance: string, payload: Uint8Array): void {
    const sealed = this.#seals.of(minion)?.close(payload, commandBinding(instance));
    const { connection } = this.#term;
    if (sealed && !connection.isClosed()) connection.publish(subjectOf("command", minion), sealed);
  }
}

/** The one process that may be sent a released job now, if any. */
export function recipientOf(run: Run, presence: MinionPresence): string | undefined {
  const instance = activeInstance(presence);
  if (run.interrupted || run.outcome === "no_response") return undefined;
  // A process whose `started` was stored but not acknowledged is still waiting to begin.
  if (run.outcome !== "pending") return run.instances?.at(-1) === instance ? instance : undefined;
  // A broker that was given up for gone may only be frozen, and still deliver the dispatch that it holds.
  const { lastEnded } = presence;
  const mayYetReach = lastEnded?.brokerGone && lastEnded.at >= (run.releasedAt ?? 0);
  return mayYetReach && parseDaemonName(lastEnded.name)?.instance !== instance ? undefined : instance;
}

function shortened(target: TargetRequest): TargetRequest {
  const text = String(target.expr);
  return text.length <= MAX_SHOWN_TARGET
    ? target
    : { type: target.type, expr: `${text.slice(0, MAX_SHOWN_TARGET)}...` };
}
