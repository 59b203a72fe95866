import { expect, test } from "vitest";
import { packageList, parseRequirement } from "../../../../libs/host/pip/index.ts";

test.each([
  ["a", "1", true],
  ["a==1.0", "1.0.0", true],
  ["a == 1.0", "1.0+deb1", true],
  ["a==1.0+x", "1.0+y", false],
  ["a==1.4.*", "1.4.9", true],
  ["a==1.4.*", "1.40", false],
  ["a!=1.4.*", "1.5", true],
  ["a>=1.9,<2", "1.10", true],
  ["a<2", "2.0rc1", false],
  ["a<2.0rc2", "2.0rc1", true],
  ["a>1.0", "1.0.post1", false],
  ["a>=1.0a1", "1.0.dev3", false],
  ["a>=1.0", "1.0-1", true],
  ["a~=1.4.2", "1.4.9", true],
  ["a~=1.4.2", "1.5", false],
  ["a~=1.4", "1.9", true],
  ["a>=2020", "1!1.0", true],
  ["/srv/my-lib-1.0.tar.gz", "1.0", true],
  ["https://example.test/a-1.1-py3-none-any.whl", "1.0", false],
  ["a===1.0", "1.0.0", false],
])("%s against %s", (line, version, isMet) => {
  expect(parseRequirement(line).isMetBy?.(version)).toBe(isMet);
});

test("what only pip can judge is left to it", () => {
  for (const line of ["a[b]", "a; python_version < '3'"])
    expect(parseRequirement(line)).toEqual({ name: "a" });
  for (const line of ["/srv/a", ".", "v1.0.tar.gz", "git+https://example.test/a"])
    expect(parseRequirement(line)).toEqual({});
  expect(parseRequirement("git+ssh://git@example.test/x#egg=a").name).toBe("a");
});

test("commas part packages, but not bounds or extras", () => {
  expect(packageList.convert("a>=1, <2,b[c,d], e>1;<3")).toEqual(["a>=1, <2", "b[c,d]", "e>1,<3"]);
});
