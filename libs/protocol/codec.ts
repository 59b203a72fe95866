import { Decoder, Encoder, ExtData, ExtensionCodec } from "@msgpack/msgpack";
import { type Dict, int, MAX_VALUE_DEPTH, type Value, WholeFloat } from "../python/index.ts";
import { NameLists } from "./name-lists.ts";
import { assertPlausibleSizes, encodedValueIn, withNilValue } from "./size-check.ts";

/**
 * Messages are ordinary msgpack. The few values that a JavaScript decoder would blur or refuse travel
 * as extension types, which docs/protocol.md lists.
 */
const PAIRS = 1;
const WHOLE_FLOAT = 2;
const BIG_INT = 3;
const UTF16_TEXT = 4;

/** Leads an array that stands for a dict: key, value, key, value. */
const PAIRS_MARK = new ExtData(PAIRS, new Uint8Array(1));
const ENVELOPE_DEPTH = 16;

const extensionCodec = new ExtensionCodec();
const decoders: Record<number, (data: Buffer) => unknown> = {
  [PAIRS]: () => PAIRS_MARK,
  [WHOLE_FLOAT]: (data) => new WholeFloat(data.readDoubleBE()),
  [BIG_INT]: (data) => int(BigInt(data.toString("latin1"))),
  [UTF16_TEXT]: (data) => data.toString("utf16le"),
};
for (const [type, read] of Object.entries(decoders)) {
  extensionCodec.register({
    type: Number(type),
    encode: () => null,
    decode: (data) => read(Buffer.from(data)),
  });
}

const newEncoder = (): Encoder =>
  new Encoder({ extensionCodec, maxDepth: MAX_VALUE_DEPTH + 2 * ENVELOPE_DEPTH });
/** An encoder's buffer never shrinks, so one that grew past this is dropped. */
const KEPT_BUFFER_BYTES = 256 * 1024;
let encoder = newEncoder();
let decoder = new Decoder({ extensionCodec });

/** Encodes plain objects, arrays and Brine values. Fields that are `undefined` are left out. */
export function encode(message: unknown): Uint8Array {
  const lists = new NameLists();
  const bytes = lists.finish(encoder.encode(toWire(message, 0, lists)));
  if (bytes.length > KEPT_BUFFER_BYTES) encoder = newEncoder();
  return bytes;
}

/** Gives plain objects, to be validated. `valueFromWire` turns a part of them back into a Brine value. */
export function decode(bytes: Uint8Array): unknown {
  assertPlausibleSizes(bytes);
  const message = decoder.decode(bytes);
  if (bytes.length > KEPT_BUFFER_BYTES) decoder = new Decoder({ extensionCodec });
  return message;
}

export function decodeValue(bytes: Uint8Array): Value {
  return valueFromWire(decode(bytes));
}

/** Splits an encoded event into its head, whose `value` is null, and that value, still encoded. */
export function splitValue(event: Uint8Array): { head: Record<string, unknown>; value: Uint8Array } {
  return { head: decode(withNilValue(event)) as Record<string, unknown>, value: encodedValueIn(event) };
}

function tooDeep(): RangeError {
  return new RangeError(`The data is circular, or nested more than ${MAX_VALUE_DEPTH} levels deep.`);
}

function toWire(data: unknown, depth: number, lists: NameLists): unknown {
  if (typeof data === "string")
    return survivesUtf8(data) ? data : new ExtData(UTF16_TEXT, Buffer.from(data, "utf16le"));
  if (typeof data === "bigint") return new ExtData(BIG_INT, Buffer.from(String(data)));
  if (typeof data !== "object" || data === null) return data;
  if (data instanceof Uint8Array || data instanceof ExtData) return data;
  if (data instanceof WholeFloat) {
    const bytes = Buffer.alloc(8);
    bytes.writeDoubleBE(data.value);
    return new ExtData(WHOLE_FLOAT, bytes);
  }
  if (depth > MAX_VALUE_DEPTH + ENVELOPE_DEPTH) throw tooDeep();
  if (Array.isArray(data)) return lists.standIn(data) ?? data.map((item) => toWire(item, depth + 1, lists));
  if (data instanceof Map && !hasOnlyObjectKeys(data)) {
    const pairs: unknown[] = [PAIRS_MARK];
    for (const [key, item] of data) pairs.push(toWire(key, depth + 1, lists), toWire(item, depth + 1, lists));
    return pairs;
  }
  const fields: Record<string, unknown> = {};
  for (const [key, item] of data instanceof Map ? data : Object.entries(data)) {
    if (item !== undefined) fields[key] = toWire(item, depth + 1, lists);
  }
  return fields;
}

/** A decoder replaces lone surrogates, and drops a leading byte order mark. */
function survivesUtf8(text: string): boolean {
  return text.isWellFormed() && text.charCodeAt(0) !== 0xfeff;
}

/** An object would reorder keys that look like indexes, and can't hold `__proto__`. */
function hasOnlyObjectKeys(map: Map<unknown, unknown>): boolean {
  for (const key of map.keys()) {
    if (typeof key !== "string" || key === "__proto__" || /^\d+$/.test(key) || !survivesUtf8(key))
      return false;
  }
  return true;
}

/** The keys and items of a mapping, in either of its forms, for a schema to validate. */
export function entriesFromWire(data: unknown): unknown[][] | undefined {
  if (Array.isArray(data) && data[0] === PAIRS_MARK)
    return Array.from({ length: data.length >> 1 }, (_, at) => data.slice(2 * at + 1, 2 * at + 3));
  return data && Object.getPrototypeOf(data) === Object.prototype ? Object.entries(data) : undefined;
}

export function valueFromWire(data: unknown, depth = 0): Value {
  if (data === null || typeof data === "string" || typeof data === "number") return data;
  if (typeof data === "boolean" || typeof data === "bigint") return data;
  if (data instanceof WholeFloat || data instanceof Uint8Array) return data;
  if (depth > MAX_VALUE_DEPTH + ENVELOPE_DEPTH) throw tooDeep();
  const result: Dict = new Map();
  if (Array.isArray(data)) {
    if (data[0] !== PAIRS_MARK) return data.map((item) => valueFromWire(item, depth + 1));
    for (let at = 1; at < data.length; at += 2) {
      result.set(valueFromWire(data[at], depth + 1), valueFromWire(data[at + 1], depth + 1));
    }
    return result;
  }
  if (typeof data !== "object" || Object.getPrototypeOf(data) !== Object.prototype) {
    throw new TypeError("The data holds something that is not a value.");
  }
  for (const [key, item] of Object.entries(data)) result.set(key, valueFromWire(item, depth + 1));
  return result;
}
