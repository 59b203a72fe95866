import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { isAlive, runCommand, startCommand, until } from "../support/commands.ts";

const dir = mkdtempSync(join(tmpdir(), "brine-cli-"));
afterAll(() => rmSync(dir, { recursive: true, force: true }));

function write(path, text) {
  mkdirSync(dirname(join(dir, path)), { recursive: true });
  writeFileSync(join(dir, path), text);
}
write("minion", "id: solo\n");
const call = (...argv) => startCommand("brine-call", ["-c", dir, "--local", ...argv], { cwd: dir });

test("brine-call takes its id and roots from the command line", async () => {
  write("pillar/top.sls", "base:\n  other: [mine]\n");
  write("pillar/mine.sls", "word: hello\n");
  write("states/greet.sls", "{{ pillar.word }} {{ grains.id }}:\n  test.succeed_without_changes: []\n");
  const { code, stdout, stderr } = await call(
    "--id=other",
    "--file-root=states",
    "--pillar-root=pillar",
    "-ldebug",
    "state.apply",
    "greet",
  ).done;
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^local:\n-+\n +ID: hello other\n/)]);
  expect(stderr).toContain("mine.sls");
});

test("brine-call shows grains and documentation", async () => {
  const [grains, docs] = await Promise.all([call("-g", "--out=json").done, call("-d", "test.echo").done]);
  expect(JSON.parse(grains.stdout).local.id).toBe("solo");
  expect(docs.stdout).toMatch(/^test\.echo:\n/);
});

test("Ctrl-C ends what brine-call started", async () => {
  const running = call("cmd.run", `echo $$ > ${dir}/pid; exec sleep 60`);
  const pid = await until(() => Number(readFileSync(join(dir, "pid"), "utf8")));
  running.child.kill("SIGINT");
  expect((await running.done).code).toBe(130);
  await until(() => !isAlive(pid));
});

test("help, versions and the list of runners need no config", async () => {
  const help = ["brine", "brine-run", "brine-key", "brine-call"].map((name) => runCommand(name, ["--help"]));
  for (const { code, stdout } of await Promise.all(help))
    expect([code, stdout]).toEqual([0, expect.stringMatching(/\n# .*\nbrine/)]);
  expect((await runCommand("brine", ["--args-stdin"], { input: "-V\n" })).stdout).toContain(
    process.versions.node,
  );
  expect((await runCommand("brine-run", ["-c", dir])).stdout).toContain(
    "brine-run jobs.cancel JID [kill=False]",
  );
});

test("--link-salt-names links each name, again and again, and overwrites nothing", async () => {
  write("bin/salt-key", "real");
  for (const command of ["brine", "brine-call"]) {
    const { code, stdout, stderr } = await runCommand(command, ["--link-salt-names", join(dir, "bin")]);
    expect([code, stdout.trim().split("\n").length, stderr]).toEqual([
      1,
      5,
      expect.stringContaining("salt-key exists"),
    ]);
  }
  expect(readFileSync(join(dir, "bin/salt-key"), "utf8")).toBe("real");
  const linked = spawnSync(join(dir, "bin/salt-call"), ["-c", dir, "--local", "test.ping"], {
    encoding: "utf8",
  });
  expect(linked.stdout).toBe("local:\n    True\n");
});
