import { expect, test } from "vitest";
import {
  compilePythonRegex,
  expandReplacement,
  globMatches,
  globToRegExp,
  TimeLimitError,
  withTimeLimit,
} from "../../../libs/python/index.ts";

test.each([
  ["a*", "a/b\nc", true],
  ["?", "😀", true],
  ["[!]a]", "b", true],
  ["[!]", "[!]", true],
  ["[a-]", "-", true],
  ["[!z-a]", "m", true],
  ["[\\]", "\\", true],
  ["*a*1", "a11", true],
  ["*ab*b", "ab", false],
  ["a", "a\n", false],
])("glob %j on %j is %s", (pattern, text, expected) => {
  expect(globMatches(pattern, text)).toBe(expected);
  expect(globToRegExp(pattern).test(text)).toBe(expected);
});

test("a glob with many stars doesn't blow up", () => {
  expect(globMatches(`${"*a".repeat(50)}*b`, "a".repeat(10_000))).toBe(false);
});

test.each([
  ["a$", "a\n", "a"],
  ["a\\Z", "a\n", undefined],
  [".+", "a\rb\nc", "a\rb"],
  ["(?s).+", "a\nb", "a\nb"],
  ["(?m)^b$", "a\nb\nc", "b"],
  ["(?m)^b", "a\rb", undefined],
  ["\\w+", "-Zürich-", "Zürich"],
  ["(?a)\\w+", "Zürich", "Z"],
  ["\\d", "٣", "٣"],
  ["\\bch", "Züch", undefined],
  ["[^\\W\\d]+", "1é2", "é"],
  ["[\\W1]+", "a-1b", "-1"],
  ["(?i:[a-c])b", "AB Cb", "Cb"],
  ["(?i)a(?-i:b)", "AB Ab", "Ab"],
  ["(?x) a [ ] b # note", "a b", "a b"],
  ["(?P<c>.)(?P=c)", "abb", "bb"],
  ["(x)?a\\1", "a", undefined],
  ["(x)?a\\1", "xaxb", "xax"],
  ["a{,2}{x}\\-\\101", "aaa{x}-A", "aa{x}-A"],
  ["[]a]+", "]a", "]a"],
])("regex %j finds in %j: %j", (source, text, found) => {
  expect(compilePythonRegex(source).exec(text)?.[0]).toBe(found);
});

test.each([
  ["(a)?(?(1)b)", "conditional group"],
  ["a++", "possessive"],
  ["\\N{DASH}", "named character"],
  ["(?<=a+)b", "fixed width"],
  ["\\q", "bad escape"],
  ["\\2(a)", "no group 2"],
  ["(".repeat(500), "nesting"],
  ["\\b".repeat(500), "not supported"],
  [".".repeat(20_000), "not supported"],
])("bad regex %# is refused by name", (source, cause) => {
  expect(() => compilePythonRegex(source)).toThrow(cause);
});

test("replacement templates are Python's", () => {
  const match = compilePythonRegex("(?P<key>\\w+)=(x)?").exec("port=") as RegExpExecArray;
  expect(expandReplacement("\\g<key>\\t\\g<1>0\\2$1\\\\\\.\\101\\g<0>", match)).toBe(
    "port\tport0$1\\\\.Aport=",
  );
  for (const template of ["\\3", "\\g<other>", "\\d", "a\\"]) {
    expect(() => expandReplacement(template, match)).toThrow("replacement");
  }
});

test("a time limit passes results and errors through, and stops endless work even when nested", () => {
  expect(withTimeLimit(10_000, () => withTimeLimit(10_000, () => 7))).toBe(7);
  expect(() => withTimeLimit(10_000, () => JSON.parse("{"))).toThrow(SyntaxError);
  const endless = () => /(a+)+b/.test("a".repeat(80));
  expect(() => withTimeLimit(20, () => withTimeLimit(60_000, endless))).toThrow(TimeLimitError);
});
