import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { which } from "../../../libs/host/system/index.ts";
import { keeperScript, readStatus } from "../../../services/minion/jobs/keeper-script.ts";
import { JobFolder } from "../../../services/minion/store/job-folder.ts";
import { ScratchFolder } from "../../support/scratch-folder.ts";

/** Debian's /bin/sh is dash, and Red Hat's is bash. */
describe.each(["dash", "bash"].filter((shell) => which(shell)))("a keeper under %s", (shell) => {
  it.each([
    ["exit 0", 0],
    ["exit 137", 137],
    ["kill -KILL $$", -9],
    ["kill -TERM $$", -15],
    ["kill -INT $$", 130],
  ])("records `%s` as %i, with no daemon to tell", async (command, retcode) => {
    const scratch = new ScratchFolder();
    onTestFinished(() => scratch.remove());
    const script = keeperScript(["/bin/sh", "-c", command], new JobFolder(scratch.dir), ["stdout"]);
    const nowhere = openSync("/dev/null", "r+");
    const keeper = spawn(shell, ["-c", script], {
      argv0: "sh",
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "pipe", nowhere, nowhere, nowhere],
    });
    closeSync(nowhere);
    const line = keeper.stdio[3];
    line.write("\n", () => line.destroy());
    await once(keeper, "exit");
    expect(readStatus(scratch.read("status"))).toEqual({ pid: expect.any(Number), retcode });
  });
});
