import { quoted, shorten, TargetError, TermProblem } from "./errors.ts";
import { entriesOf, factText, isMapping } from "./facts.ts";
import { splitWords } from "./words.ts";

const MAX_SUGGESTED_GROUPS = 20;

/** The `nodegroups` setting. Each group is checked when it is used, so a broken one spoils no other. */
export class Nodegroups {
  readonly #definitions = new Map<string, unknown>();

  constructor(setting: unknown) {
    // Salt also takes a list of one-key mappings.
    for (const mapping of Array.isArray(setting) ? setting : [setting ?? {}]) {
      if (!isMapping(mapping)) {
        throw new TargetError('The nodegroups setting must map names to targets, as in: webs: "web*"');
      }
      for (const [name, definition] of entriesOf(mapping)) this.#definitions.set(factText(name), definition);
    }
  }

  wordsOf(name: string): string[] {
    if (!this.#definitions.has(name))
      throw new TermProblem(`nodegroup ${quoted(name)} is not defined`, this.#remedy(name));
    const definition = this.#definitions.get(name) ?? "";
    if (typeof definition === "string") return splitWords(definition);
    if (Array.isArray(definition) && definition.every(isWord)) {
      return definition.map((word) => factText(word).trim()).filter(Boolean);
    }
    throw new TermProblem(
      `nodegroup ${quoted(name)} is neither text nor a list of words`,
      "Define it as a compound target or a list of minion ids, and quote what YAML would read as another type.",
    );
  }

  #remedy(name: string): string {
    const stem = name.slice(0, 4).toLowerCase();
    const isAlike = (known: string) => Number(known.toLowerCase().startsWith(stem));
    const names = [...this.#definitions.keys()].sort((a, b) => isAlike(b) - isAlike(a));
    const define = "Define it under nodegroups in the master's config";
    if (names.length === 0) return `${define}.`;
    const shown = names.slice(0, MAX_SUGGESTED_GROUPS).map((known) => shorten(known));
    return `${define}, or use one of: ${shown.join(", ")}${names.length > shown.length ? ", ..." : "."}`;
  }
}

function isWord(entry: unknown): boolean {
  return typeof entry === "string" || typeof entry === "bigint" || Number.isSafeInteger(entry);
}
