import { describe, expect, test } from "vitest";
import { WholeFloat } from "../../../libs/python/index.ts";
import {
  compileTarget,
  decide,
  explainDecision,
  parseTargetTree,
  TargetError,
  type TargetSpec,
} from "../../../libs/targeting/index.ts";

const nodegroups = { excluded: "", unset: null, backups: "b1 b2", patch: "G@hpc:False and not N@backups" };
const compound = (expr: string, groups: unknown = nodegroups) =>
  compileTarget({ type: "compound", expr, nodegroups: groups });

describe("missing facts", () => {
  test.each([
    ["G@os:Debian", undefined],
    ["not I@role:db", undefined],
    ["S@10.0.0.0/8", undefined],
    ["web* or G@os:Debian", true],
    ["db* and G@os:Debian", false],
    ["not N@unset", true],
  ])("%s is %s for a minion known only by its id", (expr, verdict) => {
    expect(compound(expr).matches({ id: "web1" })).toBe(verdict);
  });

  test("a missing key is false, and so is an inherited one", () => {
    for (const key of ["os", "constructor", "__proto__"]) {
      expect(compound(`G@${key}:*`).matches({ id: "a", grains: {} })).toBe(false);
    }
  });
});

describe("values", () => {
  const pillar = new Map<unknown, unknown>([
    ["ports", new Map([[80, "http"]])],
    [true, "on"],
    ["ratio", new WholeFloat(2)],
    ["big", 2n ** 63n],
    ["tiny", 1e-7],
    ["city", "ZÜRICH"],
    ["disks", [new Map([["kind", "ssd"]])]],
  ]);

  test.each([
    "ports:80:http",
    "True:on",
    "ratio:2.0",
    "big:9223372036854775808",
    "tiny:1e-07",
    "city:zür*",
    "disks:*'ssd'}",
  ])("%s compares as Python's text", (expr) =>
    expect(compileTarget({ type: "pillar", expr }).matches({ id: "a", pillar })).toBe(true),
  );

  test("junk in an address grain is passed over", () => {
    const grains = { ipv4: [7, "nonsense", "10.1.2.3"], ipv6: "fe80::1%eth0" };
    expect(compound("S@10.0.0.0/0.255.255.255 and S@FE80::/10").matches({ id: "a", grains })).toBe(true);
  });
});

describe("what the master reads from a target", () => {
  test("its expansion, terms and listed ids", () => {
    const target = compound("N@patch not N@excluded or G@hpc:False");
    expect(target.expanded).toBe("( ( G@hpc:False and not L@b1,b2 ) and not ( not * ) ) or G@hpc:False");
    expect(target.terms).toEqual([
      { text: "G@hpc:False", type: "grain", reads: "grains", nodegroup: "patch" },
      { text: "L@b1,b2", type: "list", reads: "id", nodegroup: "backups" },
    ]);
    expect(target).toMatchObject({ needsGrains: true, needsPillar: false, listedIds: ["b1", "b2"] });
  });

  test.each([
    ["web1 or N@backups", ["web1", "b1", "b2"]],
    ["N@backups and L@b2,b3 and G@a:b", ["b2"]],
    ["N@excluded", []],
    ["web1 or db*", undefined],
    ["not web1", undefined],
  ])("the only ids of %s", (expr, ids) => {
    expect(compound(expr).onlyIds).toEqual(ids && new Set(ids));
  });
});

describe("explanations", () => {
  test("show each part, and name the deciding term", () => {
    const target = compound("N@patch");
    const explanation = explainDecision(target.tree, target.evaluateTerms({ id: "b1" }));
    expect(explanation.reason).toBe("not selected: L@b1,b2 (in nodegroup backups) is true");
    expect(explanation.lines).toEqual([
      "false      N@patch",
      "false        all of",
      "undecided      G@hpc:False (needs grains that are unknown)",
      "false          not",
      "true             N@backups",
      "true               L@b1,b2",
    ]);
  });

  test("name the missing facts", () => {
    expect(explainDecision(compound("G@a:b and I@c:d").tree, "tu")).toMatchObject({
      reason: "undecided: I@c:d needs pillar that is unavailable",
      missing: ["pillar"],
    });
  });

  test("refuse damaged records", () => {
    const circular = { kind: "not", operand: {} };
    circular.operand = circular;
    for (const stored of [null, { kind: "or", operands: [] }, { kind: "term", index: -1 }, circular]) {
      expect(() => parseTargetTree(stored)).toThrow(TargetError);
    }
    expect(() => decide(compound("a or b").tree, "f")).toThrow("term 2 has no result");
  });
});

describe("errors", () => {
  test("point at the word, inside its nodegroup", () => {
    expect(() => compound("N@outer", { outer: "a or N@inner", inner: "web* AND db*" })).toThrow(
      [
        'Bad nodegroup "inner" (through "outer"): an operator is missing before "AND".',
        "  web* AND db*",
        "       ^^^",
        "The operators are and, or and not, in lower case.",
      ].join("\n"),
    );
  });

  const doubling = Object.fromEntries(
    Array.from({ length: 40 }, (_, n) => [`g${n}`, n ? `N@g${n - 1} or N@g${n - 1}` : ""]),
  );

  test.each<[Partial<TargetSpec>, string]>([
    [{ expr: "not (G@os:Ubuntu or spare)" }, "Parentheses need spaces"],
    [{ expr: "not (web*)" }, "Parentheses need spaces"],
    [{ expr: "( a or G@os:Ubuntu)" }, "Parentheses need spaces"],
    [{ expr: "R@%all" }, "(R@) are not supported"],
    [{ expr: "not L|@a" }, "only G, P, I and J"],
    [{ expr: "P@a:(?>b):c" }, "atomic group"],
    [{ expr: "N@a", nodegroups: { a: "N@b", b: "N@a" } }, "a -> b -> a"],
    [{ expr: "N@web", nodegroups: { dbs: "a", webs: "b" } }, "use one of: webs, dbs."],
    [{ expr: "N@a", nodegroups: { a: { b: "c" } } }, "neither text nor a list"],
    [{ expr: "N@a", nodegroups: "a" }, "must map names"],
    [{ expr: "N@g39", nodegroups: doubling }, "expands to more than"],
    [{ expr: "( ".repeat(10_000) }, "levels deep"],
    [{ type: "list", expr: " , " }, "list is empty"],
    [{ type: "glob", expr: "" }, "target is empty"],
    [{ type: "glob", expr: ["a", "b"] }, "one text"],
    [{ type: "glob", expr: 5 as never }, "must be text"],
    [{ type: "grain", expr: "a:b", delimiter: "" }, "delimiter"],
    [{ type: "range" }, '"range" is not supported'],
  ])("case %# gives its cause", (spec, cause) => {
    expect(() => compileTarget({ type: "compound", expr: "a", ...spec })).toThrow(cause);
  });

  test("a catastrophic regex is stopped and named, and the target stays usable", () => {
    const target = compound("E@(a+)+$");
    const slow = { id: `${"a".repeat(60)}!` };
    expect(() => target.matches(slow)).toThrow(TargetError);
    expect(() => target.evaluateAll([{ id: "a" }, slow])).toThrow('"(a+)+$" took longer than the time limit');
    expect(target.matchAll([{ id: "a".repeat(60) }, { id: "b" }])).toEqual([true, false]);
  });
});
