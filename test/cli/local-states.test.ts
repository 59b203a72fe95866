import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { type Case, cases, checkCase } from "../libs/states/conformance-cases.ts";
import { scratchFolder, writeFiles } from "../libs/states/tree.ts";
import { binOf } from "../support/commands.ts";

const SAMPLE = [
  "managed jinja with context over defaults",
  "cmd.wait fires only on a change",
  "highstate from top.sls",
  "several sls and command-line pillar",
  "failure passes down a require chain",
  "requisite cycle",
];

beforeAll(() => {
  process.umask(0o022);
});

function localMinion({ files, pillar = {} }: Pick<Case, "files" | "pillar">) {
  const dir = scratchFolder();
  const root = join(dir, "root");
  const config = {
    id: "web01",
    root_dir: join(dir, "var"),
    file_roots: { base: [join(dir, "states")] },
    pillar_roots: { base: [join(dir, "pillar")] },
  };
  writeFiles(root, {}, root);
  writeFiles(join(dir, "states"), files, root);
  writeFiles(
    dir,
    {
      minion: JSON.stringify(config),
      "pillar/top.sls": "base: {'*': [data]}",
      "pillar/data.sls": `#!json\n${JSON.stringify(pillar)}`,
    },
    root,
  );
  function start(argv: string[]) {
    const child = execFile(process.execPath, [
      binOf("brine-call"),
      "-c",
      dir,
      "--local",
      "--out=json",
      ...argv,
    ]);
    onTestFinished(() => void child.kill());
    let stdout = "";
    child.stdout?.on("data", (text) => {
      stdout += text;
    });
    const done = new Promise<number | null>((resolve) => child.on("close", resolve)).then((exit) => ({
      value: stdout === "" ? undefined : JSON.parse(stdout).local,
      exit: exit ?? -1,
    }));
    return { child, done };
  }
  return { root, start, call: (argv: string[]) => start(argv).done };
}

test.for(SAMPLE)("%s", async (name) => {
  const recorded = cases.find((each) => each.name === name);
  if (!recorded) throw new Error(`There is no case '${name}'.`);
  const { root, call } = localMinion(recorded);
  await checkCase(recorded, root, call);
});

test("a run blocks those of other processes, until a kill -9 ends it", async () => {
  const { root, start, call } = localMinion({
    files: {
      "slow.sls": "x: {test.fail_without_changes: [onlyif: 'touch <root>/started', retry: {interval: 3600}]}",
      "quick.sls": "echo ran > <root>/log: cmd.run",
    },
  });
  const slow = start(["state.apply", "slow"]);
  await vi.waitUntil(() => existsSync(join(root, "started")), { timeout: 60_000 });
  expect(await call(["state.apply", "quick"])).toEqual({
    exit: 1,
    value: [expect.stringContaining(`is running as PID ${slow.child.pid} `)],
  });
  const queued = start(["state.apply", "quick", "queue=True"]);
  await vi.waitFor(async () => expect((await call(["state.running"])).value).toHaveLength(2), {
    timeout: 60_000,
  });
  expect(existsSync(join(root, "log"))).toBe(false);
  slow.child.kill("SIGKILL");
  expect((await queued.done).exit).toBe(0);
  expect(readFileSync(join(root, "log"), "utf8")).toBe("ran\n");
  expect((await call(["state.running"])).value).toEqual([]);
});
