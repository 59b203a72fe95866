import type { MinionFacts } from "./facts.ts";
import { ALONE, type Column, MAX_CLASSES, type Placed } from "./fleet-index.ts";
import type { TermMatcher } from "./terms.ts";
import type { Verdict } from "./tree.ts";

/** Minions by their term results. Groups are numbered in the order in which they first occur. */
export interface Grouping {
  /** Each group's letters, as `evaluateTerms` gives them. */
  readonly results: readonly string[];
  /** These two are in the order of the minions. */
  readonly groupOf: Int32Array;
  readonly ids: readonly string[];
}

const LETTERS = "tfu";
const codeOf = (verdict: Verdict): number => (verdict === undefined ? 2 : verdict ? 0 : 1);

export const letterOf = (verdict: Verdict): string => LETTERS.charAt(codeOf(verdict));

/** Takes one term at a time, and splits each group by its verdicts. */
export function groupFleet(
  matchers: readonly TermMatcher[],
  fleet: readonly MinionFacts[],
  placed: Placed | undefined,
): Grouping {
  const groupOf = new Int32Array(fleet.length);
  const codes = new Uint8Array(fleet.length);
  let results = fleet.length > 0 ? [""] : [];
  for (const { test, grain } of matchers) {
    const column = grain === undefined ? undefined : placed?.column(grain);
    if (column) testEachClass(test, fleet, codes, column, placed?.places);
    else testEach(test, fleet, codes);
    results = split(results, groupOf, codes);
  }
  return { results, groupOf, ids: placed?.ids ?? fleet.map(({ id }) => id) };
}

function testEach(test: TermMatcher["test"], fleet: readonly MinionFacts[], codes: Uint8Array): void {
  for (let at = 0; at < fleet.length; at++) codes[at] = codeOf(test(fleet[at] as MinionFacts));
}

/** The first minion of a class is tested for all of them. */
function testEachClass(
  test: TermMatcher["test"],
  fleet: readonly MinionFacts[],
  codes: Uint8Array,
  column: Column,
  places: Int32Array | undefined,
): void {
  const codeOfClass = new Int8Array(MAX_CLASSES).fill(-1);
  for (let at = 0; at < fleet.length; at++) {
    const found = column.classOf(places ? (places[at] as number) : at, fleet, at);
    if (found === ALONE || codeOfClass[found] === -1)
      codeOfClass[found] = codeOf(test(fleet[at] as MinionFacts));
    codes[at] = codeOfClass[found] as number;
  }
}

function split(results: readonly string[], groupOf: Int32Array, codes: Uint8Array): string[] {
  const longer: string[] = [];
  const parts = new Int32Array(results.length * LETTERS.length).fill(-1);
  for (let at = 0; at < codes.length; at++) {
    const group = groupOf[at] as number;
    const code = codes[at] as number;
    const part = group * LETTERS.length + code;
    if (parts[part] === -1) parts[part] = longer.push(results[group] + LETTERS.charAt(code)) - 1;
    groupOf[at] = parts[part] as number;
  }
  return longer;
}

/** The ids in each group, in order. */
export function membersOf({ results, groupOf, ids }: Grouping): string[][] {
  const sizes = new Int32Array(results.length);
  for (let at = 0; at < groupOf.length; at++) (sizes[groupOf[at] as number] as number)++;
  const members = Array.from(sizes, (size) => new Array<string>(size));
  for (let at = groupOf.length - 1; at >= 0; at--) {
    const group = groupOf[at] as number;
    (members[group] as string[])[--(sizes[group] as number)] = ids[at] as string;
  }
  return members;
}
