import type { Authority } from "../../../libs/authority/index.ts";
import type { Seal } from "../../../libs/bus/index.ts";
import type { Term } from "../term.ts";

type Derived = Map<string, { readonly exchangeKey: Uint8Array; readonly seal: Seal }>;

/** By minion. They outlast a term, so that a fleet which reconnects costs no key agreements. */
const derivedFor = new WeakMap<Authority, Derived>();

/** The secret shared with each minion, derived once. */
export class Seals {
  readonly #term: Term;
  readonly #derived: Derived;

  constructor(term: Term) {
    this.#term = term;
    this.#derived = derivedFor.get(term.authority) ?? new Map();
    derivedFor.set(term.authority, this.#derived);
  }

  /** Only an accepted minion has one. */
  of(minion: string): Seal | undefined {
    const record = this.#term.state.keys.get(minion)?.record;
    if (record?.state !== "accepted") return undefined;
    const known = this.#derived.get(minion);
    if (known?.exchangeKey === record.exchangeKey) return known.seal;
    const seal = this.with(minion, record.exchangeKey);
    this.keep(minion, record.exchangeKey, seal);
    return seal;
  }

  /** For whoever claims this id with this key. */
  with(minion: string, exchangeKey: Uint8Array): Seal {
    const known = this.#derived.get(minion);
    return known && Buffer.compare(known.exchangeKey, exchangeKey) === 0
      ? known.seal
      : this.#term.authority.exchangeKey.sealWith(exchangeKey);
  }

  /** Only the seal of the key on record is kept, so strangers can't fill the memory. */
  keep(minion: string, exchangeKey: Uint8Array, seal: Seal): void {
    const recorded = this.#term.state.keys.get(minion)?.record.exchangeKey;
    if (recorded && Buffer.compare(recorded, exchangeKey) === 0)
      this.#derived.set(minion, { exchangeKey: recorded, seal });
  }
}
