import { describe, expect, test } from "vitest";
import { dict, fromPlain, isDict, type Value } from "../../../libs/python/index.ts";
import { renderTemplate } from "../../../libs/template/index.ts";
import { failureOf, hostWith, render } from "./harness.ts";

describe("functions", () => {
  test("both spellings pass plain values", () => {
    const calls: Value[] = [];
    const callFunction = (name: string, args: Value[], kwargs: Value) => calls.push([name, args, kwargs]);
    const source = "{{ salt['a.b']((1, 2), k={'x': range(1)}) }}{{ salt.a.b({'y': 1}.keys()) }}";
    expect(render(source, { hasFunction: () => true, callFunction })).toBe("12");
    expect(calls).toEqual(
      fromPlain([
        ["a.b", [[1, 2]], { k: { x: [0] } }],
        ["a.b", [["y"]], {}],
      ]),
    );
  });

  test("a template can ask whether a function exists", () => {
    const source =
      "{{ 'a.b' in salt }} {{ 'a.c' in salt }} {{ salt['a.c'] is defined }} {{ salt.get('a.b')() }}";
    expect(render(source, { functions: { "a.b": () => 1 } })).toBe("True False False 1");
  });

  test("changes to the host's variables reach it, as plain data", () => {
    const host = hostWith({ variables: { pillar: {} } });
    renderTemplate("{% do pillar.update(a=(1, {'b': (2,)})) %}", "a.sls", host);
    expect(host.variables.get("pillar")).toEqual(fromPlain({ a: [1, { b: [2] }] }));
  });
});

describe("promises", () => {
  test("each function runs once and in order, wherever it is called", async () => {
    let calls = 0;
    const files: Record<string, string> = {
      "m.j": "{% macro f(x=salt.a.next()) %}{{ x }}{{ caller() }}{% endmacro %}",
    };
    const host = hostWith({
      functions: { "a.next": async () => ++calls },
      load: async (path) => files[path],
    });
    const source =
      "{% from 'm.j' import f %}{% for x in [salt.a.next(), salt.a.next()] if salt.a.next() < 4 %}" +
      "{{ x }}{% call f() %}{{ none or salt.a.next() }}{% endcall %}{% endfor %}" +
      "{% filter replace('x', salt.a.next()) %}x{{ salt.a.next() }}{% endfilter %}";
    expect(await renderTemplate(source, "a.sls", host)).toBe("14587");
    expect(calls).toBe(8);
  });

  test("a function can change the template's own dict", async () => {
    const mark = async (target: Value) => (isDict(target) ? target.set("seen", true) : dict());
    const source = "{% set d = {} %}{{ salt.a.mark(d) is sameas d }} {{ d }}";
    const host = hostWith({ functions: { "a.mark": mark } });
    expect(await renderTemplate(source, "a.sls", host)).toBe("True {'seen': True}");
  });

  test("renders that overlap, each with thousands of waits, stay apart", async () => {
    const source =
      "{% set l = [] %}{% for i in range(5000) %}{% do l.append(salt.a.n()) %}{% endfor %}{{ l | sum }}";
    const renders = [1, 2].map((n) =>
      renderTemplate(source, "a.sls", hostWith({ functions: { "a.n": async () => n } })),
    );
    expect(await Promise.all(renders)).toEqual(["5000", "10000"]);
  });

  test("a rejection is an error at the calling line", async () => {
    const host = hostWith({ functions: { "a.b": () => Promise.reject(new Error("no luck")) } });
    await expect(renderTemplate("\n{{ salt.a.b() }}", "a.sls", host)).rejects.toMatchObject({
      line: 2,
      reason: "a.b failed: no luck",
    });
  });
});

describe("errors", () => {
  test("they name the template and line of the fault", () => {
    const files = { "m.j": "\n{% macro f() %}\n{{ nope }}{% endmacro %}", "bad.j": "\n{% if 1 %}\n\n" };
    expect(failureOf("{% from 'm.j' import f %}{{ f() }}", { files }).message).toBe(
      "m.j, line 3: 'nope' is undefined",
    );
    expect(failureOf("{% include 'bad.j' %}", { files })).toMatchObject({ file: "bad.j", line: 2 });
    expect(failureOf("\r\n\r\n{{ 1 + 'a' }}")).toMatchObject({ file: "app/init.sls", line: 3 });
    expect(failureOf("{% include tpldir ~ '/x' %}", { variables: { tpldir: "app" } }).reason).toContain(
      "'app/x'",
    );
  });

  test.each([
    ["{{ salt['http.query']('x') }}", "function", "http.query"],
    ["{{ salt.http.query('x') }}", "function", "http.query"],
    ["{{ 'x' | dns_check(80) }}", "filter", "dns_check"],
    ["{{ ['x'] | map('json_query') }}", "filter", "json_query"],
    ["{% if 1 is shiny %}{% endif %}", "test", "shiny"],
  ])("%s is refused by name", (source, kind, name) => {
    const error = failureOf(source);
    expect(error.missing).toEqual({ kind, name });
    expect(error.reason).toContain(name);
  });

  test.each([
    "{{ {}[secret] }}",
    "{{ {}.pop(secret) }}",
    "{{ [].index(secret) }}",
    "{{ secret + 1 }}",
    "{{ '%d' % secret }}",
    "{{ ('{' ~ secret ~ '}').format() }}",
    "{{ 'a' | regex_search('(?P<' ~ secret) }}",
    "{{ ('[' ~ secret) | load_yaml }}",
    "{{ secret | load_json }}",
    "{{ secret | strftime }}",
    "{{ salt[secret ~ '.a b']() }}",
    "{% include secret ~ '.j' %}",
    "{{ 1 'hunter2' }}",
  ])("%s quotes no value", (source) => {
    expect(failureOf(source, { variables: { secret: "hunter2" } }).message).not.toContain("hunter2");
  });

  test.each(["../../x", "a/../../x", "/x"])("the path %s never reaches the host", (path) => {
    const load = () => "leaked";
    expect(failureOf(`{% include '${path}' ignore missing %}`, { load }).reason).toContain("leaves the root");
  });
});

describe("results that vary", () => {
  test("random filters give the right shape", () => {
    const source =
      "{{ 8 | random_str }} {{ 'AC:DE:48' | gen_mac }} {{ 99 | random_hash }} {{ [1, 2] | random }}";
    expect(render(source)).toMatch(/^[\w+/]{8} AC:DE:48(:[\dA-F]{2}){3} [\da-f]{32} [12]$/);
    expect(render("{{ lipsum(2, false, 3, 4) | wordcount }}")).toBe("6");
  });

  test("a seed fixes a shuffle", () => {
    const source = "{{ range(20) | random_shuffle(seed='a') }}";
    expect(render(source)).toBe(render(source));
    expect(render("{{ range(3) | random_sample(3) | sort }}")).toBe("[0, 1, 2]");
  });

  test("dates are in local time", () => {
    expect(render("{{ '2024/12/30 15:04' | strftime('%a %-d %b %Y %I:%M %p, %G-W%V, day %j') }}")).toBe(
      "Mon 30 Dec 2024 03:04 PM, 2025-W01, day 365",
    );
  });
});
