import { readdirSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import {
  type Command,
  JobAbort,
  processStat,
  runCommand,
  type Supervision,
  signalCommand,
} from "../../../libs/host/system/index.ts";

function sh(script: string, options: Partial<Command> = {}, supervision: Partial<Supervision> = {}) {
  const signal = new AbortController().signal;
  return runCommand({ argv: ["/bin/sh", "-c", script], ...options }, { signal, ...supervision });
}

const isAlive = (pid: number) => !["Z", undefined].includes(processStat(pid)?.[0]);
const untilDead = (pid: number) => vi.waitFor(() => expect(isAlive(pid)).toBe(false), 30_000);

describe("streams", () => {
  test("a script can open its standard streams by name", async () => {
    const result = await sh("read a; cat /dev/stdin >/dev/stdout; echo $a >/dev/stderr", {
      stdin: "one\ntwo\n",
    });
    expect(result).toMatchObject({ stdout: "two\n", stderr: "one\n", retcode: 0 });
  });

  test("merged output keeps its order", async () => {
    expect((await sh("echo 1; echo 2 >&2; echo 3", { mergeStderr: true })).stdout).toBe("1\n2\n3\n");
  });

  test("large input arrives whole, and may go unread", async () => {
    const stdin = Buffer.alloc(3 << 20);
    expect((await sh("wc -c", { stdin })).stdout.trim()).toBe(String(stdin.length));
    expect((await sh("exit 4", { stdin })).retcode).toBe(4);
  });

  test("output past the limit is dropped with a notice, and the exit code kept", async () => {
    const result = await sh("yes | head -c 5000000; exit 3", {}, { maxOutputBytes: 4 });
    expect(result.stdout).toBe(
      "y\ny\n\n[Output truncated at the limit of 4 bytes; 4999996 more were dropped.]\n",
    );
    expect(result.retcode).toBe(3);
  });

  test("bytes that aren't UTF-8 are visibly replaced", async () => {
    expect((await sh("printf 'a\\377b'")).stdout).toBe("a\ufffdb");
  });

  test("concurrent commands never see each other's output, and leak no descriptors", async () => {
    const round = () =>
      Promise.all(
        Array.from({ length: 30 }, async (_, n) => expect((await sh(`echo ${n}`)).stdout).toBe(`${n}\n`)),
      );
    await round();
    const open = readdirSync("/proc/self/fd").length;
    await round();
    await expect(sh("x".repeat(1 << 20))).rejects.toThrow("too long");
    await vi.waitFor(() => expect(readdirSync("/proc/self/fd").length).toBeLessThanOrEqual(open + 4));
  });

  test("a background child that holds the output neither hangs the command nor dies", async () => {
    const result = await sh("sleep 100 & echo $!");
    expect(isAlive(Number(result.stdout))).toBe(true);
    signalCommand(result.pid, "SIGKILL");
  });
});

describe("ending a command", () => {
  test("a timeout kills grandchildren, also those in a group of their own", async () => {
    const result = await sh("sleep 100 & echo $!; timeout 100 sleep 100 & echo $!; wait", {
      timeoutSeconds: 1,
    });
    expect(result).toMatchObject({ timedOut: true, retcode: -9 });
    for (const pid of result.stdout.trim().split("\n")) await untilDead(Number(pid));
  });

  test("an abort kills the group, and no further command starts", async () => {
    const controller = new AbortController();
    const supervision = {
      signal: controller.signal,
      onOutput: () => controller.abort(new JobAbort("SIGKILL")),
    };
    const result = await sh("sleep 100 & echo $!; wait", { streamed: true }, supervision);
    expect(result.retcode).toBe(-9);
    await untilDead(Number(result.stdout));
    await expect(sh("true", {}, supervision)).rejects.toBeInstanceOf(JobAbort);
  });

  test("a command gets to handle SIGTERM", async () => {
    const controller = new AbortController();
    let pid = 0;
    const result = await sh(
      "trap 'exit 7' TERM; sleep 100 & echo ready; wait",
      { streamed: true },
      {
        signal: controller.signal,
        onSpawn(spawned) {
          pid = spawned;
        },
        onOutput() {
          controller.abort(new JobAbort("SIGTERM"));
          signalCommand(pid, "SIGTERM");
        },
      },
    );
    expect(result.retcode).toBe(7);
  });
});

describe("starting a command", () => {
  test.each([
    [{ argv: ["no-such-program"] }, "no such program"],
    [{ cwd: "relative" }, "either not absolute or does not exist"],
    [{ runas: "no-such-user" }, "User 'no-such-user' is not available"],
    [{ group: "no-such-group" }, "Group 'no-such-group' is not available"],
    [{ env: { A: "a\0b" } }, "NUL"],
  ])("%j is refused", (options, message) => expect(sh("true", options)).rejects.toThrow(message));

  test("it gets the C locale, the umask and a clean environment", async () => {
    const result = await sh("echo $LC_MESSAGES $A $HOME; umask", {
      cleanEnv: true,
      env: { A: "1" },
      umask: 0o27,
    });
    expect(result.stdout).toBe("C 1\n0027\n");
  });

  test.skipIf(process.getuid?.() !== 0)("it runs as another user and group (needs root)", async () => {
    const result = await sh("echo $USER $(id -un) $(id -Gn) >/dev/stderr", { runas: "daemon", group: "bin" });
    expect(result.stderr).toBe("daemon daemon bin daemon\n");
  });
});
