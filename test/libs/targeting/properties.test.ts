import fc from "fast-check";
import { expect, test } from "vitest";
import { compilePythonRegex, PythonRegexError } from "../../../libs/python/index.ts";
import {
  compileTarget,
  explainDecision,
  type MinionFacts,
  parseTargetTree,
  TARGET_TYPES,
  TargetError,
} from "../../../libs/targeting/index.ts";

const RUNS = { seed: 20_240_611, numRuns: 400 };
const nodegroups = { empty: "", hosts: ["web1", "db2"], mixed: "G@os:a or I@role:b" };
const term = fc.constantFrom(
  ...["web*", "w?b2", "d[b]*", "db1", "L@web1,db1", "E@.*2", "G@os:a", "P@os:[ab]", "I@role:b", "J@role:a"],
  ...["N@empty", "N@hosts", "N@mixed"],
);
const { expression } = fc.letrec<{ expression: string }>((tie) => ({
  expression: fc.oneof(
    { maxDepth: 4 },
    term,
    tie("expression").map((inner) => `not ( ${inner} )`),
    fc
      .tuple(tie("expression"), fc.constantFrom("and", "or"), tie("expression"))
      .map((words) => words.join(" ")),
  ),
}));
const value = fc.constantFrom("a", "b", "s3cret");
const id = fc.constantFrom("web1", "web2", "db1", "db2");
const [grains, pillar] = [fc.record({ os: value }), fc.record({ role: value })];
const partialFacts = fc.record({ id, grains, pillar }, { requiredKeys: ["id"] });

const compile = (expr: string) => compileTarget({ type: "compound", expr, nodegroups });
const verdict = (expr: string, facts: MinionFacts) => compile(expr).matches(facts);

test("and, or and not follow Kleene's tables", () => {
  const ranked = [false, undefined, true];
  fc.assert(
    fc.property(expression, expression, partialFacts, (a, b, facts) => {
      const [left, right] = [ranked.indexOf(verdict(a, facts)), ranked.indexOf(verdict(b, facts))];
      expect(verdict(`( ${a} ) and ( ${b} )`, facts)).toBe(ranked[Math.min(left, right)]);
      expect(verdict(`( ${a} ) or ( ${b} )`, facts)).toBe(ranked[Math.max(left, right)]);
      expect(verdict(`not ( ${a} )`, facts)).toBe(ranked[2 - left]);
    }),
    RUNS,
  );
});

test("learning the missing facts decides, and never reverses a verdict", () => {
  fc.assert(
    fc.property(expression, partialFacts, fc.record({ grains, pillar }), (expr, facts, learnt) => {
      const after = verdict(expr, { ...learnt, ...facts });
      expect(after).toBeTypeOf("boolean");
      expect([undefined, after]).toContain(verdict(expr, facts));
    }),
    RUNS,
  );
});

test("the stored explanation, the expansion, onlyIds and idPrefix agree with matches", () => {
  fc.assert(
    fc.property(expression, partialFacts, (expr, facts) => {
      const target = compile(expr);
      const expected = target.matches(facts);
      const stored = parseTargetTree(JSON.parse(JSON.stringify(target.tree)));
      const explanation = explainDecision(stored, target.evaluateTerms(facts));
      expect(explanation.verdict).toBe(expected);
      expect(explanation.missing.length > 0).toBe(expected === undefined);
      expect(JSON.stringify(explanation)).not.toContain("s3cret");
      expect(compileTarget({ type: "compound", expr: target.expanded }).matches(facts)).toBe(expected);
      if (target.onlyIds?.has(facts.id) === false) expect(expected).toBe(false);
      if (!facts.id.startsWith(target.idPrefix)) expect(expected).toBe(false);
    }),
    RUNS,
  );
});

const fragments = [
  ..."()[]{}*?+|\\^$!-:@,./ #a1😀",
  " and ",
  " or ",
  " not ",
  "(?",
  "P<n>",
  "G@",
  "P@",
  "E@",
  "N@",
  "S@",
  "10.0.0.0",
];
const soup = fc.string({ unit: fc.constantFrom(...fragments), maxLength: 12 });

test("any text gives a working target or a TargetError", () => {
  fc.assert(
    fc.property(fc.constantFrom(...TARGET_TYPES), soup, soup, (type, expr, group) => {
      try {
        const target = compileTarget({ type, expr, nodegroups: { a: group, [expr]: group } });
        return typeof target.matches({ id: "a", grains: { a: [{ a: 1 }] }, pillar: {} }) === "boolean";
      } catch (error) {
        return error instanceof TargetError;
      }
    }),
    { ...RUNS, numRuns: 5000 },
  );
});

test("any text gives a working regex or a PythonRegexError", () => {
  fc.assert(
    fc.property(soup, fc.boolean(), (source, verbose) => {
      try {
        return typeof compilePythonRegex(source, { verbose }).test("a1") === "boolean";
      } catch (error) {
        return error instanceof PythonRegexError;
      }
    }),
    { ...RUNS, numRuns: 5000 },
  );
});
