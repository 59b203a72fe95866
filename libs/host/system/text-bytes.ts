import { isUtf8 } from "node:buffer";

/** Judges by the start: a NUL, or bytes that are neither UTF-8 nor mostly ASCII. */
export function looksBinary(bytes: Buffer): boolean {
  const head = bytes.subarray(0, 512);
  if (head.includes(0)) return true;
  if (isUtf8(head) || isUtf8(bytes)) return false;
  const odd = head.filter(
    (byte) => byte > 126 || (byte < 32 && !"\b\t\n\f\r".includes(String.fromCharCode(byte))),
  );
  return odd.length > 0.3 * head.length;
}

const ESCAPE_BASE = 0xdc00;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;

/** Decodes UTF-8, keeping each stray byte as a lone surrogate so that `toBytes` gives it back. */
export function toText(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString("latin1").replace(/[\x80-\xff][\x80-\xbf]{0,3}/g, (run) => {
    const sequence = Buffer.from(run, "latin1");
    const valid = [2, 3, 4].find((size) => isUtf8(sequence.subarray(0, size))) ?? 0;
    const strays = Array.from(sequence.subarray(valid), (byte) => ESCAPE_BASE + byte);
    return sequence.toString("utf8", 0, valid) + String.fromCharCode(...strays);
  });
}

export function toBytes(body: string): Buffer {
  if (body.isWellFormed()) return Buffer.from(body);
  const parts = body.split(ESCAPED_BYTE);
  return Buffer.concat(
    parts.map((part, at) => (at % 2 ? Buffer.of(part.charCodeAt(0) - ESCAPE_BASE) : Buffer.from(part))),
  );
}

/** For display, a stray byte reads as Latin-1. */
export function readable(body: string): string {
  return body.replace(new RegExp(ESCAPED_BYTE, "gu"), (stray) =>
    String.fromCharCode(stray.charCodeAt(0) - ESCAPE_BASE),
  );
}

/** For `node:fs`, which would write a name's stray bytes as U+FFFD, and so name another file. */
export function onDisk(path: string): string | Buffer {
  return path.isWellFormed() ? path : toBytes(path);
}

const UNESCAPE_WORDS = `for word do shift; word=$(printf %bx "$word"); set -- "$@" "\${word%x}"; done; exec "$@"`;

/** Node passes only UTF-8 to a program, so a shell spells out any stray bytes of its arguments. */
export function spawnable(argv: string[]): string[] {
  if (argv.every((word) => word.isWellFormed())) return argv;
  const inOctal = (word: string) => Array.from(toBytes(word), (byte) => `\\0${byte.toString(8)}`).join("");
  return ["/bin/sh", "-c", UNESCAPE_WORDS, "sh", ...argv.map(inOctal)];
}
