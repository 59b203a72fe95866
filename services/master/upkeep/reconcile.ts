import { coalesced } from "../../../libs/async/index.ts";
import { isNoResponder, LogError } from "../../../libs/bus/index.ts";
import {
  type Connection,
  parseDaemonName,
  serverOf,
  subjects,
  UNLISTED,
} from "../../../libs/protocol/index.ts";
import { discoverBrokers } from "../brokers.ts";
import type { Stranger } from "../keys/strangers.ts";
import { repeat, reportFailure, type Term } from "../term.ts";
import { BrokerConnections, type Identified } from "./broker-connections.ts";

const CHECK_EVERY_MS = 5000;
const FULL_LISTING_EVERY_MS = 300_000;
const SILENCES_UNTIL_GONE = 3;
/** With more connections, a broker is not listed for notices that are merely late. */
const PUT_OFF_FROM_CONNECTIONS = 1000;
const MAX_ROUNDS_PUT_OFF = 12;
const NOTICE_WITHIN_MS = 1000;
const NOTICE_WITHIN_MS_PER_MINION = 0.2;

/** A broker's own word on its connections. */
interface Listing {
  readonly ids: ReadonlySet<string>;
  /** Those with a daemon's name that presence lacked. */
  readonly newcomers: readonly Identified[];
  /** How many of the others presence had. */
  readonly heldCount: number;
}

/**
 * A stopping broker records no disconnects, and nothing acknowledges its advisories. So presence is compared
 * with the brokers' own lists, and each difference is written to the log.
 */
export class Reconciler {
  readonly #term: Term;
  readonly #turnAway: (strangers: Stranger[]) => Promise<void>;
  /** For each broker that doesn't answer, how often, and the connections that it had when it last didn't. */
  readonly #silences = new Map<string, { count: number; ids: Set<string> }>();
  /** For each broker, how many connections it had beyond those in presence, such as enrolling hosts. */
  readonly #surplus = new Map<string, number>();
  /** For each broker, its number of connections in the last round, and for how many rounds a listing was put off. */
  readonly #counts = new Map<string, { total: number; putOff: number }>();
  #listedAt = Number.NEGATIVE_INFINITY;

