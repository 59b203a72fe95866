import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestSandbox } from "../support/sandbox.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "brine-cli-")));
const recorded = JSON.parse(
  readFileSync(join(import.meta.dirname, "../conformance/cli.json"), "utf8").replaceAll("<root>", root),
);
let sandbox: TestSandbox;
let jid = "";

beforeAll(async () => {
  const under = (folder, files) => Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]);
  const files = Object.fromEntries([
    ...under("pillar", recorded.pillar_files),
    ...under("states", recorded.state_files),
  ]);
  sandbox = await TestSandbox.up({ fleet: recorded.fleet, master: recorded.master, files });
});

afterAll(async () => {
  await sandbox?.destroy();
  rmSync(root, { recursive: true, force: true });
});

function textPattern(expected) {
  const escaped = expected.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  return new RegExp(
    `^${escaped
      .replace(/<any>$/, "[^]*")
      .replaceAll("<jid>", "\\d{20}")
      .replaceAll("<any>", ".*")}$`,
  );
}

function comparable(value, unordered) {
  if (value === "<any>") return expect.anything();
  if (value === null || typeof value !== "object") return value;
  if (!Array.isArray(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, comparable(item, unordered)]));
  return (unordered ? value.toSorted() : value).map((item) => comparable(item, unordered));
}

// Later cases rely on earlier ones, so they run in order.
test.each(recorded.cases.map((each) => [each.name, each]))("%s", async (_, written) => {
  const publishes = written.argv.includes("--async");
  const each = publishes ? written : JSON.parse(JSON.stringify(written).replaceAll("<jid>", jid));
  const { code, stdout, stderr } = await (each.command === "salt-call"
    ? sandbox.call(each.minion, ...each.argv)
    : sandbox.spawn(each.command.replace("salt", "brine"), each.argv).done);
  if (publishes) jid = /\d{20}/.exec(stdout)?.[0];
  if ("json" in each)
    expect(comparable(JSON.parse(stdout), each.unordered)).toEqual(comparable(each.json, each.unordered));
  else expect(stdout, stderr).toMatch(textPattern(each.stdout));
  expect(code, stderr).toBe(each.exit);
});
