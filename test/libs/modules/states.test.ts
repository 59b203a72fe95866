import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { apply, minionWith } from "../states/tree.ts";

const like = (pattern: RegExp) => expect.stringMatching(pattern);
const one = async (fun: string, args: string, ...words: string[]) =>
  (await apply(`x: {${fun}: [${args}]}`, ...words)).byId.x;

describe("cmd", () => {
  test.for([
    [
      "name: 'echo out; echo err >&2; exit 4'",
      { result: false, changes: { retcode: 4, stdout: "out", stderr: "err" } },
    ],
    ["name: exit 4, success_retcodes: [4]", { result: true, comment: 'Command "exit 4" run' }],
    ["name: cat, stdin: given", { changes: { stdout: "given" } }],
    ["name: echo secret, hide_output: true", { changes: { stdout: "" } }],
    ["name: sleep 60, timeout: 0.05", { result: false, changes: { stdout: like(/Timed out/) } }],
    ["name: sleep 60, timeout: 0.05, ignore_timeout: true", { result: true, changes: { retcode: 0 } }],
    [
      "name: pwd, cwd: /no/such",
      { result: false, comment: 'Desired working directory "/no/such" is not available' },
    ],
    ["name: id, user: nobody", { result: true, warnings: [like(/argument 'user'/)] }],
    [
      `name: 'echo log; echo changed=yes comment=\\"did it\\" n=1', stateful: true`,
      { result: true, comment: "did it", changes: { changed: "yes", n: "1", stdout: "log", retcode: 0 } },
    ],
    [
      `name: cat, stdin: '{"changed": true, "comment": "json"}', stateful: true`,
      { comment: "json", changes: { stdout: "" } },
    ],
    [
      "name: echo just words, stateful: true",
      { result: false, comment: like(/^Failed parsing script output/) },
    ],
    ["name: echo changed=maybe, stateful: true", { result: false, comment: like(/yes or no/) }],
  ] as const)("run with %s", async ([args, expected]) => {
    expect(await one("cmd.run", args)).toMatchObject(expected);
  });

  const canMount = process.getuid?.() === 0 && spawnSync("unshare", ["--mount", "true"]).status === 0;
  test.skipIf(!canMount)(
    "root runs the command inside another root (needs root and mount namespaces)",
    async () => {
      const { call, root } = await minionWith({
        "a.sls":
          "x: {cmd.run: [name: 'test -c /dev/null && test ! -e /etc && echo in > /made', root: <root>]}",
      });
      const libraries = execFileSync("ldd", ["/bin/sh"], { encoding: "utf8" }).match(/\/\S+/g) ?? [];
      for (const path of ["/bin/sh", ...libraries]) cpSync(path, join(root, path), { dereference: true });
      mkdirSync(join(root, "dev"));
      expect((await call("state.apply", "a")).summary).toBe("x:true+");
      expect(readFileSync(join(root, "made"), "utf8")).toBe("in\n");
      expect(readdirSync(join(root, "dev"))).toEqual([]);
    },
  );

  test("test mode runs only the test_name of a stateful command", async () => {
    const state = await one("cmd.run", "name: exit 1, stateful: [test_name: echo changed=yes]", "test=True");
    expect(state).toMatchObject({ result: null, changes: { changed: "yes" } });
  });

  test("scripts take arguments from their name, are templates, and can wait", async () => {
    const { call } = await minionWith({
      "s.sh": "#!/bin/sh\necho {{ a }} {{ timeout }} $1",
      "a.sls": `
        x: {cmd.script: [name: 'salt://s.sh arg', template: jinja, defaults: {a: 1, timeout: 2}, context: {a: 3}]}
        idle: {cmd.wait_script: [source: 'salt://s.sh']}
        woken: {cmd.wait_script: [source: 'salt://s.sh', watch: [x]]}
        gone: {cmd.script: [source: 'salt://gone.sh']}`,
    });
    const { summary, byId } = await call("state.apply", "a");
    expect(summary).toBe("x:true+ idle:true woken:true+ gone:false+");
    expect(byId.x?.changes.stdout).toBe("3 2 arg");
    expect(byId.gone?.comment).toMatch(/gone.sh/);
  });
});

