import { choosePillarenv } from "../../../libs/execution/index.ts";
import type { PillarMinion, PillarOptions, PillarReport } from "../../../libs/pillar/types.ts";
import { RequestError } from "../../../libs/protocol/index.ts";
import { type Dict, dict, type Value } from "../../../libs/python/index.ts";
import type { RunnerResult } from "../../../libs/runners/index.ts";
import { Masker, secretsIn } from "../../../libs/secrets/index.ts";
import { asPillarMinion, compilePillars, noGrainsProblem } from "../targets/pillars.ts";
import type { Term } from "../term.ts";
import { minionsToCheck, selectMinions } from "./facts.ts";
import type { Answer, AnswerContext } from "./runner.ts";

/** As in Salt, `*` stands for a minion with no grains. */
function minionNamed(term: Term, id: string): PillarMinion {
  if (id === "*") return { id, grains: dict({ id, fqdn: id }), grainsRevision: "" };
  const accepted = term.state.accepted.get(id);
  const minion = accepted && asPillarMinion(term, accepted);
  if (minion) return minion;
  throw new RequestError(
    "refused",
    accepted
      ? `${id}: ${noGrainsProblem(accepted)}.`
      : `"${id}" is not an accepted minion. See brine-key -L.`,
  );
}

/** A rule can grant a user these runners, but not the secrets. `more` are those that no key in the data marks. */
function shownTo({ caller, secrets }: AnswerContext, data: Dict, more: readonly string[] = []): Value {
  if (caller.kind !== "user") return data;
  return new Masker([...more, ...secretsIn(data, secrets.isSecretKey)]).mask(data).value;
}

function reported(term: AnswerContext, result: PillarReport, more: readonly string[] = []): RunnerResult {
  if ("error" in result)
    throw new RequestError("refused", `The pillar failed to render: ${result.error.message}`);
  return { value: shownTo(term, result.report, [...more, ...(result.decrypted ?? [])]) };
}

function environmentOf(opts: Dict, named: Parameters<typeof showPillar>[0]): PillarOptions {
  // With this strategy a pillar comes from one environment alone, and here `saltenv` is what names it.
  const only = opts.get("pillar_source_merging_strategy") === "none" ? named.saltenv : undefined;
  return { pillarenv: choosePillarenv(opts, named) ?? only, isFresh: true };
}

export const showPillar: Answer<"pillar.show_pillar"> = async (named, term, { kwargs: given }) => {
  const { opts } = term.config.current();
  const id = named.minion ?? "*";
  const options = environmentOf(opts, named);
  if (given.size > 0 || id === "*") {
    const known = term.state.accepted.get(id);
    const grains = new Map([...(known?.grains ?? dict({ id, fqdn: id })), ...given]);
    const minion = { id, grains, grainsRevision: "", pillarenv: known?.pillarenv };
    return reported(term, await term.pillarPool.preview(opts, minion, options));
  }
  const [result] = await term.pillarPool.compile(opts, [minionNamed(term, id)], options);
  return reported(
    term,
    result && "error" in result ? result : { warnings: [], ...result, report: result?.pillar ?? dict() },
  );
};

export const showTop: Answer<"pillar.show_top"> = async (named, term) => {
  const { opts } = term.config.current();
  const minion = minionNamed(term, named.minion ?? "*");
  return reported(term, await term.pillarPool.showTop(opts, minion, environmentOf(opts, named)));
};

export const pillarExplain: Answer<"pillar.explain"> = async ({ minion, key }, term) => {
  const result = await term.pillarPool.explain(term.config.current().opts, minionNamed(term, minion), key);
  const isUnderSecretKey = "report" in result && key.split(":").some(term.secrets.isSecretKey);
  return reported(term, result, isUnderSecretKey ? secretsIn(result.report, (name) => name === "value") : []);
};

export const cachedPillar: Answer<"cache.pillar"> = async (target, term) => {
  const minions = await selectMinions(term, target);
  const results = await compilePillars(term, minions);
  return {
    value: new Map(
      minions.map(({ id }, at) => {
        const { pillar, decrypted, problem } = results[at] ?? {};
        return [id, pillar ? shownTo(term, pillar, decrypted) : `ERROR: ${problem}`];
      }),
    ),
    failed: results.some(({ pillar }) => !pillar),
  };
};

export const pillarCheck: Answer<"pillar.check"> = async (target, term) => {
  const minions = await minionsToCheck(term, target);
  const results = await compilePillars(term, minions, { isFresh: true });
  const failures: Dict = new Map(
    minions.flatMap(({ id }, at) => (results[at]?.problem ? [[id, results[at].problem]] : [])),
  );
  const warnings = Array.from(new Set(results.flatMap((result) => result.warnings)));
  return { value: dict({ checked: minions.length, failures, warnings }), failed: failures.size > 0 };
};
