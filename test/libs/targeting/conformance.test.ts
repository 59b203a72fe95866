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

/** How Brine words each cause that the cases name. */
const CAUSES = {
  "bad regex": /is a bad regex/,
  "no delimiter between key and value": /has no delimiter/,
  "bad CIDR: host bits set": /has host bits set/,
  "bad address or CIDR": /is not (an IP address|a prefix length)/,
  "undefined nodegroup": /is not defined/,
  "cyclic nodegroup": /form a cycle/,
  "dangling operator": /a term is missing/,
  "unbalanced parentheses": /unbalanced parentheses|a term is missing before "\)"/,
  "missing operator between terms": /an operator is missing/,
  "empty expression": /target is empty/,
  "empty parentheses": /parentheses are empty/,
  "unknown engine letter": /unknown engine prefix|range targets/,
  "engine prefix without a pattern": /has no pattern/,
};

test.each(cases.filter((each) => each.error))("$type $expr is refused: $error", (each) => {
  const compile = () => compileTarget({ ...each, nodegroups });
  expect(compile).toThrow(TargetError);
  expect(compile).toThrow(expect.objectContaining({ message: expect.stringMatching(CAUSES[each.error]) }));
});
