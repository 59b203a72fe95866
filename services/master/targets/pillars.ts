import type { PillarMinion, PillarOptions } from "../../../libs/pillar/types.ts";
import type { Dict } from "../../../libs/python/index.ts";
import { type AcceptedMinion, whyNoGrains } from "../state/fleet-state.ts";
import type { Term } from "../term.ts";

export interface CompiledPillar {
  /** Absent when it can't be compiled; `problem` then says why, with no value of it. */
  readonly pillar?: Dict;
  /** What of it came from gpg. */
  readonly decrypted?: readonly string[];
  readonly problem?: string;
  readonly warnings: readonly string[];
}

export function noGrainsProblem(minion: AcceptedMinion): string {
  return `its pillar can't be compiled, as ${whyNoGrains(minion)}`;
}

export function asPillarMinion(
  term: Term,
  { id, grains, grainsSequence, pillarenv }: AcceptedMinion,
): PillarMinion | undefined {
  // A sequence names one event only within a term: a log that loses its tail reuses them.
  return grains && { id, grains, pillarenv, grainsRevision: `${term.epoch} ${grainsSequence}` };
}

/** Each minion's pillar as the files are now, in the same order. */
export async function compilePillars(
  term: Term,
  minions: readonly AcceptedMinion[],
  options?: PillarOptions,
): Promise<CompiledPillar[]> {
  const askable = minions.map((minion) => asPillarMinion(term, minion));
  const asked = askable.filter((minion) => minion !== undefined);
  const results = await term.pillarPool.compile(term.config.current().opts, asked, options);
  let next = 0;
  return minions.map((minion, at) => {
    const result = askable[at] && results[next++];
    if (!result) return { problem: noGrainsProblem(minion), warnings: [] };
    return "error" in result
      ? { problem: `its pillar failed to render: ${result.error.message}`, warnings: result.warnings }
      : result;
  });
}
