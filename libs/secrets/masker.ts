import type { Call } from "../protocol/index.ts";
import type { Value } from "../python/index.ts";
import {
  argumentsOf,
  type Cut,
  cutOut,
  MASK,
  type Masked,
  mapScalars,
  type Place,
  withArguments,
} from "./cuts.ts";
import { Finder, joined, type Span, spellingsOf } from "./finder.ts";
import { textOf } from "./rules.ts";

const FIRST_HUNK = /^@@ -\d/m;
const CHANGED_LINE = /(?<=^|\n)[+-][^\n]+/g;

/** Takes a set of secrets out of values. */
export class Masker {
  readonly secrets: ReadonlySet<string>;
  #builtFinder: Finder | undefined;

  constructor(secrets: Iterable<string>) {
    this.secrets = new Set(secrets);
  }

  get #finder(): Finder {
    this.#builtFinder ??= new Finder(Array.from(this.secrets).flatMap(spellingsOf));
    return this.#builtFinder;
  }

  /** Without cuts, it gives the very same value. */
  mask(value: Value): Masked<Value> {
    const cuts: Cut[] = [];
    if (this.secrets.size === 0) return { value, cuts };
    const masked = mapScalars(value, (item, scalar, place) => {
      const shown = this.#maskScalar(item, scalar, place, cuts);
      if (!place || !("keyOf" in place) || !place.keyOf.has(shown)) return shown;
      // Two keys may differ only in their secrets.
      const suffix = ` (${scalar})`;
      cuts.push([scalar, String(shown).length, suffix.length, ""]);
      return `${shown}${suffix}`;
    });
    return { value: cuts.length > 0 ? masked : value, cuts };
  }

  maskCalls(calls: readonly Call[]): Masked<Call[]> {
    const { value, cuts } = this.mask(argumentsOf(calls));
    return { value: withArguments(calls, value), cuts };
  }

  #maskScalar(item: Value, scalar: number, place: Place, cuts: Cut[]): Value {
    const isKey = place !== undefined && "keyOf" in place;
    const isWhole = !isKey && (this.#isSecret(item) || this.#isReplacedBySecret(item, place));
    if (typeof item === "string")
      return cutOut(item, isWhole ? [[0, item.length]] : this.#spansIn(item), scalar, cuts);
    if (isKey || !(isWhole || this.#holdsSecret(item))) return item;
    cuts.push([scalar, 0, MASK.length, item]);
    return MASK;
  }

  #isSecret(item: Value): boolean {
    return this.secrets.has(textOf(item) ?? "");
  }

  #holdsSecret(item: Value): boolean {
    const texts =
      item instanceof Uint8Array
        ? [Buffer.from(item).toString(), Buffer.from(item).toString("latin1")]
        : [item];
    return texts.some((text) => typeof text === "string" && this.#finder.spansIn(text).length > 0);
  }

  /** A state's changes name the `old` value beside the `new`. */
  #isReplacedBySecret(item: Value, place: Place): boolean {
    if (!place || !("under" in place) || place.under !== "old" || textOf(item) === undefined) return false;
    const successor = place.of.get("new") ?? null;
    return this.#isSecret(successor) || this.#holdsSecret(successor);
  }

  /** What a secret replaces in a file is most likely the last one, which nobody may know any more. */
  #spansIn(text: string): Span[] {
    const spans = this.#finder.spansIn(text);
    const hunksAt = text.search(FIRST_HUNK);
    if (hunksAt < 0) return spans;
    const lines = Array.from(text.matchAll(CHANGED_LINE))
      .filter(({ index }) => index > hunksAt)
      .map(({ 0: line, index }) => ({ sign: line[0], content: line.slice(1), start: index + 1 }));
    if (!lines.some(({ content }) => this.#isSecret(content) || this.#holdsSecret(content))) return spans;
    const hidden = lines.filter(({ sign, content }) => sign === "-" || this.#isSecret(content));
    return joined([...spans, ...hidden.map(({ start, content }): Span => [start, start + content.length])]);
  }
}