describe("module", () => {
  test.for([
    [
      "test.echo: [text: a], 'test.echo:2': [b]",
      { result: true, changes: { "test.echo": "a", "test.echo:2": "b" } },
    ],
    ["test.false: ", { result: false, comment: "'test.false': False" }],
    ["cmd.run_all: ['false']", { result: false }],
    ["no.such: [], test.ping: []", { result: false, comment: "Unavailable function: no.such.", changes: {} }],
    [
      "name: test.echo, text: a",
      { result: true, comment: "Module function test.echo executed", changes: { ret: "a" } },
    ],
    [
      "name: test.arg, args: [1], kwargs: {k: 2}, m_name: n",
      { changes: { ret: { args: [1], kwargs: { k: 2, name: "n" } } } },
    ],
    ["name: test.echo", { result: false, comment: like(/missing required argument: 'text'/) }],
    ["name: no.such", { result: false, comment: "Module function no.such is not available" }],
    ["name: state.high, data: {y: test.fail_without_changes}", { result: false, comment: like(/executed/) }],
  ] as const)("run with %s", async ([args, expected]) => {
    expect(await one("module.run", args)).toMatchObject(expected);
  });

  test("nothing is called in test mode, nor by a wait that nothing woke", async () => {
    expect(await one("module.run", "test.false: []", "test=True")).toMatchObject({ result: null });
    expect(await one("module.run", "name: test.false", "test=True")).toMatchObject({ result: null });
    const wait = (id: string, more: string) => `${id}: {module.wait: [test.ping: [], ${more}]}\n`;
    const reply = await apply(
      `new: test.succeed_with_changes\n${wait("idle", "")}${wait("woken", "watch: [new]")}`,
    );
    expect(reply.summary).toBe("new:true+ idle:true woken:true+");
  });
});

describe("grains", () => {
  test.for([
    ["present", ["g:deep", "value=1"], undefined, { deep: 1 }],
    ["present", ["g|deep", "value=1", "delimiter=|"], "{kept: 2}", { kept: 2, deep: 1 }],
    ["present", ["g", "value=[1]", "force=True"], "old", [1]],
    ["absent", ["g"], "old", null],
    ["absent", ["g", "destructive=True"], "old", "unset"],
    ["list_present", ["g", "value=[a, b]"], undefined, ["a", "b"]],
    ["list_present", ["g", "value=[a, b]"], "[b]", ["b", "a"]],
    ["list_absent", ["g", "value=[a, c]"], "[a, b]", ["b"]],
    ["append", ["g", "value=b"], "[a]", ["a", "b"]],
    ["append", ["g", "value=b", "convert=True"], "a", ["a", "b"]],
  ] as const)("%s %j predicts, changes, and then rests", async ([fun, words, before, after]) => {
    const { call } = await minionWith({});
    if (before) await call("grains.setval", "g", before);
    const single = async (...more: string[]) =>
      (await call("state.single", `grains.${fun}`, ...words, ...more)).summary;
    expect(await single("test=True")).toMatch(/:null\+$/);
    expect(await single()).toMatch(/:true\+$/);
    expect(await single()).toMatch(/:true$/);
    expect((await call("grains.get", "g", "unset")).value).toEqual(after);
  });

  test("later states see a new grain, and a wrong kind of grain fails", async () => {
    const reply = await apply(`
      early: {grains.exists: [name: g]}
      set: {grains.present: [name: g, value: text]}
      late: {grains.exists: [name: g]}
      list: {grains.list_present: [name: g, value: a]}
      unforced: {grains.present: [name: g, value: [a]]}
      <root>/f: {file.managed: [contents: "{{ '{{ grains.g }}' }}", template: jinja]}`);
    expect(reply.summary).toMatch(/^early:false set:true\+ late:true list:false unforced:false \S+:true\+$/);
  });
});

describe("test", () => {
  test("configurable_test_state and show_notification", async () => {
    const args = "changes: false, result: false, comment: why, warnings: careful";
    expect(await one("test.configurable_test_state", args)).toMatchObject({
      result: false,
      comment: "why",
      warnings: ["careful"],
    });
    expect(await one("test.configurable_test_state", "", "test=True")).toMatchObject({
      result: null,
      comment: "This is a test",
    });
    expect(await one("test.show_notification", "text: hello")).toMatchObject({
      result: true,
      comment: "hello",
    });
  });

  test("check_pillar checks types", async () => {
    const state = await one(
      "test.check_pillar",
      "integer: [n, 'd:s'], dictionary: d, listing: gone",
      "pillar={n: 1, d: {s: x}}",
    );
    expect(state?.comment).toBe(`Pillar key "d:s" is not <class 'int'>.\nPillar key "gone" is missing.\n`);
  });
});
