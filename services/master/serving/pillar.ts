import { batched } from "../../../libs/async/index.ts";
import { type Route, route, sha256 } from "../../../libs/bus/index.ts";
import { encode, fetchPillar, RequestError } from "../../../libs/protocol/index.ts";
import type { Dict } from "../../../libs/python/index.ts";
import type { AcceptedMinion } from "../state/fleet-state.ts";
import { type CompiledPillar, compilePillars, noGrainsProblem } from "../targets/pillars.ts";
import type { Term } from "../term.ts";

const EMPTY: CompiledPillar = { pillar: new Map(), warnings: [] };

/** A minion asks whenever a job needs its pillar, so it can't hold a stale one. It is never asked whose. */
export function pillarRoutes(term: Term): Route[] {
  const digests = new WeakMap<Dict, string>();
  const compile = async (ids: string[], pillarenv?: string): Promise<CompiledPillar[]> => {
    await term.followed.catchUpOnFacts();
    const minions: AcceptedMinion[] = ids.map((id) => term.state.accepted.get(id) ?? { id });
    // Each minion asks when it starts, and with no sources none need be sent to a worker.
    if (!pillarenv && !term.pillarPool.hasSources(term.config.current().opts))
      return minions.map((minion) =>
        minion.grains ? EMPTY : { problem: noGrainsProblem(minion), warnings: [] },
      );
    return compilePillars(term, minions, { pillarenv, isFresh: true });
  };
  const compileTogether = batched((ids: string[]) => compile(ids));
  const digestOf = (data: Dict): string => {
    const digest = digests.get(data) ?? sha256(encode(data));
    digests.set(data, digest);
    return digest;
  };
  return [
    route(fetchPillar, async ({ heldDigest, heldSecrets, pillarenv, recompile }, { name: minion }) => {
      if (recompile) term.pillarPool.forget(minion);
      const { result, index } = pillarenv
        ? { result: await compile([minion], pillarenv), index: 0 }
        : await compileTogether(minion);
      const { pillar, decrypted, problem } = result[index] ?? {};
      if (!pillar) throw new RequestError("refused", `${minion}: ${problem}`);
      const digest = digestOf(pillar);
      const list = term.secrets.listOf({ pillar, decrypted });
      if (!pillarenv || pillarenv === term.state.accepted.get(minion)?.pillarenv)
        term.secrets.note(minion, list);
      const secrets = (heldSecrets ?? list.digest) === list.digest ? undefined : list;
      return { digest, pillar: digest === heldDigest ? undefined : pillar, secrets };
    }),
  ];
}
