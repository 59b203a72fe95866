import * as v from "valibot";
import { coalesced } from "../../../libs/async/index.ts";
import type { RevocationList } from "../../../libs/authority/index.ts";
import { requestJson } from "../../../libs/bus/index.ts";
import { type Clock, pause } from "../../../libs/platform/index.ts";
import type { Revocations } from "../../../libs/protocol/index.ts";
import { discoverBrokers } from "../brokers.ts";
import { repeat, type Term } from "../term.ts";
import { type Stranger, Strangers } from "./strangers.ts";

/** An account's JWT must fit in one message, which holds about 10,000 revocations. */
const REVOCATIONS_PER_STEP = 4000;

export function withRevocation(revocations: Revocations, publicKey: string, clock: Clock): Revocations {
  return [
    ...revocations.filter((each) => each.publicKey !== publicKey),
    { publicKey, atSeconds: Math.floor(clock.wall() / 1000) },
  ];
}

/** The broker refuses a credential minted in the second of its key's revocation. */
export async function outwait(revocations: Revocations, publicKey: string, clock: Clock): Promise<void> {
  const revoked = revocations
    .filter((each) => each.publicKey === publicKey)
    .sort(byTime)
    .at(-1);
  const waitMs = revoked ? (revoked.atSeconds + 1) * 1000 - clock.wall() : 0;
  if (waitMs > 0) await pause(clock, Math.min(waitMs + 5, 2000));
}

function asList(revocations: Revocations): RevocationList {
  return Object.fromEntries(revocations.map(({ publicKey, atSeconds }) => [publicKey, atSeconds]));
}

const byTime = (a: Revocations[number], b: Revocations[number]): number => a.atSeconds - b.atSeconds;

/** The oldest revocations give way to one that voids every credential of their time; accepted minions enrol again. */
function bounded(revocations: Revocations): RevocationList {
  const dropped =
    Math.max(0, Math.floor(revocations.length / REVOCATIONS_PER_STEP) - 1) * REVOCATIONS_PER_STEP;
  const cutOff = revocations[dropped - 1];
  return { ...asList(revocations.slice(dropped)), ...(cutOff && { "*": cutOff.atSeconds }) };
}

/** Keeps the brokers' copies of the accounts in line with the signing keys, and with the revocations in the log. */
export class Accounts {
  readonly strangers: Strangers;
  readonly #term: Term;
  #pushedTo = "";
  #isStale = true;

  /** Resolves once the broker has them, by when it has closed each revoked connection. */
  readonly push = coalesced(async () => {
    const { authority, state, system } = this.#term;
    this.#isStale = true;
    const revocationsIn = (records: { revocations: Revocations }[]): Revocations =>
      records.flatMap((each) => each.revocations).sort(byTime);
    const revoked: { revocations: Revocations }[] = [];
    for (const { record } of state.keys.values()) if (record.revocations.length > 0) revoked.push(record);
    const edge = bounded(revocationsIn([...revoked, this.strangers]));
    const core = asList(revocationsIn(Array.from(state.operators.values())));
    // A broker's own configuration lacks the next signing keys, and an older one what tells join files apart.
    const preloaded = authority.isRotating || state.joinFiles.size > 0 ? undefined : "{}";
    for (const [name, list, sign] of [
      ["edge", edge, () => authority.edgeJwt(edge)],
      ["core", core, () => authority.coreJwt(core)],
    ] as const) {
      // Each update makes the broker walk all the account's connections.
      const content = JSON.stringify(list);
      if (content === (this.#pushed.get(name) ?? preloaded)) continue;
      await requestJson(system, "$SYS.REQ.CLAIMS.UPDATE", await sign(), v.object({}), { timeout: 10_000 });
      this.#pushed.set(name, content);
    }
    this.#isStale = false;
  });
  readonly #pushed = new Map<string, string>();

  constructor(term: Term) {
    this.#term = term;
    this.strangers = new Strangers(term);
    // A broker that was away has missed updates.
    repeat(term, 5000, "Updating the brokers' accounts", async () => {
      const brokers = (await discoverBrokers(term, 250))
        .map(({ id }) => id)
        .sort()
        .join();
      if (brokers !== this.#pushedTo) this.#pushed.clear();
      else if (!this.#isStale) return;
      await this.push();
      this.#pushedTo = brokers;
    });
  }

  turnAway(strangers: readonly Stranger[]): Promise<void> {
    this.strangers.note(strangers);
    return this.push();
  }
}
