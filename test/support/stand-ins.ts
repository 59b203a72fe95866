import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, vi } from "vitest";
import { localHandler } from "./local-handler.ts";
import { TestMachine } from "./test-machine.ts";

/** A minion that finds these shell scripts first on its PATH. They run in its scratch folder, beside `hosts`. */
export function useStandIns(grains: Record<string, string>, scripts: Record<string, string>): TestMachine {
  let dir = "";
  let handle: Awaited<ReturnType<typeof localHandler>>;
  beforeAll(async () => {
    dir = mkdtempSync(join(tmpdir(), "brine-stand-ins-"));
    mkdirSync(join(dir, "bin"));
    for (const [name, script] of Object.entries(scripts)) {
      writeFileSync(join(dir, "bin", name), `#!/bin/sh\ncd "$(dirname "$0")/.."\n${script}\n`, {
        mode: 0o755,
      });
    }
    vi.stubEnv("PATH", `${join(dir, "bin")}:${process.env.PATH}`);
    handle = await localHandler({ dir, grains, opts: { "hosts.file": join(dir, "hosts") } });
    for (const name of Object.keys(scripts)) {
      // On a folder mounted noexec, the host's real tool would run in the stand-in's place.
      await handle({ script: `test -x bin/${name}` });
    }
  });
  afterAll(() => {
    vi.unstubAllEnvs();
    rmSync(dir, { recursive: true, force: true });
  });
  return new TestMachine((request) => handle(request));
}
