import fc from "fast-check";
import { expect, test } from "vitest";
import { findBuiltin } from "../../../libs/template/filters/index.ts";
import { TemplateError } from "../../../libs/template/index.ts";
import { failureOf, render } from "./harness.ts";
import recorded from "./recorded.json" with { type: "json" };

const SEED = 20240131;
const VALUES = [
  "0",
  "-1",
  "3",
  "2.5",
  "none",
  "true",
  "''",
  "'a,b'",
  "[]",
  "[1, 'a']",
  "(1, 2)",
  "{'a': [1]}",
  "nope",
  "range",
];

/** A template either renders or fails with a reason of its own; JavaScript's errors never get out. */
function expectOrderlyEnd(source: string): void {
  try {
    expect(render(source)).not.toMatch(/\[object |native code|undefined/);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    expect(error.cause).toBeUndefined();
    expect(error.line).toBeGreaterThan(0);
  }
}

test("no run of tokens crashes the parser", () => {
  const words =
    "{{ }} {% %} {# #} - + ( ) [ ] { } , : . | ~ * ** = ' \" \\ \n 1 1.5 x if else for in is not set endif endfor raw endraw macro call block from import with".split(
      " ",
    );
  const soup = fc.array(fc.constantFrom(...words), { maxLength: 14 }).map((parts) => parts.join(" "));
  const sources = fc.oneof(
    soup,
    soup.map((text) => `{{ ${text} }}`),
    soup.map((text) => `{% ${text} %}`),
    fc.string({ unit: "binary" }),
  );
  fc.assert(fc.property(sources, expectOrderlyEnd), { seed: SEED, numRuns: 3000 });
});

test("no filter or method crashes on the wrong arguments", () => {
  const names = [
    ...new Set(recorded.cases.flatMap(([source]) => String(source).match(/(?<=[|.] ?)[a-z]\w+/g) ?? [])),
  ];
  const value = fc.constantFrom(...VALUES);
  const calls = fc
    .tuple(value, fc.constantFrom(...names), fc.array(value, { maxLength: 3 }))
    .map(
      ([subject, name, args]) =>
        `{{ (${subject})${findBuiltin("filter", name) ? "|" : "."}${name}(${args}) }}`,
    );
  fc.assert(fc.property(calls, expectOrderlyEnd), { seed: SEED, numRuns: 6000 });
});

test("nothing of JavaScript's is within reach", () => {
  const subjects = [
    ...VALUES.slice(0, -2),
    "range",
    "range(1)",
    "namespace()",
    "cycler(1)",
    "loop",
    "f",
    "self",
    "''.join",
    "{}.keys()",
  ];
  const names = [
    "constructor",
    "__proto__",
    "prototype",
    "toString",
    "valueOf",
    "call",
    "typeName",
    "mapping",
    "__class__",
  ];
  for (const name of names) {
    const probes = subjects.flatMap((subject) => [
      `(${subject}).${name}`,
      `(${subject})['${name}']`,
      `(${subject}) | attr('${name}')`,
    ]);
    const checks = [name, ...probes].map((probe) => `{{ ${probe} is defined }}`).join("");
    expect(render(`{% macro f() %}{% endmacro %}{% for _ in [1] %}${checks}{% endfor %}`)).not.toContain(
      "True",
    );
    if (name !== "mapping") expect(failureOf(`{{ 1 is ${name} }}`).missing?.name).toBe(name);
    expect(failureOf(`{{ 1 | ${name} }}`).missing?.name).toBe(name);
  }
});

test("text without tags passes through", () => {
  const texts = fc.string({ unit: "binary" }).filter((text) => !/[{\r]/.test(text));
  fc.assert(
    fc.property(texts, (text) => render(text) === text),
    { seed: SEED },
  );
});
