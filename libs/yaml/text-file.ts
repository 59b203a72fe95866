import { readFileSync } from "node:fs";

/** Bytes that aren't text in an encoding that Brine reads. */
export class TextEncodingError extends Error {
  override name = "TextEncodingError";
  readonly reason: string;
  readonly line: number;

  constructor(reason: string, line: number, file?: string) {
    super(`${file === undefined ? "Unreadable text at" : `${file},`} line ${line}: ${reason}`);
    this.reason = reason;
    this.line = line;
  }
}

/** Decodes UTF-8, or UTF-16 with a byte order mark. The mark is dropped; line endings are kept. */
export function decodeText(bytes: Uint8Array, file?: string): string {
  const mark = Buffer.from(bytes.subarray(0, 2)).toString("hex");
  const encoding = mark === "fffe" ? "utf-16le" : mark === "feff" ? "utf-16be" : "utf-8";
  const text = new TextDecoder(encoding).decode(bytes);
  const refuse = (offset: number, cause: string) => {
    const line = text.slice(0, offset).split(/\r\n?|\n/).length;
    return new TextEncodingError(`${cause}; save the file as UTF-8`, line, file);
  };
  if (text.includes("\0")) {
    throw refuse(
      text.indexOf("\0"),
      "found a NUL byte, so this is binary, UTF-32 or UTF-16 without a byte order mark",
    );
  }
  if (text.includes("\ufffd") && !isValid(bytes, encoding)) {
    throw refuse(text.indexOf("\ufffd"), `the text is not valid ${encoding.toUpperCase()}`);
  }
  return text;
}

export function readTextFile(path: string): string {
  return decodeText(readFileSync(path), path);
}

function isValid(bytes: Uint8Array, encoding: string): boolean {
  try {
    new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return true;
  } catch {
    return false;
  }
}
