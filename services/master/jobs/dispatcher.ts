import { commandBinding } from "../../../libs/bus/index.ts";
import {
  type Command,
  type Dispatch,
  encode,
  type JobState,
  parseDaemonName,
  subjectOf,
  type TargetRequest,
} from "../../../libs/protocol/index.ts";
import type { Seals } from "../keys/seals.ts";
import { mayShowSecrets } from "../secrets/fleet-secrets.ts";
import { siteSummaryOf } from "../site-summary.ts";
import { reportFailure, type Term } from "../term.ts";
import type { FloodGuard } from "../upkeep/flood-guard.ts";
import { offerOf } from "./plan/offers.ts";
import type { Circumstances } from "./plan/plan.ts";
import { unaskedBytes } from "./return-budget.ts";

type Work = Pick<Dispatch, "calls" | "secretArguments">;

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
  readonly #unsealed = new WeakMap<JobState, Work | undefined>();

  constructor(term: Term, seals: Seals, floodGuard: FloodGuard) {
    this.#term = term;
    this.#seals = seals;
    this.#floodGuard = floodGuard;
  }

  /** Sends each of `minions` what `offerOf` says, if anything. */
  offer(job: JobState, minions: Iterable<string>, circumstances: Circumstances, sparesAck = false): void {
    const { epoch, now: sentAt } = circumstances;
    const { jid, user, target, jobTimeoutSeconds, stream } = job.published;
    const work = this.#workOf(job);
    if (!work) return;
    const order = {
      jid,
      ...work,
      user,
      target: shortened(target),
      epoch,
      sentAt,
      jobTimeoutSeconds,
      stream,
      sparesAck: sparesAck || undefined,
      returnBytes: unaskedBytes(this.#term, job),
    };
    const payloads = new Map<string, Uint8Array>();
    const showsSecrets = mayShowSecrets(work.calls);
    for (const minion of minions) {
      const offer = offerOf(minion, job, circumstances);
      if (!offer) continue;
      const startBy = job.runs.get(minion)?.startBy ?? 0;
      const saltenv = this.#term.state.accepted.get(minion)?.saltenv;
      const secrets = showsSecrets ? this.#term.secrets.digestFor(minion) : undefined;
      const key = `${startBy} ${offer.type === "inquiry" ? offer.isRecipient : ""} ${saltenv} ${secrets}`;
      let payload = payloads.get(key);
      if (!payload) {
        const { instance, ...kind } = offer;
        const site = siteSummaryOf(this.#term, saltenv);
        payload = encode({ ...kind, ...order, startBy, secrets, site } satisfies Command);
        payloads.set(key, payload);
      }
      this.#floodGuard.credit(minion);
      this.#send(minion, offer.instance, payload);
    }
  }

  /** A job whose arguments can't be unsealed goes to nobody, and its window closes. */
  #workOf(job: JobState): Work | undefined {
    if (!job.published.sealedCalls) return { calls: job.published.calls };
    try {
      if (!this.#unsealed.has(job)) this.#unsealed.set(job, this.#term.secrets.forDispatch(job.published));
    } catch (error) {
      this.#unsealed.set(job, undefined);
      reportFailure(this.#term, "A dispatch", error);
    }
    return this.#unsealed.get(job);
  }

  /** Every process that holds the minion's key gets it, since it harms none that lacks the job. */
  kill(jid: string, minion: string, user: string): void {
    this.tell(minion, { type: "kill", jid, user });
  }

  /** Sends a command to every process that holds the minion's key. */
  tell(minion: string, command: Command): void {
    for (const { name } of this.#term.state.presence.of(minion).connections) {
      const instance = parseDaemonName(name)?.instance;
      if (instance) this.#send(minion, instance, encode(command));
    }
  }

  #send(minion: string, instance: string, payload: Uint8Array): void {
    const sealed = this.#seals.of(minion)?.close(payload, commandBinding(instance));
    const { connection } = this.#term;
    if (sealed && !connection.isClosed()) connection.publish(subjectOf("command", minion), sealed);
  }
}

function shortened(target: TargetRequest): TargetRequest {
  const text = String(target.expr);
  return text.length <= MAX_SHOWN_TARGET
    ? target
    : { type: target.type, expr: `${text.slice(0, MAX_SHOWN_TARGET)}...` };
}
