import { createRequire } from "node:module";
import type Iconv from "iconv-lite";

/** Python's error handlers, for what an encoding can't hold. */
type CodecErrors = "strict" | "ignore" | "replace" | "xmlcharrefreplace";

/** Under `strict`, the data didn't fit. The message quotes none of it, as it may be secret. */
export class CodecError extends Error {
  override name = "CodecError";
}

export const COMMON_ENCODINGS = "utf-8, utf-16, utf-16-le, ascii, latin-1 or cp1252";

const BYTE_ORDER_MARK = "\ufeff";
const REPLACEMENT = "\ufffd";
/** Python's names that iconv-lite lacks. */
const ALIASES = new Map([
  ["u8", "utf8"],
  ["latin", "latin1"],
]);
/** These write a byte order mark in the first form, and read whichever form their mark shows. */
const MARKED = new Map([
  ["utf8sig", ["utf8"]],
  ["utf16", ["utf16le", "utf16be"]],
  ["utf32", ["utf32le", "utf32be"]],
]);
const NOT_FOR_TEXT = ["base64", "hex"];

let library: typeof Iconv | undefined;

/** Loaded on first use, and without `import()`, because templates can't wait. */
function iconv(): typeof Iconv {
  library ??= createRequire(import.meta.url)("iconv-lite") as typeof Iconv;
  return library;
}

const write = (text: string, form: string) => iconv().encode(text, form);
const read = (bytes: Uint8Array, form: string) => iconv().decode(bytes, form, { stripBOM: false });

function holds(form: string, text: string): boolean {
  // A table lists U+FFFD for each byte that it leaves undefined, so its neighbour is tried instead.
  const tried = text.replaceAll(REPLACEMENT, "\ufffc");
  return tried.isWellFormed() && read(write(tried, form), form) === tried;
}

function substitute(errors: CodecErrors, mark: string): string {
  if (errors === "strict") throw new CodecError("The data does not fit the encoding.");
  return errors === "ignore" ? "" : mark;
}

/** A text encoding, as Python's `str.encode` and `bytes.decode` apply it. */
export class Codec {
  readonly #form: string;
  readonly #markedForms: readonly string[];

  static named(encoding: string): Codec | undefined {
    const name = encoding.toLowerCase().replace(/[^a-z0-9]/g, "");
    const marked = MARKED.get(name) ?? [];
    const form = marked[0] ?? ALIASES.get(name) ?? name;
    return !NOT_FOR_TEXT.includes(form) && iconv().encodingExists(form) ? new Codec(form, marked) : undefined;
  }

  private constructor(form: string, markedForms: readonly string[]) {
    this.#form = form;
    this.#markedForms = markedForms;
  }

  encode(text: string, errors: CodecErrors = "strict"): Buffer {
    const form = this.#form;
    const fit = (character: string) =>
      holds(form, character)
        ? character
        : substitute(errors, errors === "replace" ? "?" : `&#${character.codePointAt(0)};`);
    const fitting = holds(form, text) ? text : text.replace(/\P{ASCII}/gu, fit);
    return write(this.#markedForms.length > 0 ? BYTE_ORDER_MARK + fitting : fitting, form);
  }

  decode(bytes: Uint8Array, errors: Exclude<CodecErrors, "xmlcharrefreplace"> = "strict"): string {
    const marked = this.#markedForms.find((form) => read(bytes.subarray(0, 4), form)[0] === BYTE_ORDER_MARK);
    const form = marked ?? this.#form;
    // Node's decoder drops half a code unit at the end without a sign.
    const isCutShort = form.startsWith("utf16") && bytes.length % 2 === 1;
    const text = read(bytes, form) + (isCutShort ? REPLACEMENT : "");
    const isGenuine = text.includes(REPLACEMENT) && holds(form, text) && write(text, form).equals(bytes);
    const whole = isGenuine
      ? text
      : text.replace(/[\ufffd\p{Surrogate}]/gu, () => substitute(errors, REPLACEMENT));
    return marked ? whole.slice(1) : whole;
  }
}
