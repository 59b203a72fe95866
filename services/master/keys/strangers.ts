import type { Connection, Revocations } from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

/** One that hasn't asked again by now has gone away. */
const EXPECTED_FOR_MS = 600_000;

export interface Stranger extends Connection {
  /** The id that its credential was made for. */
  readonly minion: string;
}

/**
 * Minions whose credential the broker takes although the log has no accepted key for it, as after the broker's store
 * was deleted or restored. Revoking the credential makes a minion of any version enrol again.
 */
export class Strangers {
  readonly #term: Pick<Term, "clock" | "log" | "state">;
  readonly #met = new Map<string, Stranger & { readonly at: number }>();

  constructor(term: Pick<Term, "clock" | "log" | "state">) {
    this.#term = term;
  }

  note(strangers: readonly Stranger[]): void {
    const { clock, log } = this.#term;
    for (const stranger of strangers) {
      log.warn(
        `${stranger.minion} at ${stranger.address} is connected with a key that is not accepted. ` +
          "Its credential is revoked, so that it asks again.",
      );
      this.#met.set(stranger.publicKey, { ...stranger, at: clock.wall() });
    }
  }

  /** They last for the term. Should such a credential be used after that, it is revoked again. */
  get revocations(): Revocations {
    return Array.from(this.#met.values(), revocationOf);
  }

  has(publicKey: string): boolean {
    return this.#met.has(publicKey);
  }

  revocationsOf(publicKey: string): Revocations {
    const met = this.#met.get(publicKey);
    return met ? [revocationOf(met)] : [];
  }

  /** Those that are yet to ask again, or whose key waits for an admin. */
  get waiting(): Stranger[] {
    const { state, clock } = this.#term;
    return Array.from(this.#met.values()).filter(({ minion, publicKey, at }) => {
      const record = state.keys.get(minion)?.record;
      return record?.publicKey === publicKey
        ? record.state === "unaccepted"
        : clock.wall() - at < EXPECTED_FOR_MS;
    });
  }
}

function revocationOf({ publicKey, at }: { publicKey: string; at: number }): Revocations[number] {
  return { publicKey, atSeconds: Math.floor(at / 1000) };
}
