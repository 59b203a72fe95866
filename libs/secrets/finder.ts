import { pythonRepr } from "../python/index.ts";
import { SHORTEST_IN_TEXT } from "./rules.ts";

export type Span = [start: number, end: number];

/** A secret as programs quote it, and each of its lines, since a diff or an indentation parts them. */
export function spellingsOf(secret: string): string[] {
  const spellings = [
    secret,
    ...secret.split("\n").map((line) => line.trim()),
    JSON.stringify(secret).slice(1, -1),
    pythonRepr(secret).slice(1, -1),
    secret.replaceAll("'", "''"),
    secret.replaceAll("'", `'"'"'`),
    encodeURIComponent(secret.toWellFormed()),
  ];
  return secret.length < SHORTEST_IN_TEXT ? [] : spellings.filter(({ length }) => length >= SHORTEST_IN_TEXT);
}

/** In order, with those that overlap made one. */
export function joined(spans: readonly Span[]): Span[] {
  const result: Span[] = [];
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  return result;
}

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Finds many texts in one pass. A regex finds their first characters, since it can't hold whole keys. */
export class Finder {
  readonly #byOpening = new Map<string, string[]>();
  readonly #openings: RegExp;

  /** None is shorter than `SHORTEST_IN_TEXT`. */
  constructor(wanted: Iterable<string>) {
    for (const text of new Set(wanted)) {
      const opening = text.slice(0, SHORTEST_IN_TEXT);
      const alike = this.#byOpening.get(opening);
      if (alike) alike.push(text);
      else this.#byOpening.set(opening, [text]);
    }
    this.#openings = new RegExp(Array.from(this.#byOpening.keys(), escaped).join("|") || "(?!)", "g");
  }

  spansIn(text: string): Span[] {
    const spans: Span[] = [];
    const openings = this.#openings;
    for (let match = openings.exec(text); match; match = openings.exec(text)) {
      const { index } = match;
      for (const wanted of this.#byOpening.get(match[0]) ?? [])
        if (text.startsWith(wanted, index)) spans.push([index, index + wanted.length]);
      openings.lastIndex = index + 1;
    }
    return spans.length > 1 ? joined(spans) : spans;
  }

  /** How much of the text is settled: what follows it could complete nothing that begins before there. */
  settledLength(text: string): number {
    let settled = text.length;
    for (const alike of this.#byOpening.values()) {
      for (const wanted of alike) {
        const first = wanted.charAt(0);
        let at = text.indexOf(first, text.length - wanted.length + 1);
        while (at >= 0 && at < settled && !wanted.startsWith(text.slice(at)))
          at = text.indexOf(first, at + 1);
        if (at >= 0 && at < settled) settled = at;
      }
    }
    return settled;
  }
}
