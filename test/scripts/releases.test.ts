import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { PACKAGE_ROOT } from "../support/commands.ts";
import { ScratchFolder } from "../support/scratch-folder.ts";

it.each(["installRelease", "releaseRoot"])(
  "%s names the remedy when the history lacks the release",
  (name) => {
    const checkout = new ScratchFolder();
    onTestFinished(() => checkout.remove());
    execFileSync("git", ["init", "--quiet", checkout.dir], { stdio: "ignore" });
    cpSync(join(PACKAGE_ROOT, "scripts"), checkout.path("scripts"), { recursive: true });
    checkout.write(
      "try.mjs",
      `import { ${name}, RELEASES } from "./scripts/releases.mjs"; ${name}(RELEASES[0]);`,
    );
    const env = { ...process.env, XDG_CACHE_HOME: checkout.path("cache") };
    expect(spawnSync(process.execPath, [checkout.path("try.mjs")], { env, encoding: "utf8" })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("In a shallow clone, run `git fetch --unshallow`"),
    });
    expect(existsSync(checkout.path("cache"))).toBe(false);
  },
);
