import {
  isOpen,
  type JobEvent,
  type JobState,
  type KillOrder,
  type LogEntry,
  minionsTouchedBy,
  type Run,
} from "../../../libs/protocol/index.ts";

/** Whether the job may be running there, now or later. */
export function mayBeAlive({ outcome }: Pick<Run, "outcome">): boolean {
  return isOpen(outcome) || outcome === "lost";
}

/** The kills that have yet to be carried out. They outlast their jobs, since a `lost` minion may return at any time. */
export class KillOrders {
  /** By minion, then jid: who gave the order. */
  readonly byMinion = new Map<string, Map<string, string>>();

  /** `job` has taken the entry, if the master still holds it. */
  apply(entry: LogEntry<JobEvent>, job: JobState | undefined): void {
    const { event, name } = entry;
    const ordered = event.type === "cancelled" ? event.kill : undefined;
    if (event.type === "cancelled")
      for (const minion of ordered ?? []) this.add({ jid: event.jid, minion, user: event.user });
    if (this.byMinion.size === 0) return;
    if (event.type === "returned") this.drop(name, event.jid);
    for (const minion of ordered ?? minionsTouchedBy(entry)) {
      const run = job?.runs.get(minion);
      if (run && !mayBeAlive(run)) this.drop(minion, event.jid);
    }
  }

  add({ jid, minion, user }: KillOrder): void {
    const orders = this.byMinion.get(minion) ?? new Map<string, string>();
    if (!orders.has(jid)) this.byMinion.set(minion, orders.set(jid, user));
  }

  drop(minion: string, jid: string): void {
    const orders = this.byMinion.get(minion);
    if (orders?.delete(jid) && orders.size === 0) this.byMinion.delete(minion);
  }

  list(): KillOrder[] {
    return Array.from(this.byMinion).flatMap(([minion, orders]) =>
      Array.from(orders, ([jid, user]) => ({ jid, minion, user })),
    );
  }
}
