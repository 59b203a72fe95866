import type { StoredMineEntry } from "../../../libs/protocol/index.ts";
import { type Dict, dict, isTruthy, type Value } from "../../../libs/python/index.ts";
import { findMineEntries } from "../serving/mine.ts";
import type { AcceptedMinion } from "../state/fleet-state.ts";
import { compilePreview } from "../targets/preview.ts";
import { candidatesFor, type Roster, resolveRoster } from "../targets/roster.ts";
import type { Answer, AnswerContext } from "./runner.ts";

type TargetArguments = Parameters<Answer<"cache.grains">>[0];

function rosterOf(term: AnswerContext, { tgt, tgt_type }: TargetArguments): Promise<Roster> {
  const target = compilePreview(term, term.caller, { type: tgt_type, expr: tgt });
  return resolveRoster(term, target, candidatesFor(term, target));
}

/** Undecided minions are among them, since what leaves one undecided is a fault to report. */
export async function minionsToCheck(
  term: AnswerContext,
  target: TargetArguments,
): Promise<AcceptedMinion[]> {
  const { matched, selection } = await rosterOf(term, target);
  const ids = [...matched, ...selection.undecided.flatMap(({ minions }) => minions)].sort();
  return ids.flatMap((id) => term.state.accepted.get(id) ?? []);
}

export async function selectMinions(term: AnswerContext, target: TargetArguments): Promise<AcceptedMinion[]> {
  return (await rosterOf(term, target)).matched.flatMap((id) => term.state.accepted.get(id) ?? []);
}

function defineFactList(factOf: (minion: AcceptedMinion) => Value): Answer<"cache.grains"> {
  return async (target, term) => ({
    value: new Map((await selectMinions(term, target)).map((minion) => [minion.id, factOf(minion)])),
  });
}

export const cachedGrains = defineFactList(({ grains }) => grains ?? null);

export const cachedMine = defineFactList(
  ({ mine = [] }) => new Map(mine.map(({ name, value }) => [name, value])),
);

function withAge({ value, updatedAt }: StoredMineEntry, now: number): Dict {
  const age_seconds = Math.max(0, Math.round((now - updatedAt) / 1000));
  return dict({ value, age_seconds, updated: new Date(updatedAt).toISOString() });
}

export const mineGet: Answer<"mine.get"> = async ({ tgt, fun, tgt_type, age }, term) => {
  const target = compilePreview(term, term.caller, { type: tgt_type, expr: tgt });
  const read = async (name: string): Promise<Dict> =>
    new Map(
      Array.from(await findMineEntries(term, target, name), ([id, entry]) => [
        id,
        age ? withAge(entry, term.now()) : entry.value,
      ]),
    );
  if (typeof fun === "string" && !fun.includes(",")) return { value: await read(fun) };
  const byName: Dict = new Map();
  for (const name of typeof fun === "string" ? fun.split(",") : fun) byName.set(name, await read(name));
  return { value: new Map([...byName].filter(([, found]) => isTruthy(found))) };
};
