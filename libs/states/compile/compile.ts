import { type Chunk, expandNames, orderChunks } from "./chunks.ts";
import { exclusionTest, readDefinitions } from "./definitions.ts";
import type { HighData } from "./high-data.ts";
import { findCycles } from "./plan.ts";
import { deferHeldRequisites } from "./prereq.ts";
import { ChunkIndex } from "./references.ts";
import {
  findListeners,
  type Listener,
  type LostListen,
  lendArguments,
  linkRequisites,
} from "./requisites.ts";

export interface Compiled {
  /** By `order`; requisites may still run one sooner. */
  readonly chunks: readonly Chunk[];
  readonly listeners: readonly Listener[];
  readonly lostListens: readonly LostListen[];
  /** With any of these, nothing may run. */
  readonly errors: string[];
}

/** Turns rendered states into linked chunks, and finds all that is wrong with them. */
export function compileStates(high: HighData): Compiled {
  const errors: string[] = [];
  const declared = readDefinitions(high, errors).flatMap((definition) => expandNames(definition, errors));
  const declaredIndex = new ChunkIndex(declared);
  lendArguments(declared, declaredIndex, errors);
  const isExcluded = exclusionTest(high.exclusions);
  const included = declared.filter((chunk) => !isExcluded(chunk));
  const chunks = orderChunks(included);
  const index = new ChunkIndex(chunks);
  linkRequisites(included, { included: index, declared: declaredIndex }, errors);
  const listening = findListeners(chunks, index, errors);
  let cycles = findCycles(chunks);
  if (cycles.length > 0) {
    deferHeldRequisites(chunks);
    cycles = findCycles(chunks);
  }
  // The chunks of one `names` list share their faults.
  return { chunks, ...listening, errors: [...new Set([...errors, ...cycles])] };
}
