import { createHash, randomBytes } from "node:crypto";

const SIZE = 624;

/**
 * The Mersenne Twister, seeded and drawn from as Python does it. Trees use `random.seed` to spread
 * cron jobs over a fleet, so each minion must keep the number that Salt gave it.
 */
export class SeededRandom {
  readonly #state = new Uint32Array(SIZE);
  #position = SIZE;

  constructor(seed: string | number | bigint | undefined) {
    const key = keyOf(seed);
    const state = this.#state;
    const spread = (at: number, factor: number) =>
      Math.imul(this.#at(at - 1) ^ (this.#at(at - 1) >>> 30), factor);
    state[0] = 19650218;
    for (let at = 1; at < SIZE; at++) state[at] = spread(at, 1812433253) + at;
    let at = 1;
    const stir = (factor: number, addend: number) => {
      state[at] = (this.#at(at) ^ spread(at, factor)) + addend;
      if (++at < SIZE) return;
      state[0] = this.#at(SIZE - 1);
      at = 1;
    };
    for (let round = 0; round < Math.max(SIZE, key.length); round++) {
      stir(1664525, (key[round % key.length] ?? 0) + (round % key.length));
    }
    for (let round = 1; round < SIZE; round++) stir(1566083941, -at);
    state[0] = 0x80000000;
  }

  /** A whole number from 0 up to, but not including, `limit`. */
  below(limit: number): number {
    const bits = limit.toString(2).length;
    for (;;) {
      const drawn =
        bits <= 32 ? this.#next() >>> (32 - bits) : this.#next() + (this.#next() >>> (64 - bits)) * 2 ** 32;
      if (drawn < limit) return drawn;
    }
  }

  /** Python's `sample`, which draws from a shrinking pool, or from a long list until it hits a new place. */
  sample<T>(items: readonly T[], size: number): T[] {
    const poolLimit = 21 + (size > 5 ? 4 ** Math.ceil(Math.log(size * 3) / Math.log(4)) : 0);
    if (items.length > poolLimit) {
      const places = new Set<number>();
      while (places.size < size) places.add(this.below(items.length));
      return Array.from(places, (place) => items[place] as T);
    }
    const pool = [...items];
    return Array.from({ length: size }, (_, taken) => {
      const place = this.below(items.length - taken);
      const drawn = pool[place] as T;
      pool[place] = pool[items.length - taken - 1] as T;
      return drawn;
    });
  }

  #at(index: number): number {
    return this.#state[index % SIZE] ?? 0;
  }

  #next(): number {
    if (this.#position === SIZE) {
      for (let at = 0; at < SIZE; at++) {
        const joined = (this.#at(at) & 0x80000000) | (this.#at(at + 1) & 0x7fffffff);
        this.#state[at] = this.#at(at + 397) ^ (joined >>> 1) ^ (joined & 1 ? 0x9908b0df : 0);
      }
      this.#position = 0;
    }
    let word = this.#at(this.#position++);
    word ^= word >>> 11;
    word ^= (word << 7) & 0x9d2c5680;
    word ^= (word << 15) & 0xefc60000;
    return (word ^ (word >>> 18)) >>> 0;
  }
}

/** The seed as a number, in 32-bit words, lowest first. */
function keyOf(seed: string | number | bigint | undefined): number[] {
  const text = seed === undefined ? randomBytes(32) : Buffer.from(String(seed));
  const hashed = text.toString("hex") + createHash("sha512").update(text).digest("hex");
  let rest =
    typeof seed === "number" || typeof seed === "bigint"
      ? BigInt(String(seed).replace("-", ""))
      : BigInt(`0x${hashed}`);
  const words: number[] = [];
  do {
    words.push(Number(rest & 0xffffffffn));
    rest >>= 32n;
  } while (rest > 0n);
  return words;
}
