import { randomBytes, randomInt } from "node:crypto";
import { hashAlgorithm, hexDigest, isInt, SeededRandom, type Value } from "../../python/index.ts";
import { refuse } from "../errors.ts";
import { reserveItems, reserveText, spend } from "../limits.ts";
import { capitalize } from "../methods/text-tools.ts";
import { type Builtins, plain, takes } from "../values/builtin.ts";
import { asInteger, asText, iterate } from "../values/coerce.ts";
import { type Item, type Keywords, truth, Undefined } from "../values/item.ts";
import { repr, str } from "../values/print.ts";

const LARGEST_DRAW = 2 ** 48 - 1;
const PLACEHOLDER_WORDS =
  "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor".split(" ");

export function placeholderText(paragraphs: number, asHtml: boolean, least: number, most: number): string {
  if (least >= most) refuse("needs 'min' to be below 'max'");
  reserveItems(paragraphs * Math.max(most, 1));
  const word = () => PLACEHOLDER_WORDS[randomInt(PLACEHOLDER_WORDS.length)];
  const paragraph = () => `${capitalize(Array.from({ length: randomInt(least, most) }, word).join(" "))}.`;
  const texts = Array.from({ length: paragraphs }, paragraph);
  return asHtml ? texts.map((text) => `<p>${text}</p>`).join("\n") : texts.join("\n\n");
}

const HASH_MODULUS = 2n ** 61n - 1n;

/** Salt seeds with Python's `hash`. Only a number's is the same in each process, so only there can the orders agree. */
function seedOf(seed: Item): string | bigint | undefined {
  if (typeof seed !== "boolean" && !isInt(seed as Value)) return seed === null ? undefined : repr(seed);
  const hash = BigInt(seed as boolean | number | bigint) % HASH_MODULUS;
  return hash === -1n ? -2n : hash;
}

function sample(source: Item, wanted: Item | undefined, seed: Item = null): Item[] {
  const items = iterate(source);
  const size = wanted === undefined ? items.length : asInteger(wanted);
  if (size < 0 || size > items.length) refuse("needs a size between zero and the list's");
  spend(items.length * 4 + 100);
  return new SeededRandom(seedOf(seed)).sample(items, size);
}

/** Whether this use of a filter has a seed with which Salt's result changes from process to process. */
export function hasUnstableSeed(filter: string, args: Item[], kwargs: Keywords): boolean {
  if (filter !== "random_shuffle" && filter !== "random_sample") return false;
  return typeof (kwargs.get("seed") ?? args[Number(filter === "random_sample")]) === "string";
}

const randomHash = takes("hash_type?", (size, type = null) => {
  const algorithm =
    hashAlgorithm(truth(type) ? asText(type) : "md5") ?? refuse("was given an unknown hash type");
  if (asInteger(size) < 0) refuse("needs a size that is not negative");
  const number = randomInt(Math.min(asInteger(size) + 1, LARGEST_DRAW));
  return hexDigest(algorithm, String(number));
});

export const RANDOM_FILTERS: Builtins = {
  gen_mac: plain(
    (prefix) => str(prefix) + randomBytes(3).toString("hex").toUpperCase().replace(/../g, ":$&"),
  ),
  rand_str: randomHash,
  random: plain((source) => {
    const items = iterate(source);
    return items.length > 0
      ? (items[randomInt(items.length)] as Item)
      : new Undefined("the sequence is empty");
  }),
  random_hash: randomHash,
  random_sample: takes("size seed?", sample),
  random_shuffle: takes("seed?", (source, seed) => sample(source, undefined, seed)),
  random_str: plain((size) => {
    const length = Math.max(0, asInteger(size));
    reserveText(length);
    return randomBytes(length).toString("base64").slice(0, length);
  }),
};
