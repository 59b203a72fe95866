import { randomInt } from "node:crypto";
import {
  definePureFunction,
  flag,
  INVALID,
  InvalidArgumentsError,
  integer,
  oneOf,
  optional,
  type PureModule,
  parameter,
  text,
  withDefault,
} from "../../execution/index.ts";
import { hexDigest, isInt, pythonStr } from "../../python/index.ts";
import { SeededRandom } from "../../python/seeded-random.ts";
import { bytes, hashName } from "../common/bytes.ts";

const MAX_LENGTH = 65_536;

const ALPHABETS = {
  lowercase: "abcdefghijklmnopqrstuvwxyz",
  uppercase: "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
  digits: "0123456789",
  punctuation: "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~",
  whitespace: " \t\n\r\v\f",
};

const seed = optional(
  parameter<string | number>("text or a whole number", (value) => {
    if (isInt(value)) return Number.isSafeInteger(value) ? Number(value) : INVALID;
    return typeof value === "string" ? value : INVALID;
  }),
);

export const pure: PureModule = {
  get_str: definePureFunction({
    doc: "Gives a random text that is fit for a password.",
    params: {
      length: withDefault(integer, 20),
      chars: optional(text),
      lowercase: withDefault(flag, true),
      uppercase: withDefault(flag, true),
      digits: withDefault(flag, true),
      punctuation: withDefault(flag, true),
      whitespace: withDefault(flag, false),
      printable: withDefault(flag, false),
    },
    run(named) {
      const kinds = Object.keys(ALPHABETS) as (keyof typeof ALPHABETS)[];
      const chosen = kinds.flatMap((kind) => (named.printable || named[kind] ? [ALPHABETS[kind]] : []));
      const alphabet = [...new Set((!named.printable && named.chars) || chosen.join(""))];
      if (alphabet.length === 0) throw new InvalidArgumentsError("every kind of character is switched off");
      if (named.length > MAX_LENGTH)
        throw new InvalidArgumentsError(`'length' must be at most ${MAX_LENGTH}`);
      return Array.from({ length: named.length }, () => alphabet[randomInt(alphabet.length)]).join("");
    },
  }),
  seed: definePureFunction({
    doc: "Gives a number below range that is always the same for one hash, the minion's id by default.",
    params: { range: withDefault(integer, 10), hash: seed },
    run({ range, hash }, facts) {
      if (range < 1) throw new InvalidArgumentsError("'range' must be at least 1");
      return new SeededRandom(hash ?? pythonStr(facts.grains.get("id") ?? facts.id)).below(range);
    },
  }),
  rand_int: definePureFunction({
    doc: "Gives a whole number from start to end, both included.",
    params: { start: withDefault(integer, 1), end: withDefault(integer, 10), seed },
    run(named) {
      if (named.end < named.start) throw new InvalidArgumentsError("'end' must not be less than 'start'");
      return named.start + new SeededRandom(named.seed).below(named.end - named.start + 1);
    },
  }),
  hash: definePureFunction({
    doc: "Gives the hash of a value, in hex.",
    params: { value: bytes, algorithm: withDefault(hashName, "sha512") },
    run: ({ value, algorithm }) => hexDigest(algorithm, value),
  }),
  str_encode: definePureFunction({
    doc: "Encodes a text as base64.",
    params: { value: bytes, encoder: withDefault(oneOf("base64"), "base64") },
    run: ({ value, encoder }) => value.toString(encoder),
  }),
};
