import { sql } from "kysely";
import {
  type Checkpoint,
  decode,
  encode,
  grainsOf,
  isConnected,
  type LogEntry,
  type LogEvent,
  minionPresenceSchema,
  Presence,
  type PresenceChange,
  validate,
} from "../../../libs/protocol/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import { insertion, rowSource, type Statement, timestamp, writeAll } from "../database/bulk.ts";
import { cleanText, jsonCopy } from "../database/clean.ts";
import { type Db, rowsOf } from "../database/database.ts";

const PRESENCE_TYPES = new Set<LogEvent["type"]>(["connected", "disconnected", "observed"]);
const FLEET_TYPES = new Set<LogEvent["type"]>([...PRESENCE_TYPES, "leaving", "key", "grains", "checkpoint"]);

export const isPresenceEntry = ({ event }: LogEntry): boolean => PRESENCE_TYPES.has(event.type);
export const isFleetEntry = ({ event }: LogEntry): boolean => FLEET_TYPES.has(event.type);

const MINION_COLUMNS = {
  minion: "text",
  public_key: "text",
  connected: "boolean",
  since: "time",
  reason: "text",
  address: "text",
  presence: "bytea",
} as const;
const ENDING_COLUMNS = { minion: "text", disconnected_at: "time", reason: "text" } as const;
const STRETCH_COLUMNS = { ...ENDING_COLUMNS, connected_at: "time", address: "text" } as const;

/** A row of `presence`, or with no `connected_at`, the end of the stored row that is still open. */
interface Stretch {
  minion: string;
  connected_at?: number | undefined;
  address?: string | undefined;
  disconnected_at?: number | undefined;
  reason?: string | undefined;
}

/** Projects keys, grains and presence. */
export async function projectFleet(db: Db, batch: readonly LogEntry[]): Promise<void> {
  const entries = batch.filter(isFleetEntry);
  if (entries.length === 0) return;
  const fleet = new FleetBatch();
  await fleet.load(db, entries);
  for (const entry of entries) fleet.apply(entry);
  await writeAll(db, fleet.statements());
  const first = entries.find(isPresenceEntry);
  if (!first) return;
  // While the log still has this event, a rebuild knows that none of presence has been trimmed.
  await sql`update brine_private.cursor
    set first_presence_sequence = ${first.sequence}, first_presence_at = ${timestamp(first.time)}
    where first_presence_sequence is null`.execute(db);
}

class FleetBatch {
  readonly #presence = new Presence();
  readonly #acceptedKeys = new Map<string, string>();
  readonly #changed = new Set<string>();
  /** `undefined` forgets them. */
  readonly #grains = new Map<string, Dict | undefined>();
  readonly #stretches: Stretch[] = [];
  readonly #openStretches = new Map<string, Stretch>();

  async load(db: Db, entries: readonly LogEntry[]): Promise<void> {
    const names = entries.flatMap(({ name, event }) =>
      event.type === "checkpoint" ? event.presence.map(([minion]) => minion) : name || [],
    );
    const rows = await rowsOf(
      db,
      sql<{ minion: string; public_key: string | null; presence: Uint8Array }>`
        select minion, public_key, presence from brine_private.minions
        where minion = any (${names.map(cleanText)}::text[])
          or public_key = any (${entries.flatMap(keysIn).map(cleanText)}::text[])`,
    );
    for (const { minion, public_key, presence } of rows) {
      this.#presence.minions.set(minion, validate(minionPresenceSchema, decode(presence)));
      if (public_key === null) continue;
      this.#presence.accept(minion, public_key);
      this.#acceptedKeys.set(minion, public_key);
    }
  }

  apply(entry: LogEntry): void {
    const { event, name } = entry;
    for (const change of this.#presence.apply(entry)) this.#record(change);
    if (event.type === "checkpoint") this.#fillIn(event, entry);
    if (event.type === "grains" && this.#acceptedKeys.has(name))
      this.#grains.set(name, grainsOf(name, event));
    if (event.type !== "key") return;
    const key = event.state === "accepted" ? event.publicKey : undefined;
    if (key === this.#acceptedKeys.get(name)) return;
    // Grains belong to a key: whoever takes the id next starts with none.
    if (this.#acceptedKeys.delete(name)) this.#grains.set(name, undefined);
    if (key !== undefined) this.#acceptedKeys.set(name, key);
    this.#changed.add(name);
  }

  /**
   * A database that started on a trimmed log has missed the connects before it. The master's checkpoint
   * supplies them; where nothing was missed, the fold takes each for a repeat.
   */
  #fillIn({ presence }: Checkpoint, entry: LogEntry): void {
    for (const [minion, theirs] of presence) {
      if (!this.#acceptedKeys.has(minion) || theirs.since === undefined) continue;
      const ours = this.#presence.of(minion);
      if (ours.since === undefined && !isConnected(theirs)) {
        this.#presence.minions.set(minion, { ...theirs, ended: ours.ended });
        this.#changed.add(minion);
      }
      const time = Math.max(theirs.since, ours.since ?? 0);
      for (const connection of theirs.connections)
        this.apply({ ...entry, time, event: { type: "connected", connection } });
    }
  }

  #record({ minion, presence, flipped }: PresenceChange): void {
    this.#changed.add(minion);
    if (!flipped) return;
    let stretch = this.#openStretches.get(minion);
    if (!stretch) {
      stretch = { minion };
      this.#stretches.push(stretch);
    }
    if (isConnected(presence)) {
      stretch.connected_at = presence.since;
      stretch.address = presence.connections[0]?.address;
      this.#openStretches.set(minion, stretch);
    } else {
      stretch.disconnected_at = presence.since;
      stretch.reason = presence.lastEnded?.reason;
      this.#openStretches.delete(minion);
    }
  }

  *statements(): Generator<Statement> {
    const minions = Array.from(this.#changed, (minion) => {
      const presence = this.#presence.of(minion);
      return {
        minion,
        public_key: this.#acceptedKeys.get(minion),
        connected: isConnected(presence),
        since: presence.since,
        reason: isConnected(presence) ? undefined : presence.lastEnded?.reason,
        address: presence.connections[0]?.address,
        presence: encode(presence),
      };
    });
    yield insertion("minions", MINION_COLUMNS, minions, ["minion"]);
    yield* this.#grainsStatements();
    const endings = this.#stretches.filter(({ connected_at }) => connected_at === undefined);
    if (endings.length > 0) {
      yield sql`update brine_private.presence set disconnected_at = ending.disconnected_at, reason = ending.reason
        from (${rowSource(ENDING_COLUMNS, endings)}) as ending
        where presence.minion = ending.minion and presence.disconnected_at is null`;
    }
    const opened = this.#stretches.filter(({ connected_at }) => connected_at !== undefined);
    yield insertion("presence", STRETCH_COLUMNS, opened);
  }

  *#grainsStatements(): Generator<Statement> {
    const changes = [...this.#grains];
    const forgotten = changes.flatMap(([minion, grains]) => (grains ? [] : minion));
    if (forgotten.length > 0)
      yield sql`delete from brine_private.grains where minion = any (${forgotten}::text[])`;
    const rows = changes.flatMap(([minion, grains]) => (grains ? { minion, grains: jsonCopy(grains) } : []));
    yield insertion("grains", { minion: "text", grains: "jsonb" }, rows, ["minion"]);
  }
}

function keysIn({ event }: LogEntry): string[] {
  if (event.type === "observed") return [...event.opened, ...event.closed].map(({ publicKey }) => publicKey);
  return "connection" in event ? [event.connection.publicKey] : [];
}
