import { optional, text } from "../../../libs/execution/index.ts";
import type { PillarMinion, PillarReport } from "../../../libs/pillar/types.ts";
import { RequestError } from "../../../libs/protocol/index.ts";
import { type Dict, dict } from "../../../libs/protocol/value/index.ts";
import { asPillarMinion, compilePillars, NO_GRAINS } from "../serving/pillar.ts";
import type { Term } from "../term.ts";
import { selectMinions, TARGET_PARAMS } from "./facts.ts";
import { defineRunner, type RunnerResult } from "./runner.ts";

/** As in Salt, `*` stands for a minion with no grains. */
function minionNamed(term: Term, id: string): PillarMinion {
  if (id === "*") return { id, grains: dict({ id }), grainsRevision: "" };
  const accepted = term.state.accepted.get(id);
  const minion = accepted && asPillarMinion(term, accepted);
  if (minion) return minion;
  throw new RequestError(
    "refused",
    accepted ? `${id}: ${NO_GRAINS}.` : `"${id}" is not an accepted minion. See brine-key -L.`,
  );
}

function reported(result: PillarReport): RunnerResult {
  if ("error" in result)
    throw new RequestError("refused", `The pillar failed to render: ${result.error.message}`);
  return { value: result.report };
}

export const showPillar = defineRunner({
  forReadOnly: false,
  params: { minion: optional(text), pillarenv: optional(text), saltenv: optional(text) },
  async run({ minion = "*", pillarenv, saltenv }, term) {
    const [result] = await term.pillarPool.compile(term.config.current().opts, [minionNamed(term, minion)], {
      pillarenv: pillarenv ?? saltenv,
    });
    return reported(
      result && "error" in result ? result : { report: result?.pillar ?? dict(), warnings: [] },
    );
  },
});

export const showTop = defineRunner({
  forReadOnly: true,
  params: { minion: optional(text) },
  run: async ({ minion = "*" }, term) =>
    reported(await term.pillarPool.showTop(term.config.current().opts, minionNamed(term, minion))),
});

export const pillarExplain = defineRunner({
  forReadOnly: false,
  params: { minion: text, key: text },
  run: async ({ minion, key }, term) =>
    reported(await term.pillarPool.explain(term.config.current().opts, minionNamed(term, minion), key)),
});

export const pillarCheck = defineRunner({
  forReadOnly: true,
  params: TARGET_PARAMS,
  async run({ tgt, tgt_type }, term) {
    const minions = await selectMinions(term, tgt, tgt_type);
    const results = await compilePillars(term, minions);
    const failures: Dict = new Map(
      minions.flatMap(({ id }, at) => (results[at]?.problem ? [[id, results[at].problem]] : [])),
    );
    const warnings = Array.from(new Set(results.flatMap((result) => result.warnings)));
    return { value: dict({ checked: minions.length, failures, warnings }), failed: failures.size > 0 };
  },
});
