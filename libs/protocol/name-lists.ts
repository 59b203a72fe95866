import { ExtData } from "@msgpack/msgpack";

const FEWEST_NAMES = 64;
const LONGEST_NAME = 255;
const LONGEST_FIXSTR = 31;
/** Of an extension whose data is a function of its position. */
const EXT_HEADER_BYTES = 6;

/**
 * Encodes the long lists of names in one message, such as rosters, to the library's bytes in a fraction of its time.
 * The library takes no ready bytes, so a list passes through it as an extension, whose header `finish` overwrites.
 */
export class NameLists {
  readonly #heads: [position: number, head: Uint8Array][] = [];

  /** Gives nothing unless the list is long, and all short ASCII texts. */
  standIn(list: readonly unknown[]): ExtData | undefined {
    const bytes = list.length >= FEWEST_NAMES && encodeNames(list);
    if (!bytes) return undefined;
    return new ExtData(0, (position) => {
      this.#heads.push([position - EXT_HEADER_BYTES, bytes.subarray(0, EXT_HEADER_BYTES)]);
      return bytes.subarray(EXT_HEADER_BYTES);
    });
  }

  finish(message: Uint8Array): Uint8Array {
    for (const [position, head] of this.#heads) message.set(head, position);
    return message;
  }
}

function encodeNames(list: readonly unknown[]): Uint8Array | undefined {
  const countBytes = list.length < 0x10000 ? 2 : 4;
  let size = 1 + countBytes;
  for (let index = 0; index < list.length; index++) {
    const name = list[index];
    if (typeof name !== "string" || name.length > LONGEST_NAME) return undefined;
    size += name.length + (name.length > LONGEST_FIXSTR ? 2 : 1);
  }
  const bytes = Buffer.allocUnsafe(size);
  bytes[0] = countBytes === 2 ? 0xdc : 0xdd;
  return writeNames(list as string[], bytes, bytes.writeUIntBE(list.length, 1, countBytes))
    ? bytes
    : undefined;
}

/** Whether they were all ASCII. */
function writeNames(names: readonly string[], bytes: Uint8Array, start: number): boolean {
  let at = start;
  let bits = 0;
  for (let index = 0; index < names.length; index++) {
    const name = names[index] as string;
    const { length } = name;
    if (length > LONGEST_FIXSTR) bytes[at++] = 0xd9;
    bytes[at++] = length > LONGEST_FIXSTR ? length : 0xa0 + length;
    for (let letter = 0; letter < length; letter++) {
      const code = name.charCodeAt(letter);
      bits |= code;
      bytes[at++] = code;
    }
  }
  return bits < 0x80;
}
