import { afterAll, beforeAll, expect, test } from "vitest";
import { encrypted, filesHolding, hasGpg, stopGpgAgent, tablesHolding } from "../../support/leaks.ts";
import { TestSandbox } from "../../support/sandbox.ts";
import { lines, reached, rowsOf, withFiles } from "./support.ts";

const [PLAIN, ENCRYPTED, RETURNED] = ["plain-7f3a9c", "encrypted-51be02", "returned-c40d18"];

let sandbox: TestSandbox;

beforeAll(async () => {
  sandbox = await TestSandbox.up({
    master: { log_level: "debug" },
    fleet: [{ id: "web1", config: { log_level: "debug" } }],
    files: {
      "pillar/top.sls": "base: {'*': [plain, vault, extra]}\n",
      "pillar/plain.sls": lines(
        `password: ${PLAIN}`,
        `shown: ${RETURNED}`,
        `mine_functions: {broken: {mine_function: file.read, path: /no/such/${PLAIN}}}`,
      ),
      "pillar/vault.sls": `token: ${ENCRYPTED}\n`,
      "pillar/extra.sls": "",
    },
  });
  if (hasGpg) sandbox.write("pillar/vault.sls", `#!yaml|gpg\ntoken: ${encrypted(sandbox, ENCRYPTED)}`);
});
afterAll(async () => {
  if (sandbox) stopGpgAgent(sandbox);
  await sandbox?.destroy();
});

const BROKEN_PILLARS = [
  `a: ${PLAIN}\n b: [${PLAIN}\n`,
  `{% set p = '${PLAIN}' %}a: {{ p + 1 }}`,
  `{% set p = '${PLAIN}' %}a: {{ {'k': 1}[p] }}`,
  `{% set p = '${PLAIN}' %}a: {{ salt['network.is_private'](p) }}`,
  `#!json\n{"a": ${PLAIN}}`,
];

const BROKEN_STATES = {
  yaml: "a:\n  test.nop:\n    - x: {{ pillar.password }}: {{ pillar.token }}: [\n",
  jinja: "{{ pillar.token + 1 }}",
  lookup: "{{ {'k': 1}[pillar.token] }}",
  call: "{{ salt['test.ping'](pillar.password, nope=pillar.token) }}",
  keyword: "{{ salt['test.echo']('a', bad=pillar.password) }}",
  arguments: lines(
    "unknown: {test.succeed_without_changes: [{name: x}, {retry: '{{ pillar.token }}'}]}",
    "mode: {file.managed: [{name: /no/such/file}, {mode: '{{ pillar.token }}'}, {contents: '{{ pillar.password }}'}]}",
    "absent: {no.such: [{password: '{{ pillar.token }}'}]}",
    "command: {cmd.run: [{name: 'false'}, {env: {TOKEN: '{{ pillar.token }}'}}]}",
  ),
};

test("a secret that no job returned is in no store and no log", async () => {
  expect(await sandbox.runJson("pillar.show_pillar", "web1")).toMatchObject({
    password: PLAIN,
    token: ENCRYPTED,
  });
  expect(await sandbox.runJson("pillar.explain", "web1", "token")).toMatchObject({ value: ENCRYPTED });
  expect((await sandbox.call("web1", "pillar.get", "token")).stdout).toContain(ENCRYPTED);
  expect(await reached(sandbox, "-C", "I@password:plain* and J@token:enc")).toEqual(["web1"]);
  expect(await sandbox.returns("web1", "mine.update")).toEqual({ web1: true });
  for (const [name, text] of Object.entries(BROKEN_STATES)) {
    sandbox.write(`states/${name}.sls`, text);
    expect((await sandbox.brine("web1", "state.apply", name)).code).toBe(1);
  }
  for (const argv of [
    ["cp.get_template", "salt://keyword.sls", sandbox.path("rendered")],
    ["cmd.run", `echo ${BROKEN_STATES.keyword}`, "template=jinja"],
  ])
    expect((await sandbox.brine("web1", ...argv)).stdout).toContain("are not valid: bad");
  expect((await sandbox.run("state.check", `mods=${Object.keys(BROKEN_STATES)}`)).code).toBe(1);
  for (const text of BROKEN_PILLARS) {
    await withFiles(sandbox, { "pillar/extra.sls": text }, async () => {
      const failures = await Promise.all([
        sandbox.brine("-C", "web1 or I@a:b", "pillar.items"),
        sandbox.run("pillar.check"),
      ]);
      for (const { stdout } of failures) {
        expect(stdout).toContain("extra.sls");
        expect(stdout).not.toContain(PLAIN);
      }
    });
  }

  // The value that a job did return shows that the search looks in the right places.
  const jid = await sandbox.publish("web1", "pillar.get", "shown");
  await sandbox.closed(jid);
  await rowsOf(sandbox, "select value from brine.returns where jid = $1", [jid]);
  expect(await tablesHolding(sandbox, RETURNED)).not.toEqual([]);
  expect(filesHolding(sandbox, RETURNED)).toContainEqual(expect.stringContaining("broker"));
  expect(sandbox.read("log/master.log")).toContain("vault.sls");
  for (const secret of [PLAIN, ENCRYPTED]) {
    expect(await tablesHolding(sandbox, secret)).toEqual([]);
    expect(filesHolding(sandbox, secret)).toEqual([]);
  }
});
