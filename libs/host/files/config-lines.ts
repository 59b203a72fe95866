import { readFile } from "node:fs/promises";
import { INVALID, parameter, text } from "../../execution/index.ts";
import { onDisk, toText, unlessMissing } from "../system/index.ts";

/** For a value that goes into a line of a system file, where a line break would begin another entry. */
export const singleLine = parameter("one line of text", (value) => {
  const line = text.convert(value);
  return line === INVALID || /[\r\n\0]/.test(line.trim()) ? INVALID : line.trim();
});

export function matching(expects: string, pattern: RegExp) {
  return parameter(expects, (value) => {
    const given = text.convert(value);
    return given !== INVALID && pattern.test(given) ? given : INVALID;
  });
}

export function splitLines(content: string): string[] {
  return content === "" ? [] : content.replace(/\n$/, "").split("\n");
}

export function joinLines(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}

/** A missing file has no lines. Stray bytes are kept, for `writeHostFile` to put back. */
export async function readLines(path: string): Promise<string[]> {
  return splitLines(toText((await unlessMissing(readFile(onDisk(path)))) ?? Buffer.alloc(0)));
}
