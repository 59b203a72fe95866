import { isConnected, isUnsent, type LogEntry } from "../../../libs/protocol/index.ts";
import type { Applied } from "../state/fleet-state.ts";
import { repeat, type Term } from "../term.ts";
import type { Dispatcher } from "./dispatcher.ts";

/** Longer than a job has to obey SIGTERM, which a repeat would cut short on an older minion. */
const FIRST_PAUSE_MS = 3000;
const LONGEST_PAUSE_MS = 60_000;
/** About an hour. A minion that stays connected for so long, and shows no sign of the job, doesn't have it. */
const MAX_UNANSWERED = 64;

/** How one order has fared since its minion last connected. */
interface Delivery {
  readonly sent: number;
  readonly dueAt: number;
  /** The minion's connection on which the job was last heard of. */
  readonly session: number | undefined;
}

/** Sends each kill whenever its minion is connected, again and again, until the log shows that the run has ended. */
export class KillCourier {
  readonly #term: Term;
  readonly #dispatcher: Dispatcher;
  /** By minion, then jid. */
  readonly #deliveries = new Map<string, Map<string, Delivery>>();

  constructor(term: Term, dispatcher: Dispatcher) {
    this.#term = term;
    this.#dispatcher = dispatcher;
    repeat(term, 1000, "Sending kills", async () => {
      const { byMinion } = term.state.kills;
      for (const minion of this.#deliveries.keys())
        if (!byMinion.has(minion)) this.#deliveries.delete(minion);
      for (const minion of byMinion.keys()) this.#deliver(minion);
    });
  }

  observe({ event, name }: LogEntry, { presence }: Applied): void {
    for (const { minion } of presence) this.#deliveries.delete(minion);
    if (event.type === "cancelled") for (const minion of event.kill ?? []) this.#deliver(minion);
    if (event.type !== "started") return;
    // The kill overtook the dispatch, or went to a connection that has ended.
    const deliveries = this.#deliveries.get(name);
    if (deliveries?.get(event.jid)?.session !== event.session) deliveries?.delete(event.jid);
    this.#deliver(name);
  }

  #deliver(minion: string): void {
    const { state, clock } = this.#term;
    const orders = state.kills.byMinion.get(minion);
    if (!orders) return;
    if (!state.accepted.has(minion)) for (const jid of orders.keys()) state.kills.drop(minion, jid);
    if (!isConnected(state.presence.of(minion))) return;
    const earlier = this.#deliveries.get(minion);
    const deliveries = new Map<string, Delivery>();
    this.#deliveries.set(minion, deliveries);
    for (const [jid, user] of orders) {
      const run = state.jobs.get(jid)?.state.runs.get(minion);
      const last = earlier?.get(jid);
      const sent = last?.sent ?? 0;
      if (run && isUnsent(run)) continue;
      if (last && clock.monotonic() < last.dueAt) deliveries.set(jid, last);
      else if (sent >= MAX_UNANSWERED && (run?.outcome ?? "lost") === "lost") state.kills.drop(minion, jid);
      else {
        this.#dispatcher.kill(jid, minion, user);
        const dueAt = clock.monotonic() + Math.min(FIRST_PAUSE_MS * 2 ** sent, LONGEST_PAUSE_MS);
        deliveries.set(jid, { sent: sent + 1, dueAt, session: run?.session });
      }
    }
  }
}
