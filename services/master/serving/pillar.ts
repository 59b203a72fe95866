import { batched } from "../../../libs/async/index.ts";
import { type Route, route, sha256 } from "../../../libs/bus/index.ts";
import type { PillarMinion } from "../../../libs/pillar/types.ts";
import { encode, fetchPillar, RequestError } from "../../../libs/protocol/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import type { AcceptedMinion } from "../state/fleet-state.ts";
import type { Term } from "../term.ts";

export interface CompiledPillar {
  /** Absent when it can't be compiled; `problem` then says why, with no value of it. */
  readonly pillar?: Dict;
  readonly problem?: string;
  readonly warnings: readonly string[];
}

export const NO_GRAINS = "its pillar can't be compiled, as it has not reported its grains yet";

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
  pillarenv?: string,
): Promise<CompiledPillar[]> {
  const askable = minions.map((minion) => asPillarMinion(term, minion));
  const asked = askable.filter((minion) => minion !== undefined);
  const results = await term.pillarPool.compile(term.config.current().opts, asked, { pillarenv });
  let next = 0;
  return askable.map((minion) => {
    const result = minion && results[next++];
    if (!result) return { problem: NO_GRAINS, warnings: [] };
    return "error" in result
      ? { problem: `its pillar failed to render: ${result.error.message}`, warnings: result.warnings }
      : result;
  });
}

/** A minion asks whenever a job needs its pillar, so it can't hold a stale one. It is never asked whose. */
export function pillarRoutes(term: Term): Route[] {
  const digests = new WeakMap<Dict, string>();
  const compile = async (ids: string[], pillarenv?: string): Promise<CompiledPillar[]> => {
    await term.followed.catchUp();
    const minions = ids.map((id) => term.state.accepted.get(id) ?? { id });
    return compilePillars(term, minions, pillarenv);
  };
  const compileTogether = batched((ids: string[]) => compile(ids));
  const digestOf = (data: Dict): string => {
    const digest = digests.get(data) ?? sha256(encode(data));
    digests.set(data, digest);
    return digest;
  };
  return [
    route(fetchPillar, async ({ heldDigest, pillarenv, recompile }, minion) => {
      if (recompile) term.pillarPool.forget(minion);
      const { result, index } = pillarenv
        ? { result: await compile([minion], pillarenv), index: 0 }
        : await compileTogether(minion);
      const { pillar, problem } = result[index] ?? {};
      if (!pillar) throw new RequestError("refused", `${minion}: ${problem}`);
      const digest = digestOf(pillar);
      return digest === heldDigest ? { digest } : { digest, pillar };
    }),
  ];
}