  readonly run = coalesced(() => this.#reconcile());

  constructor(term: Term, turnAway: (strangers: Stranger[]) => Promise<void>) {
    this.#term = term;
    this.#turnAway = turnAway;
    repeat(term, CHECK_EVERY_MS, "Checking presence", this.run);
  }

  /** A minion has spoken. If presence still doesn't know it in a moment, its advisory was lost. */
  expect(minion: string, instance: string): void {
    const term = this.#term;
    const isKnown = (): boolean =>
      term.state.presence
        .of(minion)
        .connections.some(({ name }) => parseDaemonName(name)?.instance === instance);
    if (isKnown()) return;
    const waitMs = Math.max(NOTICE_WITHIN_MS, NOTICE_WITHIN_MS_PER_MINION * term.state.accepted.size);
    const check = async (): Promise<void> => {
      if (!isKnown()) await term.followed.catchUpOnFacts();
      if (isKnown() || term.now() - this.#listedAt < waitMs) return;
      this.#surplus.clear();
      await this.run();
    };
    term.clock
      .after(waitMs, () => check().catch((error: unknown) => reportFailure(term, "Checking presence", error)))
      .unref();
  }

  async #reconcile(): Promise<void> {
    const term = this.#term;
    const servers = new Map<string, Connection[]>(
      (await discoverBrokers(term, 250)).map(({ id }) => [id, []]),
    );
    await term.followed.catchUpOnFacts();
    for (const connection of this.#connections()) {
      const server = serverOf(connection);
      const known = servers.get(server) ?? [];
      known.push(connection);
      servers.set(server, known);
    }
    if (term.now() - this.#listedAt > FULL_LISTING_EVERY_MS) this.#surplus.clear();
    await Promise.all(Array.from(servers, ([server, known]) => this.#reconcileServer(server, known)));
  }

  async #reconcileServer(server: string, known: Connection[]): Promise<void> {
    let listing: Listing;
    try {
      const broker = new BrokerConnections(this.#term, server);
      const total = await broker.count();
      this.#silences.delete(server);
      if (!this.#needsListing(server, total, known.length)) return;
      listing = await this.#list(broker, known);
    } catch (error) {
      if (this.#term.system.isClosed() || error instanceof LogError) throw error;
      if (!isNoResponder(error) && this.#countSilence(server, known) < SILENCES_UNTIL_GONE) return;
      this.#silences.delete(server);
      this.#surplus.delete(server);
      this.#counts.delete(server);
      return this.#record([], known, "its broker went away", true);
    }
    this.#listedAt = this.#term.now();
    const { ids, newcomers, heldCount } = listing;
    const { presence } = this.#term.state;
    const isHeld = ({ id, publicKey }: Connection): boolean =>
      presence.of(presence.minionOf(publicKey) ?? "").connections.some((held) => held.id === id);
    const isAccepted = ({ publicKey }: Connection): boolean => presence.minionOf(publicKey) !== undefined;
    const accepted = newcomers.map(({ connection }) => connection).filter(isAccepted);
    const opened = accepted.filter((connection) => !isHeld(connection));
    const closed = known.filter((connection) => !ids.has(connection.id) && isHeld(connection));
    // If the log refuses the correction, the next round must list again, though the numbers may match.
    this.#surplus.delete(server);
    await this.#record(opened, closed, UNLISTED, false);
    if (accepted.length === newcomers.length) {
      this.#surplus.set(server, ids.size - heldCount - accepted.length);
      return;
    }
    // Whoever has the join file can take a daemon's name. A minion may not have subscribed yet, so the next round looks again.
    await this.#term.followed.catchUp();
    const strangers = newcomers.flatMap(({ connection, minion }) =>
      minion === undefined || isAccepted(connection) ? [] : { ...connection, minion },
    );
    if (strangers.length > 0) await this.#turnAway(strangers);
  }

  async #list(broker: BrokerConnections, known: readonly Connection[]): Promise<Listing> {
    const { followed } = this.#term;
    const listed = await broker.list(known);
    // Advisories for what the listing showed may be in the log by now.
    await followed.catchUpOnFacts();
    const held = new Set(Array.from(this.#connections(), ({ id }) => id).filter((id) => listed.has(id)));
    const unheld = Array.from(listed).flatMap(([id, each]) =>
      held.has(id) || !parseDaemonName(each.name) ? [] : each,
    );
    const newcomers = await broker.identify(unheld);
    if (newcomers.length > 0) await followed.catchUpOnFacts();
    return { ids: new Set(listed.keys()), newcomers, heldCount: held.size };
  }

  *#connections(): Generator<Connection> {
    for (const { connections } of this.#term.state.presence.minions.values()) yield* connections;
  }

  /** A broker that still reports new connections is only busy, so the count starts over. */
  #countSilence(server: string, known: readonly Connection[]): number {
    const last = this.#silences.get(server);
    const count = last && known.every(({ id }) => last.ids.has(id)) ? last.count + 1 : 1;
    this.#silences.set(server, { count, ids: new Set(known.map(({ id }) => id)) });
    return count;
  }

  /** While many come or go, a difference that is smaller than the change is most likely notices on their way. */
  #needsListing(server: string, total: number, known: number): boolean {
    const [surplus, last] = [this.#surplus.get(server), this.#counts.get(server)];
    const difference = surplus === undefined ? Number.POSITIVE_INFINITY : Math.abs(total - known - surplus);
    const isPutOff =
      last !== undefined &&
      total > PUT_OFF_FROM_CONNECTIONS &&
      difference > 0 &&
      difference < Math.abs(total - last.total) &&
      last.putOff < MAX_ROUNDS_PUT_OFF;
    this.#counts.set(server, { total, putOff: isPutOff ? last.putOff + 1 : 0 });
    return difference > 0 && !isPutOff;
  }

  async #record(
    opened: Connection[],
    closed: Connection[],
    reason: string,
    brokerGone: boolean,
  ): Promise<void> {
    if (opened.length + closed.length === 0) return;
    this.#term.log.info(`Presence corrected: ${opened.length} connected, ${closed.length} gone (${reason}).`);
    await this.#term.writer.write(subjects.observed, {
      type: "observed",
      opened,
      closed,
      reason,
      brokerGone,
    });
  }
}
