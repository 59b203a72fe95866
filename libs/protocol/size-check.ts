/** Bytes that follow each type byte from 0xc0 to 0xdf, before any counted content. */
const FIXED_BYTES = [
  0, 0, 0, 0, 1, 2, 4, 2, 3, 5, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17, 1, 2, 4, 2, 4, 2, 4,
];
/** How many of those bytes hold a count. */
const COUNT_BYTES = [
  0, 0, 0, 0, 1, 2, 4, 1, 2, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 2, 4, 2, 4,
];

/**
 * Refuses msgpack that announces more items than it has bytes. The decoder allocates an array as soon as
 * it is announced, so a few such bytes from one minion could otherwise exhaust a reader's memory.
 */
export function assertPlausibleSizes(bytes: Uint8Array): void {
  endOfItem(bytes, 0);
}

const NIL = 0xc0;
const VALUE_KEY = Buffer.from("\xa5value", "latin1");

/** The msgpack of a mapping, with nil for its field `value`, which is stepped over undecoded. */
export function withNilValue(bytes: Uint8Array): Uint8Array {
  const span = spanOfValue(bytes);
  return span
    ? Buffer.concat([bytes.subarray(0, span[0]), Uint8Array.of(NIL), bytes.subarray(span[1])])
    : bytes;
}

/** The msgpack of a mapping's field `value`, which is not copied. */
export function encodedValueIn(bytes: Uint8Array): Uint8Array {
  const span = spanOfValue(bytes);
  return span ? bytes.subarray(...span) : Uint8Array.of(NIL);
}

function spanOfValue(bytes: Uint8Array): [start: number, end: number] | undefined {
  const [type = 0] = bytes;
  // A mapping's type says where its first key is.
  let at = type >> 4 === 8 ? 1 : type === 0xde ? 3 : type === 0xdf ? 5 : bytes.length;
  while (at < bytes.length) {
    const start = endOfItem(bytes, at);
    const end = endOfItem(bytes, start);
    if (VALUE_KEY.every((byte, index) => bytes[at + index] === byte)) return [start, end];
    at = end;
  }
  return undefined;
}

function endOfItem(bytes: Uint8Array, start: number): number {
  let owed = 1;
  let at = start;
  while (owed > 0) {
    if (owed > bytes.length - at) throw new RangeError("The message is cut short.");
    const type = bytes[at++] ?? 0;
    owed--;
    if (type < 0x80 || type >= 0xe0) continue;
    if (type < 0x90) owed += 2 * (type - 0x80);
    else if (type < 0xa0) owed += type - 0x90;
    else if (type < 0xc0) at += type - 0xa0;
    else {
      let count = 0;
      const countBytes = COUNT_BYTES[type - 0xc0] ?? 0;
      for (let index = 0; index < countBytes; index++) count = count * 256 + (bytes[at + index] ?? 0);
      at += FIXED_BYTES[type - 0xc0] ?? 0;
      if (type >= 0xde) owed += 2 * count;
      else if (type >= 0xdc) owed += count;
      else at += count;
    }
  }
  return at;
}
