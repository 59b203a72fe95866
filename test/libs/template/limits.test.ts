import { expect, test } from "vitest";
import { failureOf, render } from "./harness.ts";

const files = { "self.j": "{% include 'self.j' %}", "circle.j": "{% extends 'circle.j' %}" };
const functions = { "a.b": () => null };

function repeatedly(start: string, step: string): string {
  return `{% set n = namespace(v=${start}) %}{% for _ in range(100) %}{% set n.v = ${step} %}{% endfor %}`;
}

test.each([
  ["{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", /steps/],
  ["{% set l = [1] %}{% for x in l %}{% do l.append(x) %}{% endfor %}", /limit/],
  ["{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", /recursion/],
  ["{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", /recursion/],
  ["{% include 'self.j' %}", /recursion/],
  ["{% extends 'circle.j' %}", /recursion/],
  ["{{ 'a' * 10**10 }}", /size limit/],
  ["{{ [0] * 10**10 }}", /size limit/],
  ["{{ 10 ** (10 ** 10) }}", /size limit/],
  ["{{ range(10**10) }}", /too big/],
  ["{{ 'a'.center(10**10) }}", /size limit/],
  ["{{ '%9999999999d' % 1 }}", /size limit/],
  ["{{ ('a' * 10**5).replace('a', 'b' * 10**5) }}", /size limit/],
  ["{{ '::/0' | network_hosts }}", /size limit/],
  ["{{ range(99) | permutations | list }}", /steps/],
  ["{% for _ in range(99999) %}{{ 'a' * 999 }}{% endfor %}", /limit/],
  [repeatedly("'a'", "n.v ~ n.v"), /size limit/],
  [repeatedly("[1]", "n.v + n.v"), /size limit/],
  [repeatedly("3", "n.v * n.v"), /size limit/],
  [`${repeatedly("'a' * 999", "[n.v, n.v]")}{{ n.v }}`, /size limit/],
  [`${repeatedly("'a' * 999", "[n.v, n.v]")}{{ n.v | json }}`, /size limit/],
  [`${repeatedly("'a' * 999", "(n.v, n.v)")}{{ salt.a.b(n.v) }}`, /size limit/],
  ["{% set l = [] %}{% do l.append({'a': l}) %}", /contain itself/],
  ["{% set n = namespace() %}{% set n.v = n %}{{ n }}", /contains itself/],
  ["{{ ('a' * 50 ~ '!') | regex_match('(a+)+$') }}", /time limit/],
  [`{{ ${"(".repeat(5000)}1${")".repeat(5000)} }}`, /nested too deeply/],
])("limit %#", { timeout: 30_000 }, (source, reason) => {
  expect(failureOf(source, { files, functions }).reason).toMatch(reason);
});

test("large but reasonable work is within the limits", () => {
  const source =
    "{% set n = namespace(text='', hosts={}) %}{% for i in range(20000) %}" +
    "{% set n.text = n.text ~ 'host%05d ' % i %}{% do n.hosts.update({i: {'id': i | string}}) %}" +
    "{% endfor %}{{ n.text | length }} {{ n.hosts | dictsort | length }}";
  expect(render(source)).toBe("200000 20000");
});
