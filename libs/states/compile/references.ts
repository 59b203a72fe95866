import { compileGlob, isDict, isNumeric, pythonStr } from "../../python/index.ts";
import type { Chunk } from "./chunks.ts";
import { describeState } from "./high-data.ts";

/** One item of a requisite. */
export interface Reference {
  /** A state module, `sls`, or `id` for any module. */
  readonly type: string;
  readonly pattern: string;
}

export function describeReference({ type, pattern }: Reference): string {
  return `${type}: ${pattern}`;
}

/** The references that the chunk lists under `keyword`. */
export function readReferences(chunk: Chunk, keyword: string, errors: string[]): Reference[] {
  const written = chunk.args.get(keyword);
  if (written === undefined) return [];
  const where = `The ${keyword} statement of ${describeState(chunk)}`;
  // Salt takes a mapping for the `_in` forms, and lets a template leave them empty.
  const lenient = keyword.endsWith("_in") || keyword === "use";
  if (lenient && written === null) return [];
  const items = lenient && isDict(written) ? Array.from(written, (pair) => new Map([pair])) : written;
  if (!Array.isArray(items)) {
    errors.push(`${where} needs to be formed as a list`);
    return [];
  }
  const references: Reference[] = [];
  for (const item of items) {
    const pairs = isDict(item) ? [...item] : [["id", item] as const];
    for (const [type, pattern] of pairs) {
      if (pattern === null) continue;
      if (typeof type !== "string" || !(typeof pattern === "string" || isNumeric(pattern))) {
        errors.push(`${where} has an item that is neither 'MODULE: ID' nor an ID`);
      } else if (type.includes(".")) {
        errors.push(`${where} has the invalid requisite type '${type}'. Write '${type.split(".")[0]}'.`);
      } else references.push({ type, pattern: pythonStr(pattern) });
    }
  }
  return references;
}

/** Finds chunks by id, name or SLS. Only a glob costs a pass over all of them. */
export class ChunkIndex {
  readonly #chunks: readonly Chunk[];
  readonly #byLabel = new Map<string, Chunk[]>();
  readonly #selections = new Map<string, Chunk[]>();

  constructor(chunks: readonly Chunk[]) {
    this.#chunks = chunks;
    for (const chunk of chunks) {
      append(this.#byLabel, chunk.id, chunk);
      if (chunk.name !== chunk.id) append(this.#byLabel, chunk.name, chunk);
    }
  }

  /** Every chunk whose id or name fits, or for `sls`, whose SLS does. */
  select(reference: Reference): readonly Chunk[] {
    const key = describeReference(reference);
    const selection = this.#selections.get(key) ?? this.#search(reference);
    this.#selections.set(key, selection);
    return selection;
  }

  /** What an `_in` form or `use` points at: an id wins over names, and a bare id means its first module. */
  selectTargets(reference: Reference): readonly Chunk[] {
    const { type, pattern } = reference;
    const selection = this.select(reference);
    if (type === "sls") return selection;
    const byId = selection.filter(({ id }) => id === pattern);
    if (byId.length > 0) return byId.filter(({ module }) => module === byId[0]?.module);
    if (selection.length > 0) return selection;
    // Salt settles for any argument with that value, so `git: /srv/app` finds a state by its `target`.
    return this.#chunks.filter(({ module, args }) => module === type && [...args.values()].includes(pattern));
  }

  #search({ type, pattern }: Reference): Chunk[] {
    const glob = /[*?[]/.test(pattern) ? compileGlob(pattern) : undefined;
    const fits = (label: string) => label === pattern || glob?.(label);
    if (type === "sls")
      return this.#chunks.filter(({ origin }) => origin.sls !== undefined && fits(origin.sls));
    const candidates = glob ? this.#chunks : (this.#byLabel.get(pattern) ?? []);
    return candidates.filter(
      ({ module, id, name }) => (type === "id" || type === module) && (fits(id) || fits(name)),
    );
  }
}

export function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
