import { MAX_MESSAGE_BYTES } from "../../../libs/bus/index.ts";
import {
  grainsOf,
  isJobEntry,
  type JoinRecord,
  type KeyRecord,
  type LogEntry,
  type OperatorRecord,
  type PapersRecord,
  Presence,
  type PresenceChange,
  type ScheduleRecord,
  type StoredMineEntry,
  type TokenRecord,
} from "../../../libs/protocol/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import { FleetIndex } from "../../../libs/targeting/index.ts";
import { JobTable, type TrackedJob } from "./job-table.ts";
import { KeyedJobs } from "./keyed-jobs.ts";
import { KillOrders } from "./kill-orders.ts";
import { Reactions } from "./reactions.ts";

export interface AcceptedMinion {
  readonly id: string;
  grains?: Dict | undefined;
  /** The size of grains that are too large to record. */
  oversizeGrains?: number | undefined;
  /** As it sent them, whatever their `id`. Only for telling whether it has others by now. */
  claimedGrains?: Dict;
  /** Where its grains are in the log, which also serves as their revision. */
  grainsSequence?: number;
  pillarenv?: string | undefined;
  saltenv?: string | undefined;
  refusedDuties?: readonly string[] | undefined;
  mine?: readonly StoredMineEntry[];
  oversizeMine?: readonly string[] | undefined;
  mineSequence?: number;
}

export function whyNoGrains({ oversizeGrains }: AcceptedMinion): string {
  return oversizeGrains === undefined
    ? "it has not reported its grains yet"
    : `its grains take ${oversizeGrains} bytes, and the limit is ${MAX_MESSAGE_BYTES}`;
}

export interface Applied {
  readonly presence: readonly PresenceChange[];
  readonly job?: TrackedJob | undefined;
}

/** All that the master knows. It changes only as the log is read, so a standby knows the same. */
export class FleetState {
  readonly keys = new Map<string, { record: KeyRecord; sequence: number }>();
  readonly operators = new Map<string, OperatorRecord>();
  /** Sessions and tokens by their ids, until the log is rid of them. */
  readonly tokens = new Map<string, { record: TokenRecord; sequence: number }>();
  readonly joinFiles = new Map<string, JoinRecord>();
  readonly papers = new Map<string, PapersRecord>();
  readonly schedule = new Map<string, { record: ScheduleRecord; sequence: number }>();
  readonly accepted = new Map<string, AcceptedMinion>();
  readonly index = new FleetIndex(this.accepted);
  readonly presence = new Presence();
  readonly jobs = new JobTable();
  readonly kills = new KillOrders();
  readonly reactions = new Reactions(this.jobs);
  readonly keyedJobs = new KeyedJobs();
  /** The id that holds each public key, whatever its state. */
  readonly keyHolders = new Map<string, string>();
  unacceptedCount = 0;

  get sortedMinions(): readonly AcceptedMinion[] {
    return this.index.sorted;
  }

  apply(entry: LogEntry): Applied {
    if (isJobEntry(entry)) {
      const job = this.jobs.apply(entry);
      this.kills.apply(entry, job?.state);
      this.keyedJobs.apply(entry);
      return { presence: [], job };
    }
    const { event, name, sequence } = entry;
    const minion = this.accepted.get(name);
    if (event.type === "grains" && minion) this.index.noteChange(name);
    if (event.type === "key") this.#applyKey(name, event, sequence);
    else if (event.type === "operator") this.operators.set(name, event);
    else if (event.type === "token") this.tokens.set(name, { record: event, sequence });
    else if (event.type === "join") this.joinFiles.set(name, event);
    else if (event.type === "papers") this.papers.set(name, event);
    else if (event.type === "schedule") this.schedule.set(name, { record: event, sequence });
    else if (event.type === "grains" && minion)
      Object.assign(minion, {
        grains: grainsOf(name, event),
        claimedGrains: event.grains,
        oversizeGrains: event.oversize,
        grainsSequence: sequence,
        pillarenv: event.pillarenv,
        saltenv: event.saltenv,
        refusedDuties: event.refusedDuties,
      });
    else if (event.type === "mine" && minion)
      Object.assign(minion, { mine: event.entries, oversizeMine: event.oversize, mineSequence: sequence });
    return { presence: this.presence.apply(entry) };
  }

  #applyKey(id: string, record: KeyRecord, sequence: number): void {
    const before = this.keys.get(id)?.record;
    this.keys.set(id, { record, sequence });
    this.unacceptedCount += Number(record.state === "unaccepted") - Number(before?.state === "unaccepted");
    if (before && this.keyHolders.get(before.publicKey) === id) this.keyHolders.delete(before.publicKey);
    if (record.state !== "deleted") this.keyHolders.set(record.publicKey, id);
    const staysAccepted =
      record.state === "accepted" && before?.state === "accepted" && before.publicKey === record.publicKey;
    if (staysAccepted) return;
    // Grains and mine data belong to a key: whoever takes the id next starts with none.
    this.accepted.delete(id);
    if (record.state === "accepted") this.accepted.set(id, { id });
    this.index.noteChange(id);
  }
}
