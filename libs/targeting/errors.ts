/** A target that can't be used. The message gives the cause, the place and a remedy. */
export class TargetError extends Error {
  override name = "TargetError";
}

/** A word of a target, and where it was written. */
export interface Place {
  readonly words: readonly string[];
  /** One past the last word means the end of the text. */
  readonly index: number;
  /** The nodegroups that led here, outermost first. */
  readonly groups: readonly string[];
}

const SHOWN_EACH_SIDE = 60;

export function errorAt(place: Place, problem: string, remedy: string): TargetError {
  const { words, index, groups } = place;
  const lead = words.slice(0, index).map((word) => `${word} `);
  const before = visible(lead.join("").slice(-SHOWN_EACH_SIDE));
  const word = shorten(words[index] ?? "");
  const after = shorten(words.slice(index + 1).join(" "));
  const through = groups.length > 1 ? ` (through ${groups.slice(0, -1).map(quoted).join(", ")})` : "";
  const where = groups.length > 0 ? `nodegroup ${quoted(groups.at(-1) ?? "")}${through}` : "target";
  const lines = [
    `Bad ${where}: ${visible(problem)}.`,
    `  ${before}${word} ${after}`.trimEnd(),
    `  ${" ".repeat([...before].length)}${"^".repeat([...word].length || 1)}`,
    remedy,
  ];
  return new TargetError(lines.join("\n"));
}

export function quoted(text: string): string {
  return `"${shorten(text)}"`;
}

/** Short enough for a message, and harmless on a terminal. */
export function shorten(text: string, length = SHOWN_EACH_SIDE): string {
  return visible(text.length > length ? `${text.slice(0, length)}...` : text);
}

function visible(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "?");
}

/** What is wrong with one term; the parser adds the place. */
export class TermProblem extends Error {
  readonly remedy: string;

  constructor(problem: string, remedy: string) {
    super(problem);
    this.remedy = remedy;
  }
}
