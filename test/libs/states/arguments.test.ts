import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { minionWith } from "./tree.ts";

async function run(state: string, opts = {}) {
  const files = {
    "top.sls": "base: {'*': [a]}",
    "a.sls": `<root>/x: {${state}}`,
    "tree/t": "{{ port }} {{ host | default('-') }}",
  };
  const { call, root } = await minionWith(files, { opts });
  const check = (await call("state.check")).value;
  const [result] = (await call("state.apply")).states;
  return { check, result, read: (path) => readFileSync(join(root, path), "utf8") };
}

test.each([
  ["file.absent", "mode: 644", "file.absent ignores the argument 'mode'."],
  ["file.managed", "mdoe: 644", "file.managed ignores the argument 'mdoe'. Did you mean 'mode'?"],
  ["file.managed", "requires: [b]", "file.managed ignores the argument 'requires'. Did you mean 'require'?"],
  ["cmd.wait", "user: me", "cmd.wait ignores the argument 'user'. Did you mean 'runas'?"],
  ["file.touch", "state: x", "file.touch ignores the argument 'state'."],
])("%s warns of %s, or refuses it under the strict rule", async (fun, argument, warning) => {
  const counted = { [`${fun}:${argument.split(":")[0]}`]: 1 };
  const lenient = await run(`${fun}: [${argument}]`);
  expect(lenient.result).toMatchObject({ result: true, warnings: [warning] });
  expect(lenient.check).toMatchObject({ errors: [], ignored: counted });
  expect(lenient.check.missing.arguments).toEqual({});
  const strict = await run(`${fun}: [${argument}]`, { state_strict_arguments: true });
  expect(strict.result.result).toBe(false);
  expect(strict.check.missing.arguments).toEqual(counted);
});

test.each([
  ["file.managed", "selinux", "{setype: t}"],
  ["file.absent", "provider", "x"],
  ["file.recurse", "mode", "644"],
  ["archive.extracted", "extract_perms", "False"],
  ["file.touch", "makedir", "True"],
])("%s refuses %s, as Salt doesn't ignore it", async (fun, key, value) => {
  const { check, result } = await run(`${fun}: [${key}: ${value}]`);
  expect(result).toMatchObject({ result: false, comment: expect.stringContaining(`argument '${key}'`) });
  expect(check.missing.arguments).toEqual({ [`${fun}:${key}`]: 1 });
});

test("an argument that Brine lacks asks for nothing at Salt's default", async () => {
  const { result } = await run("file.managed: [selinux: null, fire_event: False]");
  expect([result.result, result.warnings]).toEqual([true, undefined]);
});

test("'owner' means 'user'", async () => {
  expect((await run("file.managed: [owner: ghost]")).result.comment).toMatch(/User ghost is not available/);
});

test.each([
  ["file.managed", "salt://tree/t", "x"],
  ["file.recurse", "salt://tree", "x/t"],
])("further arguments of %s reach its template, below the context", async (fun, source, path) => {
  const state = `${fun}: [source: '${source}', template: jinja, port: 80, host: a, context: {host: b}]`;
  const { check, result, read } = await run(state, { state_strict_arguments: true });
  expect([result.warnings, read(path), check.errors, check.ignored]).toEqual([undefined, "80 b", [], {}]);
});

test("a template variable that looks like a misspelt argument gets a warning", async () => {
  const { result } = await run("file.managed: [contents: a, template: jinja, requires: [b]]");
  expect(result.warnings).toEqual([expect.stringMatching(/only hands .*'requires'.* mean 'require'/)]);
});
