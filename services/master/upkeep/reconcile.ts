import * as v from "valibot";
import { coalesced } from "../../../libs/async/index.ts";
import { isNoResponder } from "../../../libs/bus/index.ts";
import {
  type Connection,
  connectionId,
  families,
  nameIn,
  parseDaemonName,
  serverOf,
  subjects,
  validate,
} from "../../../libs/protocol/index.ts";
import { discoverBrokers } from "../brokers.ts";
import type { Stranger } from "../keys/strangers.ts";
import { repeat, reportFailure, type Term } from "../term.ts";

const CHECK_EVERY_MS = 5000;
const FULL_LISTING_EVERY_MS = 300_000;
const PAGE = 1000;
/** Connections that close between two pages shift the rest back. */
const PAGE_OVERLAP = 100;
const SILENCES_UNTIL_GONE = 3;
const ANSWER_WITHIN_MS = 4000;
const ANSWER_WITHIN_MS_PER_MINION = 0.5;
/** A broker walks all its connections for each page, so a large fleet is not listed for notices that are merely late. */
const MAX_ROUNDS_PUT_OFF = 12;
const NOTICE_WITHIN_MS = 1000;
const NOTICE_WITHIN_MS_PER_MINION = 0.2;

const listingSchema = v.object({
  data: v.object({
    total: v.number(),
    connections: v.nullish(
      v.array(
        v.object({
          cid: v.number(),
          name: v.optional(v.string(), ""),
          ip: v.optional(v.string(), ""),
          authorized_user: v.optional(v.string(), ""),
          subscriptions_list: v.optional(v.array(v.string()), []),
        }),
      ),
      [],
    ),
  }),
});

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
    for (const { connections } of term.state.presence.minions.values()) {
      for (const connection of connections) {
        const known = servers.get(serverOf(connection)) ?? [];
        known.push(connection);
        servers.set(serverOf(connection), known);
      }
    }
    if (term.now() - this.#listedAt > FULL_LISTING_EVERY_MS) this.#surplus.clear();
    await Promise.all(Array.from(servers, ([server, known]) => this.#reconcileServer(server, known)));
  }

  async #reconcileServer(server: string, known: Connection[]): Promise<void> {
    let listed: Map<string, Connection>;
    try {
      const { total } = await this.#page(server, { limit: 1 });
      this.#silences.delete(server);
      if (!this.#needsListing(server, total, known.length)) return;
      listed = await this.#list(server);
    } catch (error) {
      if (this.#term.system.isClosed()) throw error;
      if (!isNoResponder(error) && this.#countSilence(server, known) < SILENCES_UNTIL_GONE) return;
      this.#silences.delete(server);
      this.#surplus.delete(server);
      this.#counts.delete(server);
      return this.#record([], known, "its broker went away", true);
    }
    this.#listedAt = this.#term.now();
    // Advisories for what the listing showed may be in the log by now.
    await this.#term.followed.catchUpOnFacts();
    const { presence } = this.#term.state;
    const heldBy = ({ publicKey }: Connection) => presence.of(presence.minionOf(publicKey) ?? "").connections;
    const isHeld = (connection: Connection): boolean =>
      heldBy(connection).some(({ id }) => id === connection.id);
    const daemons = Array.from(listed.values()).filter(
      ({ name, publicKey }) => parseDaemonName(name) && presence.minionOf(publicKey),
    );
    const opened = daemons.filter((connection) => !isHeld(connection));
    const closed = known.filter((connection) => !listed.has(connection.id) && isHeld(connection));
    // If the log refuses the correction, the next round must list again, though the numbers may match.
    this.#surplus.delete(server);
    await this.#record(opened, closed, "its broker no longer lists the connection", false);
    this.#surplus.set(server, listed.size - daemons.length);
    const isUnknown = ({ name, publicKey }: Connection) =>
      parseDaemonName(name) && !presence.minionOf(publicKey);
    if (!Array.from(listed.values()).some(isUnknown)) return;
    // One may not have subscribed yet, so the next round looks again.
    this.#surplus.delete(server);
    const strangers = await this.#listMinions(server);
    await this.#term.followed.catchUp();
    if (strangers.some(isUnknown)) await this.#turnAway(strangers.filter(isUnknown));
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
      total > PAGE &&
      difference > 0 &&
      difference < Math.abs(total - last.total) &&
      last.putOff < MAX_ROUNDS_PUT_OFF;
    this.#counts.set(server, { total, putOff: isPutOff ? last.putOff + 1 : 0 });
    return difference > 0 && !isPutOff;
  }

  /** Whoever has the join file can take a daemon's name, but only a minion's credential may subscribe to commands. */
  async #listMinions(server: string): Promise<Stranger[]> {
    const minions: Stranger[] = [];
    await this.#list(server, (connection, subscriptions) => {
      const commands = subscriptions.find((subject) => subject.startsWith(`${families.command}.`));
      if (commands) minions.push({ ...connection, minion: nameIn(commands) });
    });
    return minions;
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

  async #page(server: string, query: object): Promise<v.InferOutput<typeof listingSchema>["data"]> {
    const request = JSON.stringify({ acc: this.#term.authority.edge.publicKey, ...query });
    const reply = await this.#term.system.request(`$SYS.REQ.SERVER.${server}.CONNZ`, request, {
      timeout: Math.max(ANSWER_WITHIN_MS, ANSWER_WITHIN_MS_PER_MINION * this.#term.state.accepted.size),
    });
    return validate(listingSchema, reply.json()).data;
  }

  async #list(
    server: string,
    onEach?: (connection: Connection, subscriptions: string[]) => void,
  ): Promise<Map<string, Connection>> {
    const listed = new Map<string, Connection>();
    for (let offset = 0, lastCid = 0; ; ) {
      const { connections } = await this.#page(server, {
        auth: true,
        subscriptions: onEach !== undefined,
        offset,
        limit: PAGE,
      });
      if (offset > 0 && (connections[0]?.cid ?? Number.POSITIVE_INFINITY) > lastCid) {
        // More closed than the overlap covers, so some may have been passed over.
        offset = Math.max(0, offset - PAGE);
        continue;
      }
      for (const { cid, name, ip, authorized_user, subscriptions_list } of connections) {
        const id = connectionId(server, cid);
        const connection = { id, name, address: ip, publicKey: authorized_user };
        if (!listed.has(id)) onEach?.(connection, subscriptions_list);
        listed.set(id, connection);
        lastCid = Math.max(lastCid, cid);
      }
      if (connections.length < PAGE) return listed;
      offset += PAGE - PAGE_OVERLAP;
    }
  }
}
