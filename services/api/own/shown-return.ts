import type * as v from "valibot";
import { formatOutput } from "../../../libs/output/index.ts";
import { withoutTerminalCodes } from "../../../libs/output/printable.ts";
import { ShapeMismatch } from "../../../libs/output/settings.ts";
import { numberIn, readStates, type StateResult } from "../../../libs/output/state-results.ts";
import { textOf } from "../../../libs/output/text.ts";
import { type Dict, isDict, isTruthy, type Value } from "../../../libs/python/index.ts";
import { type shownReturnSchema, shownStateSchema } from "../../../libs/replies/index.ts";

/** A return as a page can show it: as text or as states, and small whatever its size. */

type Shown = v.InferOutput<typeof shownReturnSchema>;
type ShownState = Shown["states"][number];

const MAX_TEXT = 64_000;
const MAX_STATES = 500;
const MAX_TEXT_OF_STATES = 256_000;
const MAX_FIELD = 16_000;
const MAX_NAME = 300;
/** What an item costs beside its text, and for each level that it is indented. */
const ITEM_COST = 4;
const ORDER = shownStateSchema.entries.outcome.options;

/** Shortens values until so many characters are spent. */
class Budget {
  isCut = false;
  left: number;

  constructor(characters: number) {
    this.left = characters;
  }

  /** It keeps the end too, where a command says why it failed. */
  #text(whole: string, most: number): string {
    const room = Math.max(Math.min(most, this.left), MAX_NAME);
    this.left -= Math.min(whole.length, room);
    if (whole.length <= room) return withoutTerminalCodes(whole);
    this.isCut = true;
    const gap = `\n[… ${(whole.length - room).toLocaleString("en-US")} characters left out …]\n`;
    return withoutTerminalCodes(whole.slice(0, Math.ceil(room / 2)) + gap + whole.slice(-(room >> 1)));
  }

  #shorten(value: Value, most: number, depth: number): Value {
    this.left -= ITEM_COST * depth;
    if (typeof value === "string" || value instanceof Uint8Array) return this.#text(textOf(value), most);
    if (!isDict(value) && !Array.isArray(value)) return value;
    const kept: Dict = new Map();
    for (const [key, item] of value.entries()) {
      if (this.left <= 0) {
        this.isCut = true;
        break;
      }
      kept.set(this.#shorten(key, MAX_NAME, 1), this.#shorten(item, most, depth + 1));
    }
    return isDict(value) ? kept : Array.from(kept.values());
  }

  show(value: Value, most: number): string {
    const short = this.#shorten(value, most, 0);
    // Indenting may have made it longer again.
    return typeof short === "string"
      ? short
      : this.#fit(formatOutput(short, "nested", { color: false }), most);
  }

  #fit(text: string, most: number): string {
    this.isCut ||= text.length > 2 * most;
    return text.slice(0, 2 * most);
  }
}

function statesIn(value: Value): StateResult[] {
  try {
    const states = isDict(value) ? readStates(value) : [];
    return isDict(value) && states.length === value.size ? states : [];
  } catch (error) {
    if (error instanceof ShapeMismatch) return [];
    throw error;
  }
}

function outcomeOf({ result, changes }: StateResult): ShownState["outcome"] {
  if (result === null) return "would_change";
  return !isTruthy(result) ? "failed" : isTruthy(changes) ? "changed" : "unchanged";
}

function showState(state: StateResult, budget: Budget): ShownState {
  const field = (value: Value | undefined, most = MAX_FIELD) =>
    isTruthy(value) ? budget.show(value ?? null, most) : null;
  const diff = isDict(state.changes) ? state.changes.get("diff") : undefined;
  const others =
    isDict(state.changes) && typeof diff === "string"
      ? new Map(Array.from(state.changes).filter(([key]) => key !== "diff"))
      : state.changes;
  return {
    id: budget.show(state.id, MAX_NAME),
    fun: budget.show(`${state.module}.${state.function}`, MAX_NAME),
    name: budget.show(state.name, MAX_NAME),
    sls: field(state.fields.get("__sls__"), MAX_NAME),
    outcome: outcomeOf(state),
    comment: field(state.fields.get("comment")) ?? "",
    duration_ms: Math.min(Math.max(numberIn(state, "duration"), 0), Number.MAX_SAFE_INTEGER),
    diff: typeof diff === "string" ? field(diff) : null,
    changes: field(others),
  };
}

export function showReturn(value: Value | undefined): Shown {
  if (value === undefined) return { text: null, states: [], state_counts: {}, is_cut: false };
  const all = statesIn(value);
  const budget = new Budget(all.length === 0 ? MAX_TEXT : MAX_TEXT_OF_STATES);
  if (all.length === 0)
    return { text: budget.show(value, MAX_TEXT), states: [], state_counts: {}, is_cut: budget.isCut };
  const byOutcome = ORDER.map(
    (outcome) => [outcome, all.filter((each) => outcomeOf(each) === outcome)] as const,
  );
  const states = byOutcome
    .flatMap(([, some]) => some)
    .slice(0, MAX_STATES)
    .flatMap((state) => (budget.left > 0 ? showState(state, budget) : []));
  return {
    text: null,
    states,
    state_counts: Object.fromEntries(byOutcome.map(([outcome, some]) => [outcome, some.length])),
    is_cut: budget.isCut || states.length < all.length,
  };
}
