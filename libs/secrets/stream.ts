import { type Cut, cutOut, type Masked, restore } from "./cuts.ts";
import { Finder, spellingsOf } from "./finder.ts";

/** A chunk may end within a character, so bytes are handled one to a character. */
const asText = (bytes: Uint8Array): string => Buffer.from(bytes).toString("latin1");
const asBytes = (text: string): Buffer => Buffer.from(text, "latin1");

/** Masks output that comes in chunks. It holds back an end that may be the start of a secret. */
export class StreamMasker {
  readonly #finder: Finder;
  #held: string;

  /** It takes over what an `earlier` masker of this stream has held back. */
  constructor(secrets: Iterable<string>, earlier?: StreamMasker) {
    this.#held = earlier ? earlier.#held : "";
    const spellings = Array.from(secrets).flatMap(spellingsOf);
    this.#finder = new Finder(spellings.flatMap((text) => [text, asText(Buffer.from(text))]));
  }

  write(chunk: Uint8Array, isLast = false): Masked<Buffer> {
    const text = this.#held + asText(chunk);
    const spans = this.#finder.spansIn(text);
    const settled = isLast ? text.length : this.#finder.settledLength(text);
    const length = Math.min(settled, spans.find(([, end]) => end > settled)?.[0] ?? settled);
    this.#held = text.slice(length);
    const cuts: Cut[] = [];
    const given = spans.filter(([start]) => start < length);
    return { value: asBytes(cutOut(text.slice(0, length), given, 0, cuts)), cuts };
  }
}

export function restoreChunk({ value, cuts }: Masked<Uint8Array>): Buffer {
  return asBytes(String(restore({ value: asText(value), cuts })));
}
