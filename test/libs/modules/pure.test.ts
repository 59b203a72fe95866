import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ExecutionError, type Facts, Registry } from "../../../libs/execution/index.ts";
import { modules } from "../../../libs/modules/index.ts";
import { type Dict, fromPlain, isDict, toPlain, type Value } from "../../../libs/python/index.ts";

const listed = await new Registry(modules).listFunctions();
const pureFunction = (name: string) => listed.get(name)?.asPure?.(new Map());

interface RecordedCall {
  fun: string;
  args: unknown[];
  kwargs?: object;
  result?: unknown;
}

const recorded = JSON.parse(readFileSync(new URL("recorded-calls.json", import.meta.url), "utf8")) as {
  facts: Record<string, unknown>;
  calls: RecordedCall[];
};

function newFacts(overrides: object = {}): Facts {
  return Object.fromEntries(fromPlain({ ...recorded.facts, ...overrides }) as Dict);
}

function call({ fun, args, kwargs = {} }: RecordedCall, facts = newFacts()): Value {
  const pure = pureFunction(fun);
  if (!pure) throw new Error(`No function ${fun}`);
  return pure.invoke(fromPlain(args) as Value[], fromPlain(kwargs) as Dict, facts);
}

test.each(recorded.calls)("$fun $args $kwargs", (given) => {
  expect(toPlain(call(given))).toEqual(given.result);
});

test("changing a result never changes the facts", () => {
  const spoil = (value: Value): void => {
    if (!isDict(value) && !Array.isArray(value)) return;
    for (const item of value.values()) spoil(item);
    if (isDict(value)) value.set("spoilt", true);
    else value.push("spoilt");
  };
  const facts = newFacts();
  const whole = ["pillar.items", "pillar.raw", "grains.items"].map((fun) => ({ fun, args: [] }));
  const parts = ["pillar.get", "grains.get", "grains.item", "pillar.item", "config.get", "config.option"];
  for (const given of [...recorded.calls, ...whole, ...parts.map((fun) => ({ fun, args: ["shared"] }))]) {
    spoil(call(given, facts));
  }
  expect(facts).toEqual(newFacts());
});

test.each<[Call, RegExp]>([
  [{ fun: "pillar.keys", args: ["nope"] }, /Pillar key not found: nope/],
  [{ fun: "pillar.keys", args: ["role"] }, /is not a dict/],
  [{ fun: "pillar.get", args: ["a"], kwargs: { delimiter: "" } }, /'delimiter' must be/],
  [{ fun: "grains.filter_by", args: [{ Debian: 1 }], kwargs: { merge: [1] } }, /must be a mapping/],
  [{ fun: "slsutil.serialize", args: ["toml", {}] }, /one of json, yaml/],
  [{ fun: "slsutil.deserialize", args: ["json", "{"] }, /Invalid JSON/],
  [{ fun: "defaults.merge", args: [null, {}] }, /dest must be a mapping/],
  [{ fun: "hashutil.base64_b64decode", args: ["abc"] }, /not base64/],
  [{ fun: "random.get_str", args: [10 ** 9] }, /at most/],
  [{ fun: "random.seed", args: [0] }, /at least 1/],
  [{ fun: "match.pcre", args: ["(a+)+$", `${"a".repeat(60)}!`] }, /time limit/],
])("refuses %j", (given, message) => {
  expect(() => call(given)).toThrow(message);
  expect(() => call(given)).toThrow(ExecutionError);
});

test("pillar_raise_on_missing applies only without a default", () => {
  const facts = newFacts({ opts: { pillar_raise_on_missing: true } });
  expect(() => call({ fun: "pillar.get", args: ["nope"] }, facts)).toThrow(/not found/);
  expect(call({ fun: "pillar.get", args: ["nope", null] }, facts)).toBeNull();
});

test("a changed nodegroup is seen", () => {
  const given = { fun: "match.compound", args: ["N@front"] };
  expect(call(given)).toBe(true);
  expect(call(given, newFacts({ opts: { nodegroups: { front: "db*" } } }))).toBe(false);
});

test("random.get_str keeps to its alphabet", () => {
  const kwargs = { lowercase: false, uppercase: false, punctuation: false };
  expect(call({ fun: "random.get_str", args: [40], kwargs })).toMatch(/^\d{40}$/);
  expect(call({ fun: "random.get_str", args: [], kwargs: { chars: "]^" } })).toMatch(/^[\]^]{20}$/);
});

test("match.compound asks for pillar only when the target may read it", () => {
  const needsPillar = pureFunction("match.compound")?.needsPillar as (args: Value[], kwargs: Dict) => boolean;
  const needs = ["G@os:x and web*", "I@a:b", "J|@a|b", "N@group"].map((tgt) => needsPillar([tgt], new Map()));
  expect(needs).toEqual([false, true, true, true]);
});
