import { type Dict, dict } from "../../../libs/python/index.ts";
import type { CheckFindings, Counts } from "../../../libs/states/index.ts";

export const KINDS = ["functions", "arguments", "template_calls"] as const;
const MAX_NAMED_MINIONS = 20;
const MAX_MESSAGES = 1000;
const FURTHER_ERRORS = `Further errors, beyond the first ${MAX_MESSAGES} different ones. Check fewer minions to see them.`;

export const naming = (ids: string[]) => ({ count: ids.length, minions: ids.slice(0, MAX_NAMED_MINIONS) });

/** Adds up what the check of each minion found. */
export class MigrationReport {
  readonly #counts = new Map<string, Map<string, number>>();
  readonly #errors = new Map<string, Set<string>>();
  readonly #warnings = new Set<string>();
  readonly #withoutStates: string[] = [];
  #checked = 0;
  #ready = 0;
  #states = 0;

  /** A check that found no state at all has shown nothing. */
  get isClean(): boolean {
    return this.#ready === this.#checked && this.#states > 0;
  }

  add(
    minion: string,
    { states = 0, errors, warnings = [], missing, ignored, not_evaluated }: CheckFindings,
  ): void {
    const lacks = KINDS.some((kind) => Object.keys(missing?.[kind] ?? {}).length > 0);
    this.#checked++;
    this.#ready += Number(errors.length === 0 && !lacks);
    this.#states += states;
    if (states === 0 && errors.length === 0) this.#withoutStates.push(minion);
    for (const kind of KINDS) this.#count(kind, missing?.[kind]);
    this.#count("ignored", ignored);
    this.#count("not_evaluated", not_evaluated);
    for (const warning of warnings) if (this.#warnings.size < MAX_MESSAGES) this.#warnings.add(warning);
    for (const error of errors) {
      const message = this.#errors.has(error) || this.#errors.size < MAX_MESSAGES ? error : FURTHER_ERRORS;
      this.#errors.set(message, (this.#errors.get(message) ?? new Set<string>()).add(minion));
    }
  }

  get warnings(): string[] {
    return [...this.#warnings];
  }

  totalsOf(kind: "ignored" | "not_evaluated"): Counts {
    return Object.fromEntries(this.#commonestFirst(kind));
  }

  toValue(): Dict {
    const errors = [...this.#errors]
      .sort(([, a], [, b]) => b.size - a.size)
      .map(([message, ids]) => dict({ message, ...naming([...ids]) }));
    return dict({
      checked: this.#checked,
      ready: this.#ready,
      states: this.#states,
      without_states: dict(naming(this.#withoutStates)),
      errors,
      warnings: this.#warnings.size > 0 ? this.warnings : undefined,
      missing: new Map(KINDS.map((kind) => [kind, this.#commonestFirst(kind)])),
      ignored: this.#commonestFirst("ignored"),
      not_evaluated: this.#commonestFirst("not_evaluated"),
    });
  }

  #count(kind: string, counts: Counts = {}): void {
    const totals = this.#counts.get(kind) ?? new Map<string, number>();
    for (const [name, count] of Object.entries(counts)) totals.set(name, (totals.get(name) ?? 0) + count);
    this.#counts.set(kind, totals);
  }

  #commonestFirst(kind: string): Map<string, number> {
    return new Map([...(this.#counts.get(kind) ?? [])].sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1)));
  }
}
