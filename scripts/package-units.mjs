// The packages' systemd units, by file name: those that set-up writes on a host where nothing is configured.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";

/** `current` is the folder that the installed programs run from. */
export async function minionUnits(root, current) {
  const entryPoints = [join(root, "infra/systemd/units.ts")];
  const { outputFiles } = await build({
    entryPoints,
    bundle: true,
    format: "esm",
    platform: "node",
    write: false,
  });
  const { minionUnit } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  const argv = [`${current}/node`, `${current}/bin/brine-minion.cjs`, "-c", "/etc/brine"];
  return { "brine-minion.service": minionUnit(argv, "root") };
}

/** Runs `init` under a scratch root, so that a unit which it learns to write is packaged too. */
export function serverUnits(root, current) {
  const scratch = mkdtempSync(join(tmpdir(), "brine-units-"));
  const configDir = join(scratch, "etc/brine");
  try {
    mkdirSync(configDir, { recursive: true });
    writeFileSync(join(configDir, "master"), JSON.stringify({ root_dir: scratch }));
    const init = [join(root, "bin/brine-master.cjs"), "init", "-c", configDir, "--host", "127.0.0.1"];
    execFileSync(process.execPath, init, { stdio: "pipe" });
    const asInstalled = (text) =>
      text
        .replace(/^ExecStart=.* -c (?=.*broker\.conf$)/m, "ExecStart=/usr/sbin/nats-server -c ")
        .replace(/^ExecStart=.*(\/bin\/[\w-]+\.cjs)"?/m, `ExecStart=${current}/node ${current}$1`)
        .replace(/^User=.*/m, "User=brine")
        .replaceAll(scratch, "");
    const folder = join(configDir, "systemd");
    return Object.fromEntries(
      readdirSync(folder).map((file) => [file, asInstalled(readFileSync(join(folder, file), "utf8"))]),
    );
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
