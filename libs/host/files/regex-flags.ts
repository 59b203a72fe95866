import { INVALID, parameter, withDefault } from "../../execution/index.ts";
import type { RegexFlags } from "../../python/index.ts";

/** Python's numbers for them. */
export const FLAGS = {
  IGNORECASE: 2,
  LOCALE: 4,
  MULTILINE: 8,
  DOTALL: 16,
  UNICODE: 32,
  VERBOSE: 64,
  ASCII: 256,
};
const FLAG_BITS = new Map(Object.entries({ ...FLAGS, I: 2, L: 4, M: 8, S: 16, U: 32, X: 64, A: 256 }));

/** Takes flags by name, letter or number, and gives their sum. */
export const regexFlags = withDefault(
  parameter<number>(`a number, or a list of ${Object.keys(FLAGS).join(", ")}`, (value) => {
    let bits = 0;
    for (const given of [value].flat()) {
      const bit = typeof given === "string" ? FLAG_BITS.get(given.toUpperCase()) : given;
      if (typeof bit !== "number" || !Number.isInteger(bit) || bit < 0) return INVALID;
      bits |= bit;
    }
    return bits;
  }),
  FLAGS.MULTILINE,
);

export function flagsOf(bits: number): RegexFlags {
  const has = (bit: number) => (bits & bit) !== 0;
  return {
    ignoreCase: has(FLAGS.IGNORECASE),
    multiline: has(FLAGS.MULTILINE),
    dotAll: has(FLAGS.DOTALL),
    verbose: has(FLAGS.VERBOSE),
    ascii: has(FLAGS.ASCII),
  };
}
