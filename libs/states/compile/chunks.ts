import {
  type Dict,
  dict,
  float,
  isDict,
  isFloat,
  isInt,
  isNumeric,
  pythonStr,
  toNumber,
  type Value,
} from "../../python/index.ts";
import type { Arguments, Definition } from "./definitions.ts";
import { describeState, type Origin } from "./high-data.ts";
import type { RequisiteKind } from "./keywords.ts";

/** One call of a state function: what Salt calls a low chunk. */
export interface Chunk {
  readonly id: string;
  readonly origin: Origin;
  readonly module: string;
  readonly fun: string;
  readonly name: string;
  /** All but `name` and `names`. */
  readonly args: Arguments;
  /** Its place in `names`, from 1; else 0. */
  readonly namePosition: number;
  readonly requisites: Map<RequisiteKind, Chunk[]>;
  /** The references that select no state, such as `file: ghost`. */
  readonly lost: Map<RequisiteKind, string[]>;
  /** The requisites that are only tried when this state is tried for a `prereq`. */
  readonly deferred: Set<Chunk>;
  readonly warnings: string[];
}

/** What Salt puts in the key of a state that names no function. */
export const NO_FUNCTION = "__call__";

const LAST = 1_000_000;

/** The key of a state's result. */
export function tagOf({ module, id, name, fun }: Pick<Chunk, "module" | "id" | "name" | "fun">): string {
  return `${module}_|-${id}_|-${name}_|-${fun}`;
}

/** One chunk for each name of the definition. */
export function expandNames(definition: Definition, errors: string[]): Chunk[] {
  const { id, origin, module, fun = NO_FUNCTION } = definition;
  const chunk = (name: string, namePosition: number, overrides: Dict[] = []): Chunk => {
    const args = new Map(definition.args);
    args.delete("name");
    args.delete("names");
    for (const [key, value] of overrides.flatMap((override) => [...override]))
      args.set(pythonStr(key), value);
    const finalName = args.get("name");
    args.delete("name");
    return {
      id,
      origin,
      module,
      fun,
      args,
      namePosition,
      name: typeof finalName === "string" ? finalName : name,
      requisites: new Map(),
      lost: new Map(),
      deferred: new Set(),
      warnings: [],
    };
  };
  const names = definition.args.get("names");
  if (!Array.isArray(names) || names.length === 0) {
    const name = definition.args.get("name");
    return [chunk(typeof name === "string" ? name : id, 0)];
  }
  const chunks = new Map<string, Chunk>();
  for (const entry of names) {
    const [name, overrides] = isDict(entry) && entry.size === 1 ? ([...entry][0] ?? []) : [entry, []];
    if ((typeof name === "string" || isInt(name)) && Array.isArray(overrides) && overrides.every(isDict)) {
      const made = chunk(pythonStr(name), chunks.size + 1, overrides);
      // A name is part of the result's key, so only its first use counts.
      if (!chunks.has(made.name)) chunks.set(made.name, made);
    } else {
      errors.push(
        `Each of the 'names' of ${describeState(definition)} must be text, or text with a list of arguments`,
      );
    }
  }
  return [...chunks.values()];
}

/** Sorts by `order`, which becomes a number, and then by module, name and function. */
export function orderChunks(chunks: readonly Chunk[]): Chunk[] {
  let unordered = 1;
  for (const { args } of chunks) {
    const order = args.get("order");
    if (isInt(order) && order >= unordered) unordered = Number(order) + 100;
  }
  const ranked = chunks.map((chunk) => {
    const written = chunk.args.get("order");
    let rank = baseRank(written, unordered) + chunk.namePosition / 10_000;
    if (rank < 0) rank += unordered + LAST;
    chunk.args.set("order", chunk.namePosition > 0 || isFloat(written) ? float(rank) : rank);
    return { chunk, rank, label: chunk.module + chunk.name + chunk.fun };
  });
  ranked.sort((a, b) => a.rank - b.rank || Number(a.label > b.label) - Number(a.label < b.label));
  return ranked.map(({ chunk }) => chunk);
}

function baseRank(order: Value | undefined, unordered: number): number {
  if (isNumeric(order)) return toNumber(order);
  if (order === "first") return 0;
  return order === "last" ? unordered + LAST : unordered;
}

/** One item of what `state.show_lowstate` returns. */
export function chunkValue({ module, name, origin, id, args, fun }: Chunk): Dict {
  const head = dict({ state: module, name, __sls__: origin.sls, __env__: origin.env, __id__: id });
  return new Map([...head, ...args]).set("state", module).set("fun", fun);
}
