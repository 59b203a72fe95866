import { dict, isEqual, type Value } from "../../python/index.ts";
import type { Chunk } from "./chunks.ts";
import { cannotExtend } from "./definitions.ts";
import { describeState } from "./high-data.ts";
import {
  ORDERING_REQUISITES,
  REQUISITE_KEYWORDS,
  REVERSE_REQUISITES,
  type RequisiteKind,
} from "./keywords.ts";
import { append, type ChunkIndex, describeReference, type Reference, readReferences } from "./references.ts";

/** `reactor` reacts at the end of the run if any of `sources` changed. */
export interface Listener {
  readonly reactor: Chunk;
  readonly sources: readonly Chunk[];
}

/** A `listen` or `listen_in` whose state doesn't exist. */
export interface LostListen {
  readonly keyword: "listen" | "listen_in";
  readonly chunk: Chunk;
  readonly reference: Reference;
}

/** Gives each chunk the arguments that `use` and `use_in` lend it. What was lent is not lent on. */
export function lendArguments(chunks: readonly Chunk[], index: ChunkIndex, errors: string[]): void {
  const loans: [Chunk, string, Value][] = [];
  const lend = (lender: Chunk, borrower: Chunk) => {
    for (const [key, value] of lender.args) {
      if (!REQUISITE_KEYWORDS.has(key) && !borrower.args.has(key)) loans.push([borrower, key, value]);
    }
  };
  for (const chunk of chunks) {
    for (const lender of targetsOf(chunk, "use", index, errors)) lend(lender, chunk);
    for (const borrower of targetsOf(chunk, "use_in", index, errors)) lend(chunk, borrower);
  }
  for (const [borrower, key, value] of loans) borrower.args.set(key, value);
}

/**
 * Fills in each chunk's `requisites` and `lost`. `declared` also holds the excluded chunks, at which an
 * `_in` form may point in vain.
 */
export function linkRequisites(
  chunks: readonly Chunk[],
  indexes: { included: ChunkIndex; declared: ChunkIndex },
  errors: string[],
): void {
  for (const chunk of chunks) {
    for (const kind of ORDERING_REQUISITES) {
      for (const reference of readReferences(chunk, kind, errors)) {
        const selection = indexes.included.select(reference);
        if (selection.length === 0) append(chunk.lost, kind, describeReference(reference));
        for (const requisite of selection) append(chunk.requisites, kind, requisite);
      }
    }
  }
  const included = new Set(chunks);
  for (const chunk of chunks) {
    for (const [keyword, kind] of REVERSE_REQUISITES) {
      for (const target of targetsOf(chunk, keyword, indexes.declared, errors)) {
        if (included.has(target)) impose(target, kind, chunk);
      }
    }
  }
  for (const chunk of chunks) {
    for (const target of chunk.requisites.get("prereq") ?? []) impose(target, "prerequired", chunk);
  }
}

export function findListeners(
  chunks: readonly Chunk[],
  index: ChunkIndex,
  errors: string[],
): { listeners: Listener[]; lostListens: LostListen[] } {
  const listeners: Listener[] = [];
  const lostListens: LostListen[] = [];
  for (const chunk of chunks) {
    for (const reference of readReferences(chunk, "listen", errors)) {
      const sources = index.select(reference);
      if (sources.length > 0) listeners.push({ reactor: chunk, sources });
      else if (reference.type === "id") warnOfNoTarget(chunk, "listen", reference);
      else lostListens.push({ keyword: "listen", chunk, reference });
    }
    for (const reference of readReferences(chunk, "listen_in", errors)) {
      const reactors = index.selectTargets(reference);
      if (reactors.length === 0) lostListens.push({ keyword: "listen_in", chunk, reference });
      for (const reactor of reactors) listeners.push({ reactor, sources: [chunk] });
    }
  }
  return { listeners, lostListens };
}

function targetsOf(chunk: Chunk, keyword: string, index: ChunkIndex, errors: string[]): Chunk[] {
  return readReferences(chunk, keyword, errors).flatMap((reference) => {
    const targets = index.selectTargets(reference);
    if (targets.length > 0) return targets;
    if (REVERSE_REQUISITES.has(keyword) && reference.type !== "id" && reference.type !== "sls") {
      errors.push(
        `${cannotExtend(reference.pattern, chunk.origin)} It is in the ${keyword} of '${chunk.id}'.`,
      );
    } else warnOfNoTarget(chunk, keyword, reference);
    return [];
  });
}

/** Salt passes over these in silence, and working trees rely on that, so they fail nothing. */
function warnOfNoTarget(chunk: Chunk, keyword: string, reference: Reference): void {
  chunk.warnings.push(
    `The ${keyword} of ${describeState(chunk)} selects no state: ${describeReference(reference)}`,
  );
}

/** Adds a requisite that another state asked for, also to the arguments, where `show_lowstate` shows it. */
function impose(chunk: Chunk, kind: RequisiteKind, requisite: Chunk): void {
  append(chunk.requisites, kind, requisite);
  const written = chunk.args.get(kind);
  const shown = Array.isArray(written) ? written : [];
  const reference = dict({ [requisite.module]: requisite.id });
  if (!isEqual(shown.at(-1), reference)) chunk.args.set(kind, [...shown, reference]);
}
