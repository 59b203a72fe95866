import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Policy, permitsRunner, permittingGrants, RuleError } from "../../../libs/access/index.ts";
import { fromPlain } from "../../../libs/python/index.ts";
import { loadYaml } from "../../../libs/yaml/index.ts";

const policyOf = (config) => new Policy(typeof config === "string" ? loadYaml(config) : fromPlain(config));
const ann = { name: "ann", via: "restricted", groups: [] };
const rulesOf = (list) => policyOf({ publisher_acl: { ann: list } }).rulesOf(ann);
const call = (fun, args = [], kwargs = {}) => ({ fun, args: fromPlain(args), kwargs: fromPlain(kwargs) });
const permits = (rules, ...words) => permittingGrants(rules.grants, call(...words)).length > 0;
const SEEDED = { seed: 15, numRuns: 300 };

describe("a rule that doesn't parse is an error that says where", () => {
  test.for([
    ["publisher_acl: [ann]", "publisher_acl must map each user"],
    [
      "publisher_acl: {ann: ['test.(']}",
      'publisher_acl of ann, rule 1: "test.(" is not a regular expression',
    ],
    ["publisher_acl: {ann: [a.b, '*.ping']}", "publisher_acl of ann, rule 2"],
    ["publisher_acl: {ann: [5]}", "a value of type int"],
    ["publisher_acl: {ann: [{'web* and': [a.b]}]}", "publisher_acl of ann, rule 1"],
    ["publisher_acl: {ann: [{'N@none': [a.b]}]}", "none"],
    ["publisher_acl: {ann: [{'web*': }]}", "it lists no function"],
    ["publisher_acl: {ann: [{'*': [{a.b: {arg: [x]}}]}]}", "there may be only args and kwargs"],
    ["publisher_acl: {ann: [{'*': [{a.b: }]}]}", "there may be only args and kwargs"],
    ["publisher_acl: {ann: [{'*': [{a.b: {args: x}}]}]}", "must be a list"],
    ["publisher_acl: {ann: [{'*': [{a.b: {args: [[x]]}}]}]}", "Quote the pattern"],
    ["publisher_acl: {ann: ['@jobs.active']}", "must be @runner, @wheel"],
    ["publisher_acl: {'ann(': [a.b]}", "neither a glob nor a regular expression"],
    ["publisher_acl_blacklist: {module: [cmd.run]}", '"module" must be users or modules'],
    ["publisher_acl_blacklist: {modules: ['cmd.(']}", "neither a glob nor a regular expression"],
    ["external_auth: {yubico: {ann: [a.b]}}", 'no backend "yubico"'],
  ])("%s", ([config, message]) => {
    expect(() => policyOf(config)).toThrow(RuleError);
    expect(() => policyOf(config)).toThrow(message);
  });

  test("whatever the data, it parses or is such an error", () => {
    const word = fc.constantFrom("*", ".*", "a.b", "(", "@runner", "@", "args", "kwargs", "web*", "not", "");
    const { data } = fc.letrec((tie) => ({
      data: fc.oneof(
        { maxDepth: 5 },
        word,
        fc.constantFrom(null, 1, true),
        fc.array(tie("data"), { maxLength: 2 }),
        fc.dictionary(word, tie("data"), { maxKeys: 2 }),
      ),
    }));
    fc.assert(
      fc.property(data, (rules) => {
        try {
          expect(rulesOf(rules).grants.every(({ calls }) => calls.length > 0)).toBe(true);
        } catch (error) {
          if (!(error instanceof RuleError)) throw error;
        }
      }),
      SEEDED,
    );
  });
});

test("a pattern takes the whole text, in each of its branches", () => {
  const rules = rulesOf([{ "*": [{ "a.start|a.stop": { args: ["(?i)shop|blog"] } }] }]);
  expect(permits(rules, "a.stop", ["BLOG"])).toBe(true);
  fc.assert(
    fc.property(fc.oneof(fc.constant("\n"), fc.string({ minLength: 1 })), (extra) => {
      for (const around of [(text) => text + extra, (text) => extra + text]) {
        for (const fun of ["a.start", "a.stop"]) expect(permits(rules, around(fun), ["shop"])).toBe(false);
        for (const arg of ["shop", "blog"]) expect(permits(rules, "a.stop", [around(arg)])).toBe(false);
      }
    }),
    SEEDED,
  );
});

test("a function may have several sets of limits, and a list of one needs no dash", () => {
  const config = `publisher_acl:
    ann:
      web*:
        app.scale:
          - args: [shop, 2]
          - kwargs: {test: true}`;
  const rules = policyOf(config).rulesOf(ann);
  expect(permits(rules, "app.scale", ["shop", 2])).toBe(true);
  expect(permits(rules, "app.scale", ["shop", 20])).toBe(false);
  expect(permits(rules, "app.scale", ["blog"], { test: true })).toBe(true);
});

test("a pattern that runs away refuses the request", () => {
  const rules = rulesOf([{ "*": [{ "a.b": { args: ["(a+)+b"] } }] }]);
  expect(() => permits(rules, "a.b", ["a".repeat(60)])).toThrow("so nothing was done");
});

test("runners are granted by kind, by module, and with limits", () => {
  const rules = rulesOf([
    "@wheels",
    { "@jobs": ["list_.*"] },
    { "@runner": [{ "state.orchestrate": { kwargs: { mods: "orch.ok$" } } }] },
  ]);
  const granted = (kind, ...words) => permitsRunner(rules, kind, call(...words));
  expect([
    granted("wheel", "key.accept"),
    granted("runner", "jobs.list_job"),
    granted("runner", "jobs.cancel"),
  ]).toEqual([true, true, false]);
  expect(granted("runner", "state.orchestrate", [], { mods: "orch.ok" })).toBe(true);
  expect(granted("runner", "state.orchestrate", ["orch.ok"])).toBe(false);
  expect(rules.grants).toEqual([]);
});

test("each way of coming has its own rules, and a directory's names have no case", () => {
  const policy = policyOf({
    publisher_acl: { ann: ["from.acl"], "*": ["for.others"] },
    external_auth: {
      pam: { ann: ["from.pam"] },
      ldap: { Ann: ["from.ldap"], "Ops%": ["from.ops"], "*": ["for.all"] },
    },
    publisher_acl_blacklist: { users: ["Eve", "*-bot"] },
  });
  const written = (name, via, groups = []) => policy.rulesOf({ name, via, groups }).written;
  expect(["restricted", "token", "pam", "ldap", "file"].map((via) => written("ann", via))).toEqual([
    ["from.acl"],
    ["from.acl"],
    ["from.pam"],
    ["from.ldap"],
    [],
  ]);
  expect(written("ops%", "ldap")).toEqual(["for.all"]);
  expect(written("bob", "ldap", ["OPS"])).toEqual(["from.ops", "for.all"]);
  expect([written("eve", "ldap"), written("ci-bot", "token"), written("bob", "token")]).toEqual([
    [],
    [],
    ["for.others"],
  ]);
});
