import { existsSync, readdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { scratchMinion } from "../../../support/scratch-minion.ts";

const tree = { "states/greet.sh": '#!/bin/sh\necho "$1|$2|{{ who }}"; exit 4\n', "work/keep": "" };

test.each([
  ["cmd.run", ["echo out; echo err >&2; exit 3"], {}, "out\nerr", 3],
  ["cmd.run", [true], {}, "", 0],
  ["cmd.run", ["echo $A$B"], { env: [{ A: 1 }, { B: "b" }] }, "1b", 0],
  ["cmd.run", ["cat"], { stdin: "a\\nb" }, "a\nb", 0],
  ["cmd.run", ["echo 'a  b' $X"], { python_shell: false }, "a  b $X", 0],
  ["cmd.run", ["sleep 50"], { timeout: 0.1 }, "sleep 50 : Timed out after 0.1 seconds", 1],
  ["cmd.run", ["echo no; false"], { raise_err: true }, "ERROR: no", 1],
  ["cmd.run", ["echo {{ pillar.word }}"], { template: "jinja" }, "hush", 0],
  [
    "cmd.run",
    ["sleep 50 # {{ pillar.word }}"],
    { template: "jinja", timeout: 0.1 },
    expect.not.stringContaining("hush"),
    1,
  ],
  ["cmd.run", ["printf '\\351'"], { output_encoding: "latin-1" }, "é", 0],
  ["cmd.run", ["true"], { log_callback: "f" }, expect.stringContaining("'log_callback' must be left out"), 1],
  [
    "cmd.run_stdout",
    ["test -t 1 && cat; echo b >&2; echo c; exit 3"],
    { use_vt: true, stdin: "a\n" },
    "a\nc",
    3,
  ],
  ["cmd.run_all", ["exit 2"], { success_retcodes: "1, 2" }, { retcode: 0 }, 0],
  [
    "cmd.run_all",
    ["echo x; exit 2"],
    { ignore_retcode: true, rstrip: false },
    { retcode: 2, stdout: "x\n" },
    0,
  ],
  ["cmd.run_all", ["echo x"], { hide_output: true }, { stdout: "" }, 0],
  ["cmd.run_stderr", ["echo e >&2"], {}, "e", 0],
  ["cmd.retcode", ["exit 5"], {}, 5, 5],
  ["cmd.script", ["salt://greet.sh", 'a "b c"'], { template: "jinja", who: "me" }, { stdout: "a|b c|me" }, 4],
  ["cmd.script", ["salt://none.sh"], {}, { cache_error: true }, 1],
  ["cmd.exec_code", ["sh", "echo $1"], { args: ["q"] }, "q", 0],
  ["cmd.which_bin", [["no-such-program", "/bin/sh"]], {}, "/bin/sh", 0],
])("%s %j %j", async (fun, args, kwargs, value, retcode) => {
  const minion = await scratchMinion({ tree, pillar: { word: "hush" } });
  expect(await minion.run(fun, args, kwargs)).toMatchObject({ value, retcode });
});

test("called by another function, run_stdout uses no shell", async () => {
  const { context } = await scratchMinion();
  expect(await context.call("cmd.run_stdout", ["echo a; echo b"])).toBe("a; echo b");
});

test("a script's file is removed, also after a run in the background", async () => {
  const { dir, run } = await scratchMinion({ tree });
  await run("cmd.script", ["salt://greet.sh"], { cwd: `${dir}/work` });
  await run("cmd.exec_code", ["sh", "touch ../ran"], { cwd: `${dir}/work`, bg: true });
  await vi.waitFor(() => expect(readdirSync(`${dir}/work`)).toEqual(["keep"]), 30_000);
  expect(existsSync(`${dir}/ran`)).toBe(true);
});

test("cmd_blacklist_glob refuses a command", async () => {
  const minion = await scratchMinion({ opts: { cmd_blacklist_glob: ["echo *"] } });
  expect(await minion.value("cmd.run", ["echo a"])).toBe(
    'ERROR: The shell command "echo a" is not permitted',
  );
});
