import { type ArgumentsOf, either, flag, listOf, text, withDefault } from "../../../libs/execution/index.ts";
import { type Dict, dict } from "../../../libs/protocol/value/index.ts";
import { candidatesFor, compileFor, type Roster, resolveRoster } from "../jobs/roster.ts";
import { findMineEntries } from "../serving/mine.ts";
import type { AcceptedMinion } from "../state/fleet-state.ts";
import type { Term } from "../term.ts";
import { defineRunner } from "./runner.ts";

const targetText = either(text, listOf(text));

export const TARGET_PARAMS = { tgt: withDefault(targetText, "*"), tgt_type: withDefault(text, "glob") };

type TargetArguments = ArgumentsOf<typeof TARGET_PARAMS>;

function rosterOf(term: Term, { tgt, tgt_type }: TargetArguments): Promise<Roster> {
  const target = compileFor(term, { type: tgt_type, expr: tgt });
  return resolveRoster(term, target, candidatesFor(term, target));
}

/** Undecided minions are among them, since what leaves one undecided is a fault to report. */
export async function minionsToCheck(term: Term, target: TargetArguments): Promise<AcceptedMinion[]> {
  const { matched, selection } = await rosterOf(term, target);
  const ids = [...matched, ...selection.undecided.flatMap(({ minions }) => minions)].sort();
  return ids.flatMap((id) => term.state.accepted.get(id) ?? []);
}

export const cachedGrains = defineRunner({
  forReadOnly: true,
  params: TARGET_PARAMS,
  async run(target, term) {
    const { matched } = await rosterOf(term, target);
    return { value: new Map(matched.map((id) => [id, term.state.accepted.get(id)?.grains ?? null])) };
  },
});

export const mineGet = defineRunner({
  forReadOnly: true,
  params: { tgt: targetText, fun: text, tgt_type: TARGET_PARAMS.tgt_type, age: withDefault(flag, false) },
  async run({ tgt, fun, tgt_type, age }, term) {
    const value: Dict = new Map();
    for (const [id, entry] of await findMineEntries(
      term,
      compileFor(term, { type: tgt_type, expr: tgt }),
      fun,
    )) {
      const age_seconds = Math.max(0, Math.round((term.now() - entry.updatedAt) / 1000));
      value.set(
        id,
        age
          ? dict({ value: entry.value, age_seconds, updated: new Date(entry.updatedAt).toISOString() })
          : entry.value,
      );
    }
    return { value };
  },
});
