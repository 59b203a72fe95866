import type { Chunk } from "./chunks.ts";
import { append } from "./references.ts";

/**
 * A state is tried for a `prereq` after its own requisites have run. But one of those may have to wait for
 * the state with the `prereq`, as when a service is stopped before both a package and the file that requires
 * it. This marks such requisites to be tried too, instead of run.
 */
export function deferHeldRequisites(chunks: readonly Chunk[]): void {
  const dependants = new Map<Chunk, Chunk[]>();
  for (const chunk of chunks) {
    for (const [kind, requisites] of chunk.requisites) {
      if (kind !== "prereq") for (const requisite of requisites) append(dependants, requisite, chunk);
    }
  }
  for (const first of chunks) {
    const tried = new Set(first.requisites.get("prereq"));
    if (tried.size === 0) continue;
    // A set's iteration also visits what is added on the way.
    const held = new Set(dependants.get(first));
    for (const chunk of held) for (const dependant of dependants.get(chunk) ?? []) held.add(dependant);
    for (const chunk of tried) {
      for (const [kind, requisites] of chunk.requisites) {
        for (const requisite of kind === "prerequired" ? [] : requisites) {
          if (kind !== "prereq" && !held.has(requisite)) continue;
          chunk.deferred.add(requisite);
          tried.add(requisite);
        }
      }
    }
  }
}
