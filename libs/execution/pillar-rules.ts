import {
  copyKeepingAliases,
  type Dict,
  isTruthy,
  MERGE_STRATEGIES,
  mergeDicts,
  pythonStr,
} from "../python/index.ts";
import { flag } from "./parameters.ts";

/** The environments that a call or a configuration names. */
export interface Environments {
  readonly saltenv?: string | undefined;
  readonly pillarenv?: string | undefined;
}

/** Reads them from a configuration or from a call's keywords. `environment` is the older name of `saltenv`. */
export function environmentsIn(keys: Dict): Environments {
  const named = (key: string) => (isTruthy(keys.get(key)) ? pythonStr(keys.get(key) ?? null) : undefined);
  return { saltenv: named("saltenv") ?? named("environment"), pillarenv: named("pillarenv") };
}

/**
 * The pillar environment that they choose, if any. As in Salt, a `saltenv` chooses only where `opts` sets
 * `pillarenv_from_saltenv`. When a call chooses none, the configuration's choice holds.
 */
export function choosePillarenv(opts: Dict, { pillarenv, saltenv }: Environments): string | undefined {
  return pillarenv || (isOn(opts, "pillarenv_from_saltenv") ? saltenv : undefined);
}

/** A copy of the pillar, with a call's `pillar=` merged over it in the way that `opts` merges pillar files. */
export function overridePillar(pillar: Dict, override: Dict | undefined, opts: Dict): Dict {
  if (!override?.size) return copyKeepingAliases(pillar);
  const strategy = MERGE_STRATEGIES.find((known) => known === opts.get("pillar_source_merging_strategy"));
  return mergeDicts(pillar, override, strategy, { mergeLists: isOn(opts, "pillar_merge_lists") });
}

function isOn(opts: Dict, key: string): boolean {
  return flag.convert(opts.get(key) ?? false) === true;
}
