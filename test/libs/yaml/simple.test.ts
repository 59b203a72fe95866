import { expect, test } from "vitest";
import { pythonRepr } from "../../../libs/python/index.ts";
import { isEmptyValue, loadSimpleYaml, loadYaml } from "../../../libs/yaml/index.ts";
import { Dice } from "../../support/dice.ts";

const KEYS = ["a", "b", "c", "d.e", "/f/g-h", "_i@j", "k1", "1x", "l+", "m"];
const ODD_KEYS = [
  "on",
  "1",
  "1.0",
  "null",
  "<<",
  "'a'",
  "a b",
  "a:b",
  "? a",
  "-a",
  "&x a",
  "*x",
  "a#",
  "...",
  "é",
];
const VALUES = [
  ...[
    "x",
    "x  y",
    "0644",
    "-1",
    "1.0",
    "1e3",
    "1_0",
    "1:30",
    "0x1f",
    ".inf",
    ".5",
    "...",
    "~",
    "~x",
    "No",
    "null",
  ],
  ...[
    "2001-01-01",
    "a#b",
    "a #b",
    "a  # b: c",
    "salt://a/b",
    "$x",
    "a, b",
    "a]",
    "a {b}",
    "it's",
    'a "b"',
    "a - b",
  ],
  ...[
    "''",
    "'a: #b'",
    "'1' # c",
    '"yes"',
    '" a "',
    "[]",
    "{}",
    "[a]",
    "[ a ,1, on ]",
    "a *b",
    "a &b",
    "a ? b",
    "a :b",
  ],
];
const ODD_VALUES = [
  ...[
    "a: b",
    "a:",
    "a: #b",
    "a *b: c",
    "'a''b'",
    '"a\\n"',
    "'a'#b",
    "'a' b",
    "'a",
    '"a',
    "'a': b",
    "[a,]",
    "[a b]",
  ],
  ...[
    "[a: b]",
    "[a] # c",
    "[a] [b]",
    "[ ]",
    "[a",
    "b]",
    "{a: b}",
    "|",
    ">-",
    "&x a",
    "*x",
    "!!str 1",
    "-",
    "- a",
  ],
  ...["%a", "@a", "`a", "? a", "a\tb", "a\r", "\u00a0a", "a\u2028b", "=", "# c", ""],
];
const STRAY_LINES = [
  "",
  "   ",
  "# c",
  "      # c",
  "---",
  "...",
  "--- a",
  "%YAML 1.1",
  "x",
  "    x",
  "-",
  "\ta: 1",
];

function documentOf(dice: Dice): string {
  const pick = (usual: string[], odd: string[]) => dice.pick(dice.chance(0.04) ? odd : usual);
  const gap = () => dice.pick([" ", " ", "   "]);
  const block = (indent: number, depth: number, isList: boolean): string[] =>
    Array.from({ length: dice.between(1, 3) }, () => {
      const margin = " ".repeat(Math.max(0, indent + (dice.chance(0.03) ? dice.between(-2, 2) : 0)));
      const head = margin + (isList ? "-" : `${pick(KEYS, ODD_KEYS)}:`);
      if (depth > 3 || dice.chance(0.6))
        return [head + gap() + pick(VALUES, ODD_VALUES) + dice.pick(["", "", " "])];
      if (isList) {
        const lead = head + gap();
        const [first, ...others] = block(lead.length, depth + 1, dice.chance(0.05));
        return [lead + first.trimStart(), ...others];
      }
      const below = dice.chance(0.2) ? [] : block(indent + dice.between(0, 4), depth + 1, dice.chance(0.4));
      return [head + dice.pick(["", "", " ", " # c"]), ...below];
    }).flat();
  const lines = block(dice.pick([0, 0, 2]), 0, dice.chance(0.2));
  if (dice.chance(0.3)) lines.splice(dice.between(0, lines.length), 0, dice.pick(STRAY_LINES));
  return lines.join("\n") + dice.pick(["", "\n"]);
}

/** With each value's type, and the keys that were left empty. */
function shown(value): string {
  if (Array.isArray(value)) return `[${value.map(shown)}]`;
  if (!(value instanceof Map)) return pythonRepr(value);
  return `{${[...value].map(([key, item]) => `${shown(key)}: ${isEmptyValue(value, key) ? "" : shown(item)}`)}}`;
}

test("whatever the quick reader takes, the full one reads the same", () => {
  const dice = new Dice(1, "yaml");
  const rounds = 4000;
  let taken = 0;
  for (let round = 0; round < rounds; round++) {
    const text = documentOf(dice);
    const quick = loadSimpleYaml(text);
    if (quick === undefined) continue;
    taken++;
    expect(shown(quick), text).toBe(shown(loadYaml(text)));
  }
  expect(taken / rounds).toBeGreaterThan(0.3);
  expect(taken / rounds).toBeLessThan(0.9);
});

test("deep nesting is left to the full reader, which has the limit", () => {
  const nested = (depth: number) =>
    Array.from({ length: depth }, (_, at) => `${" ".repeat(at)}a:`).join("\n");
  expect(loadSimpleYaml(nested(50))).toEqual(loadYaml(nested(50)));
  expect(loadSimpleYaml(nested(300))).toBeUndefined();
});
