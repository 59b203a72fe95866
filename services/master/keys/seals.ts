import type { Seal } from "../../../libs/bus/index.ts";
import type { KeyRecord } from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

/** The secret shared with each accepted minion, derived once. */
export class Seals {
  readonly #term: Term;
  readonly #derived = new WeakMap<KeyRecord, Seal>();

  constructor(term: Term) {
    this.#term = term;
  }

  of(minion: string): Seal | undefined {
    const record = this.#term.state.keys.get(minion)?.record;
    if (record?.state !== "accepted") return undefined;
    const seal = this.#derived.get(record) ?? this.#term.authority.exchangeKey.sealWith(record.exchangeKey);
    this.#derived.set(record, seal);
    return seal;
  }
}
