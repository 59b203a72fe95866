import { type Route, route } from "../../../libs/bus/index.ts";
import { fetchSealKeys, fetchSecrets } from "../../../libs/protocol/index.ts";
import type { PillarSource } from "../secrets/fleet-secrets.ts";
import { compilePillars } from "../targets/pillars.ts";
import type { Term } from "../term.ts";

export function pillarSourceOf(termOf: () => Term): PillarSource {
  const accepted = (minions: readonly string[]) =>
    minions.map((id) => termOf().state.accepted.get(id) ?? { id });
  return {
    hasPillar: () => termOf().pillarPool.hasSources(termOf().config.lastGood.opts),
    async versionsOf(minions) {
      const { pillarPool, config } = termOf();
      const revision = await pillarPool.revision(config.current().opts);
      return minions.map((id) => `${revision} ${termOf().state.accepted.get(id)?.grainsSequence}`);
    },
    compile: (minions) => compilePillars(termOf(), accepted(minions)),
  };
}

export function secretRoutes({ secrets }: Term): Route[] {
  return [
    route(fetchSecrets, async ({ heldDigest }, { name: minion }) => {
      const list = await secrets.secretsOf(minion);
      return list.digest === heldDigest ? {} : { secrets: list };
    }),
    route(fetchSealKeys, (labels) => labels.map((label) => secrets.keyOf(label))),
  ];
}
