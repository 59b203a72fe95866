import { COMMON_ENCODINGS, Codec, CodecError } from "../../python/index.ts";
import { refuse } from "../errors.ts";
import { type Builtins, plain, takes } from "../values/builtin.ts";
import { asText } from "../values/coerce.ts";
import type { Item } from "../values/item.ts";

function withCodec<Result>(encoding: Item, use: (codec: Codec) => Result): Result {
  const codec = Codec.named(asText(encoding)) ?? refuse(`needs an encoding such as ${COMMON_ENCODINGS}`);
  try {
    return use(codec);
  } catch (error) {
    if (error instanceof CodecError) refuse("met data that does not fit the encoding");
    throw error;
  }
}

/** As in Python, an unknown handler matters only once it is needed. */
function handler(errors: Item) {
  return errors === "ignore" || errors === "replace" ? errors : "strict";
}

export function encode(text: string, encoding: Item = "utf-8", errors: Item = "strict"): Uint8Array {
  return withCodec(encoding, (codec) => codec.encode(text, handler(errors)));
}

function decode(bytes: Uint8Array, encoding: Item = "utf-8", errors: Item = "strict"): string {
  return withCodec(encoding, (codec) => codec.decode(bytes, handler(errors)));
}

export const BYTES_METHODS: Builtins<Uint8Array> = {
  decode: takes("encoding? errors?", decode),
  hex: plain((bytes) => Buffer.from(bytes).toString("hex")),
};
