import { refuse } from "../errors.ts";
import { type Builtins, plain, takes } from "../values/builtin.ts";
import { asText } from "../values/coerce.ts";
import type { Item } from "../values/item.ts";

const CODECS: [names: RegExp, codec: BufferEncoding, outside: RegExp][] = [
  [/^(utf8|u8)$/, "utf8", /\p{Surrogate}/gu],
  [/^(us)?ascii$/, "ascii", /\P{ASCII}/gu],
  [/^(latin1?|iso88591)$/, "latin1", /[\u0100-\u{10ffff}]/gu],
  [/^utf16le$/, "utf16le", /\p{Surrogate}/gu],
];

function codecNamed(encoding: Item): (typeof CODECS)[number] {
  const name = asText(encoding).toLowerCase().replace(/[-_ ]/g, "");
  return (
    CODECS.find(([names]) => names.test(name)) ?? refuse("supports only utf-8, ascii, latin-1 and utf-16-le")
  );
}

function substitute(errors: Item, mark: string): string {
  if (errors === "ignore") return "";
  return errors === "replace" ? mark : refuse("met data that does not fit the encoding");
}

export function encode(text: string, encoding: Item = "utf-8", errors: Item = "strict"): Uint8Array {
  const [, codec, outside] = codecNamed(encoding);
  const encodable = text.replace(outside, () => substitute(errors, "?"));
  return Buffer.from(encodable, codec);
}

function decode(bytes: Uint8Array, encoding: Item = "utf-8", errors: Item = "strict"): string {
  const [, codec, outside] = codecNamed(encoding);
  const text = Buffer.from(bytes).toString(codec === "ascii" ? "latin1" : codec);
  const isDamaged = codec === "utf8" && !Buffer.from(text).equals(bytes);
  return text.replace(isDamaged ? /\ufffd/g : outside, () => substitute(errors, "\ufffd"));
}

export const BYTES_METHODS: Builtins<Uint8Array> = {
  decode: takes("encoding? errors?", decode),
  hex: plain((bytes) => Buffer.from(bytes).toString("hex")),
};
