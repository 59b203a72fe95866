import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { dict, fromPlain, toPlain } from "../../../libs/python/index.ts";
import { actionsIn } from "../../../libs/reactor/actions.ts";
import { MinionTemplates } from "../../../libs/sls/index.ts";
import { loadYaml } from "../../../libs/yaml/index.ts";

const facts = { id: "master", grains: dict(), pillar: dict(), opts: dict() };
const templates = new MinionTemplates({ files: {}, site: undefined, facts: () => facts });
const render = async (text, x) =>
  toPlain(
    await templates.renderGuarded(
      { path: "r.sls", sls: "", saltenv: "base", text },
      dict({ x: fromPlain(x) }),
    ),
  );

describe("event data adds no YAML", () => {
  const pieces = [
    "\n",
    "\r",
    "\u0085",
    "\u2028",
    "  ",
    "b: c",
    "- ",
    '"',
    "'",
    "\\",
    " #",
    ",",
    "]",
    "}",
    "{",
    "&a",
    "*a",
    "|",
  ];
  const texts = fc
    .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 8 })
    .map((parts) => parts.join(""));

  test.for([
    ["a: {{ x }}", (x) => x],
    ["a: say {{ x }}!", (x) => `say ${x}!`],
    ['a: "{{ x }}"', (x) => x],
    ["a: '{{ x }}'", (x) => x],
    ["a: |\n  {{ x }}\n", (x) => `${x}\n`],
    ["a: 1 # {{ x }}", () => 1],
    ["a: [{{ x }}, {k: {{ x }}}]", (x) => [x, { k: x }]],
    ["a: {{ x | json }}", (x) => x],
    ["a: {{ {'k': [x]} }}", (x) => ({ k: [x] })],
    ["a: '{{ [x] | json }}'", (x) => JSON.stringify([x])],
    ["a:\n  {{ {'k': x} | yaml(False) | indent(2) }}", (x) => ({ k: x })],
    ["{% macro m(v) %}k: {{ v }}\nj: 2{% endmacro %}a:\n  {{ m(x) | indent(2) }}", (x) => ({ k: x, j: 2 })],
    ["{% set s %}<{{ x }}>{% endset %}a: {{ s == '<' ~ x ~ '>' }}", () => true],
    ["{% load_yaml as y %}k: {{ x }}{% endload %}a: {{ y | length }}", () => 1],
    ["a: [{% for v in [x, x] %}{{ v }}{{ ',' if not loop.last }}{% endfor %}]", (x) => [x, x]],
  ])("%s", ([template, wanted]) =>
    fc.assert(
      fc.asyncProperty(texts, async (x) => {
        expect(await render(template, x)).toEqual({ a: wanted(x) });
      }),
      { seed: 16, numRuns: 60 },
    ),
  );

  test("a simple word is typed as in Salt, and json keeps it text", async () => {
    expect(await render("a: {{ x }}\nb: {{ x | json }}\nk_{{ x }}: 1", "2.5")).toEqual({
      a: 2.5,
      b: "2.5",
      "k_2.5": 1,
    });
  });
});

describe("actions", () => {
  const read = (text) =>
    actionsIn(loadYaml(text)).map(({ call, ...action }) => ({
      ...action,
      ...call,
      args: toPlain(call.args),
      kwargs: toPlain(call.kwargs),
    }));

  test.for([
    [
      "a: {local.state.apply: [tgt: 7, arg: [web, test=True], kwarg: {queue: true}]}",
      { args: ["web"], kwargs: { test: true, queue: true }, job: { target: { type: "glob", expr: "7" } } },
    ],
    [
      "a: {cmd.cmd.run: [tgt: [x, y], expr_form: list, args: [cmd: n=1]]}",
      { kind: "local", kwargs: { cmd: "n=1" }, job: { target: { type: "list", expr: ["x", "y"] } } },
    ],
    [
      "a: {local: [test.ping, tgt: '*', batch: 10%, queue_for: 60]}",
      { fun: "test.ping", job: { batch: { sizes: "10%" }, queueSeconds: 60 } },
    ],
    [
      "a: {local.test.ping: [tgt: x, require: [b], ret: smtp]}",
      { note: "These keys change nothing here: require, ret." },
    ],
    [
      "a: {wheel.key.accept: [match: x, order: 1]}",
      { kind: "wheel", kwargs: { match: "x" }, note: expect.stringContaining("order") },
    ],
    ["a: runner.fileserver.update", { kind: "runner", fun: "fileserver.update", args: [] }],
  ])("%s", ([text, wanted]) => expect(read(text)).toMatchObject([wanted]));

  test.for([
    ["- a", "must map"],
    ["a: {local.test.ping: []}", "in the action 'a': missing required argument: 'tgt'"],
    ["a: {local.test.ping: [tgt: x, subset: 0]}", "subset"],
    ["a: {local.test.ping: [tgt: x, stray]}", "a key with a value"],
    ["a: {local.test.ping: [tgt: x, kwarg: text]}", "'kwarg' must be a mapping"],
    ["a: {pkg.installed: []}", "local., runner. or wheel."],
    ["a: {caller.cmd.run: []}", "no reactor on minions"],
    ["include: [b]", "has no include"],
  ])("%s is refused", ([text, problem]) => expect(() => read(text)).toThrow(problem));
});
