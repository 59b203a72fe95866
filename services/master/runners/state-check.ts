import { sharedSettings } from "../../../libs/config/index.ts";
import { RequestError } from "../../../libs/protocol/index.ts";
import { type Dict, dict } from "../../../libs/python/index.ts";
import type { CheckFindings, CheckOrder } from "../../../libs/states/index.ts";
import type { AcceptedMinion } from "../state/fleet-state.ts";
import { compilePillars } from "../targets/pillars.ts";
import type { Term } from "../term.ts";
import { minionsToCheck } from "./facts.ts";
import { MigrationReport } from "./migration-report.ts";
import type { Answer } from "./runner.ts";
import { StateChecker } from "./state-checker.ts";

const LIMIT_MINUTES = 50;
const MAX_AT_ONCE = 2;
export const MINIONS_PER_PILLAR_BATCH = 100;
const OUT_OF_TIME: CheckFindings = {
  errors: [`Not checked: the time limit of ${LIMIT_MINUTES} minutes was reached. Name fewer minions.`],
};
const SERVING_KEYS = ["file_roots", "config_dir", "gpg_keydir", "python_executable", "python_timeout"];

let checksUnderWay = 0;

export const stateCheck: Answer<"state.check"> = async ({ mods, saltenv, ...target }, term) => {
  const minions = await minionsToCheck(term, target);
  if (minions.length === 0)
    throw new RequestError("bad_target", "No accepted minion matches the target. See brine-key -L.");
  if (checksUnderWay >= MAX_AT_ONCE)
    throw new RequestError("refused", `${MAX_AT_ONCE} state checks are under way. Wait for one to end.`);
  const names = mods?.flatMap((item) => item.split(",").map((name) => name.trim())).filter(Boolean);
  const checker = new StateChecker(term.signal);
  checksUnderWay++;
  try {
    const report = await checkAll(term, checker, minions, {
      mods: names?.length ? names : undefined,
      saltenv,
    });
    return { value: report.toValue(), failed: !report.isClean };
  } finally {
    checksUnderWay--;
    checker.close();
  }
};

async function checkAll(
  term: Term,
  checker: StateChecker,
  minions: readonly AcceptedMinion[],
  choice: Pick<CheckOrder, "mods" | "saltenv">,
): Promise<MigrationReport> {
  const report = new MigrationReport();
  const serving = term.config.current().opts;
  const settings = minionSettings(serving);
  const endsAt = term.now() + LIMIT_MINUTES * 60_000;
  for (let from = 0; from < minions.length; from += MINIONS_PER_PILLAR_BATCH) {
    const batch = minions.slice(from, from + MINIONS_PER_PILLAR_BATCH);
    const pillars = term.now() > endsAt ? [] : await compilePillars(term, batch, { isFresh: true });
    for (const [at, { id, grains, saltenv, pillarenv }] of batch.entries()) {
      term.signal.throwIfAborted();
      const { pillar, problem } = pillars[at] ?? {};
      if (term.now() > endsAt) report.add(id, OUT_OF_TIME);
      else if (!pillar || !grains) report.add(id, { errors: [`Not checked: ${problem}`] });
      else {
        const opts = new Map([...settings, ...dict({ saltenv, pillarenv })]);
        report.add(id, await checker.check({ id, grains, pillar, opts, serving, ...choice }));
      }
    }
  }
  return report;
}

/** The master doesn't know a minion's own configuration, so templates see the defaults in its place. */
export function minionSettings(opts: Dict): Dict {
  return new Map([
    ...dict({ root_dir: "/", cachedir: "/var/cache/brine/minion", file_client: "remote" }),
    ...Array.from(opts).filter(([key]) => SERVING_KEYS.includes(String(key))),
    ...sharedSettings(opts),
  ]);
}
