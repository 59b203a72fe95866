import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fromPlain } from "../../../libs/python/index.ts";
import {
  compileTarget,
  type MinionFacts,
  TargetError,
  type TargetSpec,
} from "../../../libs/targeting/index.ts";

const recording: {
  fleet: MinionFacts[];
  nodegroups: object;
  cases: (TargetSpec & { matches?: string[]; error?: string })[];
} = JSON.parse(readFileSync(new URL("../../conformance/targeting.json", import.meta.url), "utf8"));
const { fleet, nodegroups, cases } = recording;
const fleetAsValues = fleet.map(({ id, grains, pillar }) => ({
  id,
  grains: fromPlain(grains) as object,
  pillar: fromPlain(pillar) as object,
}));

function selected(spec: TargetSpec, minions: MinionFacts[]): string[] {
  const verdicts = compileTarget(spec).matchAll(minions);
  expect(verdicts).not.toContain(undefined);
  return minions.flatMap(({ id }, at) => (verdicts[at] ? [id] : [])).sort();
}

test.each(cases.filter((each) => !each.error))("$type $expr selects the recorded minions", (each) => {
  expect(selected({ ...each, nodegroups }, fleet)).toEqual(each.matches);
  expect(selected({ ...each, nodegroups: fromPlain(nodegroups) }, fleetAsValues)).toEqual(each.matches);
});

test.each(cases.filter((each) => each.error))("$type $expr is refused: $error", (each) => {
  expect(() => compileTarget({ ...each, nodegroups })).toThrow(TargetError);
});
