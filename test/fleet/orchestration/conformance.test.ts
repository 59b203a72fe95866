import { rmSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { listMinions } from "../../../libs/protocol/index.ts";
import conformance from "../../conformance/orchestrate.json" with { type: "json" };
import { until } from "../../support/commands.ts";
import { TestSandbox } from "../../support/sandbox.ts";

const ANY = "<any>";
const cases = conformance.cases.map((each) => ({
  ...each,
  ...each.instead,
  isSalts: !each.fault && !each.instead,
}));

let sandbox: TestSandbox;
const placed = (text: string): string => text.replaceAll("{ROOT}", sandbox.dir);

beforeAll(async () => {
  const { nodegroups } = conformance.master;
  sandbox = await TestSandbox.up({ fleet: conformance.fleet, master: { nodegroups, timeout: 60 } });
  const files = Object.assign({}, conformance.files, ...cases.map(({ files }) => files));
  // A minion that is down is known to be so at once, so a longer start window only spares a slow one.
  for (const [path, text] of Object.entries(files))
    sandbox.write(path, placed(text).replaceAll(/timeout: (6|40)\n/g, "timeout: 120\n"));
});
afterAll(() => sandbox?.destroy());

async function perform([command, ...words]: string[]): Promise<void> {
  if (command === "salt") return void (await sandbox.brine(...words.map(placed)));
  await sandbox.stop(words[0]);
  await until(async () => (await sandbox.client.ask(listMinions, {})).some(({ connected }) => !connected));
}

/** Salt names minions in the order of their returns. */
const wordsOf = (comment: string): string[] => comment.split(/[\s,.]+/).sort();

test.for(cases)("$name", { timeout: 240_000 }, async ({ before = [], command, isSalts, ...expected }) => {
  rmSync(sandbox.path("trace"), { force: true });
  for (const step of before) await perform(step);
  const { code, stdout, stderr } = await sandbox.run(...command.slice(1));
  expect(code, stdout + stderr).toBe(expected.exit);
  const { data, ...wrapping } = JSON.parse(stdout);
  expect(wrapping).toEqual({ outputter: "highstate", retcode: expected.exit });
  expect(Array.isArray(data.master)).toBe(expected.errors);

  const results = expected.errors ? [] : Object.values(data.master);
  expect(results.map(({ __id__ }) => __id__).sort()).toEqual(Object.keys(expected.steps).sort());
  for (const { __id__, result, changes } of results) {
    const { changed, minions, ...wanted } = expected.steps[__id__];
    expect(result, __id__).toBe(wanted.result);
    if (changed !== ANY) expect(Object.keys(changes).length > 0, __id__).toBe(changed);
    if (minions !== ANY)
      expect(Object.keys(changes.ret ?? {}).sort()).toEqual(
        minions.map((id) => (id === ANY ? expect.any(String) : id)),
      );
  }
  for (const [tag, { comment }] of Object.entries(
    isSalts && !expected.errors ? expected.output.data.master : {},
  ))
    if (!comment.includes("<"))
      expect(wordsOf(data.master[placed(tag)].comment)).toEqual(wordsOf(placed(comment)));

  const lines = sandbox.read("trace").split("\n").filter(Boolean);
  const stages = expected.trace.map((stage) => lines.splice(0, stage.length).sort());
  expect([...stages, ...lines]).toEqual(expected.trace.map((stage) => stage.toSorted()));
});
