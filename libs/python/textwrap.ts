const AT_SPACES = /([\t ]+)/;
/** After a hyphen between letters, and on both sides of a dash written as two hyphens. */
const AT_HYPHENS =
  /(?<=\p{L}-?\p{L}-)(?=\p{L}-?\p{L})|(?<=[\p{L}\d!"'&.,?])(?=--+[\p{L}\d])|(?<=[\p{L}\d!"'&.,?]--+)(?=[\p{L}\d])/u;

/** Fills lines greedily, breaking where Python's `textwrap` does. */
export function wrapLine(
  text: string,
  width: number,
  breaksWords: boolean,
  breaksAtHyphens: boolean,
): string[] {
  const waiting = text
    .split(AT_SPACES)
    .flatMap((chunk) => (breaksAtHyphens ? chunk.split(AT_HYPHENS) : [chunk]))
    .filter(Boolean)
    .reverse();
  const lines: string[] = [];
  while (waiting.length > 0) {
    if (lines.length > 0 && waiting.at(-1)?.trim() === "") waiting.pop();
    let line = "";
    while (line.length + (waiting.at(-1)?.length ?? Infinity) <= width) line += waiting.pop();
    const next = waiting.at(-1) ?? "";
    if (next.length > width && (breaksWords || line === "")) {
      const room = width - line.length;
      const hyphen = breaksAtHyphens ? next.slice(0, room).lastIndexOf("-") : -1;
      const cut = !breaksWords
        ? next.length
        : hyphen > 0 && /[^-]/.test(next.slice(0, hyphen))
          ? hyphen + 1
          : room;
      line += next.slice(0, cut);
      waiting.splice(-1, 1, ...[next.slice(cut)].filter(Boolean));
    }
    if (line.trim() !== "") lines.push(line.trimEnd());
  }
  return lines.length > 0 ? lines : [""];
}
