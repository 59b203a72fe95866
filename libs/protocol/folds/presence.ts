import type { LogEntry } from "../events/log-entry.ts";
import {
  type Connection,
  type Departure,
  type Leaving,
  type MinionPresence,
  parseDaemonName,
} from "../events/presence-events.ts";
import { evidenceTime } from "../outcome.ts";

export interface PresenceChange {
  readonly minion: string;
  readonly presence: MinionPresence;
  /** It went online or offline, rather than gaining or losing one of several connections. */
  readonly flipped: boolean;
}

const REMEMBERED_ENDINGS = 8;
/** All that is known of a process that ended without a word: it crashed, was killed, or is too old to say. */
const CLOSED = "connection closed";
const DEPARTURES: Record<Departure, string> = {
  stop: `${CLOSED}: the minion was stopped`,
  reboot: `${CLOSED}: its host was rebooting`,
  shutdown: `${CLOSED}: its host was shutting down`,
};
/** Stored events hold these words, and the fold goes by them. */
export const UNLISTED = "its broker no longer lists the connection";
export const NEVER_SEEN: MinionPresence = { connections: [], ended: [] };

/** The presence fold: which accepted minions are connected, since when, and why the others are not. */
export class Presence {
  /** Only minions that have connected at some time. */
  readonly minions = new Map<string, MinionPresence>();
  readonly #minionByKey = new Map<string, string>();
  readonly #keyByMinion = new Map<string, string>();

  of(minion: string): MinionPresence {
    return this.minions.get(minion) ?? NEVER_SEEN;
  }

  minionOf(publicKey: string): string | undefined {
    return this.#minionByKey.get(publicKey);
  }

  /** Notes an accepted key. `apply` does so itself; a store calls this when it restores the fold. */
  accept(minion: string, publicKey: string): void {
    this.#minionByKey.set(publicKey, minion);
    this.#keyByMinion.set(minion, publicKey);
  }

  apply({ event, name, time }: LogEntry): PresenceChange[] {
    switch (event.type) {
      case "connected":
        return this.#open(event.connection, time, false);
      case "disconnected":
        return this.#close(
          event.connection,
          time,
          plainReason(event.reason),
          event.reason === "Server Shutdown",
        );
      case "leaving":
        return this.#noteFarewell(name, event);
      case "observed":
        return [
          ...event.opened.flatMap((connection) => this.#open(connection, time, true)),
          // The oldest connection is the one that got jobs, so it is the one to stay in `lastEnded`.
          ...event.closed
            .toReversed()
            .flatMap((connection) => this.#close(connection, time, event.reason, event.brokerGone)),
        ];
      case "key": {
        const accepted = event.state === "accepted";
        const known = this.#keyByMinion.get(name);
        if (accepted && known === event.publicKey) return [];
        const reason = accepted ? "key replaced" : `key ${event.state}`;
        const changes = this.of(name).connections.flatMap((connection) =>
          this.#close(connection, time, reason, false),
        );
        if (known !== undefined) this.#minionByKey.delete(known);
        this.#keyByMinion.delete(name);
        if (accepted) this.accept(name, event.publicKey);
        return changes;
      }
      default:
        return [];
    }
  }

  #open(connection: Connection, time: number, observed: boolean): PresenceChange[] {
    const minion = this.minionOf(connection.publicKey);
    const daemon = parseDaemonName(connection.name);
    if (minion === undefined || !daemon) return [];
    const before = this.of(minion);
    if (before.connections.some(({ id }) => id === connection.id)) return [];
    // Where the master only inferred the end, the broker's own list overrules it.
    const { lastEnded } = before;
    const revived =
      observed &&
      lastEnded?.name === connection.name &&
      (lastEnded.brokerGone || lastEnded.reason === UNLISTED);
    if (before.ended.includes(connection.id) && !revived) return [];
    // A process holds one connection at a time, so its newer one takes the place of its older.
    const at = before.connections.findIndex(
      ({ name }) => parseDaemonName(name)?.instance === daemon.instance,
    );
    const replaced = before.connections[at];
    if (replaced && (parseDaemonName(replaced.name)?.session ?? 0) > daemon.session) return [];
    const flipped = before.connections.length === 0;
    return this.#change(minion, flipped, {
      ...before,
      connections: replaced ? before.connections.with(at, connection) : [...before.connections, connection],
      since: flipped ? time : before.since,
      ended: replaced ? remember(before.ended, replaced.id) : before.ended,
    });
  }

  /** A word that comes after its connection has ended changes nothing: the reason is on record by then. */
  #noteFarewell(minion: string, { instance, why }: Leaving): PresenceChange[] {
    const before = this.of(minion);
    if (!before.connections.some(({ name }) => parseDaemonName(name)?.instance === instance)) return [];
    return this.#change(minion, false, { ...before, farewell: { instance, why } });
  }

  #close(connection: Connection, time: number, reason: string, brokerGone: boolean): PresenceChange[] {
    const minion = this.minionOf(connection.publicKey);
    const daemon = parseDaemonName(connection.name);
    if (minion === undefined || !daemon) return [];
    const before = this.of(minion);
    const connections = before.connections.filter(({ id }) => id !== connection.id);
    const ended = remember(before.ended, connection.id);
    if (connections.length === before.connections.length) {
      return ended === before.ended ? [] : this.#change(minion, false, { ...before, ended });
    }
    const flipped = connections.length === 0;
    const said = before.farewell?.instance === daemon.instance ? DEPARTURES[before.farewell.why] : undefined;
    return this.#change(minion, flipped, {
      connections,
      since: flipped ? time : before.since,
      lastEnded: { name: connection.name, reason: said ?? reason, at: time, brokerGone },
      ...(before.farewell && !said && !flipped && { farewell: before.farewell }),
      ended,
    });
  }

  #change(minion: string, flipped: boolean, presence: MinionPresence): PresenceChange[] {
    this.minions.set(minion, presence);
    return [{ minion, presence, flipped }];
  }
}

function remember(ended: string[], id: string): string[] {
  return ended.includes(id) ? ended : [...ended, id].slice(-REMEMBERED_ENDINGS);
}

function plainReason(brokerReason: string): string {
  if (brokerReason === "Client Closed" || brokerReason === "Client" || brokerReason === "") return CLOSED;
  if (brokerReason === "Read Error" || brokerReason === "Write Error") return "connection reset";
  if (brokerReason === "Stale Connection") return "stopped answering the broker's pings";
  return brokerReason.toLowerCase();
}

/** The minion was stopped on a host that stays up, so its jobs wait for its next process. */
export function isPlainStop(reason: string): boolean {
  return reason === DEPARTURES.stop;
}

export function isConnected(presence: MinionPresence): boolean {
  return presence.connections.length > 0;
}

/** The one process that gets this minion's jobs: the first to have connected. */
export function activeInstance(presence: MinionPresence): string | undefined {
  const [oldest] = presence.connections;
  return oldest && parseDaemonName(oldest.name)?.instance;
}

export function presenceEvidence(presence: MinionPresence): string {
  if (presence.since === undefined) return "has not connected since its key was accepted";
  const since = evidenceTime(presence.since);
  return isConnected(presence)
    ? `connected since ${since}`
    : `offline since ${since} (${presence.lastEnded?.reason})`;
}
