import * as v from "valibot";
import { inLanes } from "../../../libs/async/index.ts";
import {
  type Connection,
  cidOf,
  connectionId,
  families,
  nameIn,
  validate,
} from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

/** A broker walks all its connections for each page, and a busy one takes seconds over any answer. */
export const PAGE = 5000;
/** Connections that close between two pages shift the rest back. */
const PAGE_OVERLAP = 250;
const ASKED_AT_ONCE = 500;
const ANSWER_WITHIN_MS = 4000;
const ANSWER_WITHIN_MS_PER_MINION = 0.5;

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

type Page = v.InferOutput<typeof listingSchema>["data"];

export interface Listed {
  readonly cid: number;
  readonly name: string;
}

export interface Identified {
  readonly connection: Connection;
  /** Whose commands it listens to. Only that minion's credential may. */
  readonly minion: string | undefined;
}

/** Asks one broker about its connections at the edge. */
export class BrokerConnections {
  readonly #term: Pick<Term, "system" | "authority" | "state">;
  readonly #server: string;

  constructor(term: Pick<Term, "system" | "authority" | "state">, server: string) {
    this.#term = term;
    this.#server = server;
  }

  async count(): Promise<number> {
    return (await this.#page(0, 1)).total;
  }

  /**
   * By their ids. A broker that is reloading its config leaves open connections off an account's list, so it is asked
   * about each of the `expected` that the list lacks.
   */
  async list(expected: readonly Connection[]): Promise<Map<string, Listed>> {
    const listed = await this.#readPages();
    const missing = expected.filter(({ id }) => !listed.has(id));
    await inLanes(Math.min(ASKED_AT_ONCE, missing.length), missing.values(), async (connection) => {
      const open = await this.#lookUp({ cid: cidOf(connection) });
      if (open) listed.set(connection.id, open);
    });
    return listed;
  }

  /** They leave out whose each connection is, for which a broker would verify each credential's signature again. */
  async #readPages(): Promise<Map<string, Listed>> {
    const listed = new Map<string, Listed>();
    for (let offset = 0, lastCid = 0; ; ) {
      const { connections } = await this.#page(offset, PAGE);
      if (offset > 0 && (connections[0]?.cid ?? Number.POSITIVE_INFINITY) > lastCid) {
        // More closed than the overlap covers, so some may have been passed over.
        offset = Math.max(0, offset - PAGE);
        continue;
      }
      for (const { cid, name } of connections) {
        listed.set(connectionId(this.#server, cid), { cid, name });
        lastCid = Math.max(lastCid, cid);
      }
      if (connections.length < PAGE) return listed;
      offset += PAGE - PAGE_OVERLAP;
    }
  }

  /** Gives those that are still open, oldest first. */
  async identify(wanted: readonly Listed[]): Promise<Identified[]> {
    const found: (Identified | undefined)[] = [];
    await inLanes(Math.min(ASKED_AT_ONCE, wanted.length), wanted.entries(), async ([at, { cid }]) => {
      const open = await this.#lookUp({ cid, auth: true, subscriptions: true });
      if (!open) return;
      const { name, ip: address, authorized_user: publicKey, subscriptions_list } = open;
      const commands = subscriptions_list.find((subject) => subject.startsWith(`${families.command}.`));
      const connection = { id: connectionId(this.#server, cid), name, address, publicKey };
      found[at] = { connection, minion: commands && nameIn(commands) };
    });
    return found.filter((each) => each !== undefined);
  }

  async #lookUp(query: {
    cid: number;
    auth?: true;
    subscriptions?: true;
  }): Promise<Page["connections"][number] | undefined> {
    return (await this.#ask(query)).connections.find(({ cid }) => cid === query.cid);
  }

  #page(offset: number, limit: number): Promise<Page> {
    return this.#ask({ acc: this.#term.authority.edge.publicKey, offset, limit });
  }

  async #ask(query: object): Promise<Page> {
    const { system, state } = this.#term;
    const reply = await system.request(`$SYS.REQ.SERVER.${this.#server}.CONNZ`, JSON.stringify(query), {
      timeout: Math.max(ANSWER_WITHIN_MS, ANSWER_WITHIN_MS_PER_MINION * state.accepted.size),
    });
    return validate(listingSchema, reply.json()).data;
  }
}
