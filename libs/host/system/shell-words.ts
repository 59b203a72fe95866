import { ExecutionError } from "../../execution/index.ts";
import { shellQuote } from "../../python/index.ts";

export function shellJoin(words: readonly string[]): string {
  return words.map(shellQuote).join(" ");
}

/** Splits as Python's `shlex.split` does: quotes and backslashes count, and nothing is expanded. */
export function shellSplit(line: string): string[] {
  const piece = /([ \t\r\n]+)|'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\\(.)|([^ \t\r\n'"\\]+)/sy;
  const words: string[] = [];
  let word: string | undefined;
  while (piece.lastIndex < line.length) {
    const at = piece.lastIndex;
    const match = piece.exec(line);
    if (!match) {
      const fault = line[at] === "\\" ? "No escaped character" : "No closing quotation";
      throw new ExecutionError(`${fault} for the ${line[at]} at character ${at + 1} of the command.`);
    }
    const [, space, singleQuoted, doubleQuoted, escaped, bare] = match;
    if (space === undefined) {
      word = (word ?? "") + (singleQuoted ?? doubleQuoted?.replace(/\\(["\\])/g, "$1") ?? escaped ?? bare);
    } else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  return word === undefined ? words : [...words, word];
}
