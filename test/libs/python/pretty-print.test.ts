import { expect, it } from "vitest";
import { dict, prettyPrint } from "../../../libs/python/index.ts";

it("sorts keys and stays on one line when it fits", () => {
  expect(prettyPrint(dict({ b: [true], a: null }))).toBe("{'a': None, 'b': [True]}");
});

it("gives each member a line when it doesn't", () => {
  const word = "x".repeat(40);
  expect(prettyPrint(dict({ b: [word, word], a: 1 }))).toBe(
    `{'a': 1,\n 'b': ['${word}',\n       '${word}']}`,
  );
});

it("splits long text at line ends and between words", () => {
  expect(prettyPrint(`a\n${"word ".repeat(16)}`)).toBe(`('a\\n'\n '${"word ".repeat(15)}'\n 'word ')`);
});
