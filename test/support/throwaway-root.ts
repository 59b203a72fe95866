import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect } from "vitest";
import { which } from "../../libs/host/system/index.ts";
import { askAgent, buildAgent, reportEnd } from "./agent.ts";
import { TestMachine } from "./test-machine.ts";

/** Writes to these folders land in memory. With its own network namespace, the root can reach nothing. */
const ENTER = `
  layers="$1/layers"; shift
  mkdir -p "$layers"
  mount -n -t tmpfs tmpfs "$layers"
  for folder in etc var usr home root; do
    mkdir "$layers/$folder" "$layers/$folder.work"
    mount -n -t overlay overlay "/$folder" \\
      -o "lowerdir=/$folder,upperdir=$layers/$folder,workdir=$layers/$folder.work"
  done
  mount -n -t tmpfs tmpfs /run
  exec "$@"`;

const HOST_PATHS = [
  ...["passwd", "shadow", "group", "hosts", "apt/sources.list", "apt/sources.list.d"].map(
    (name) => `/etc/${name}`,
  ),
  ...["lib/dpkg/status", "lib/apt/lists", "lib/rpm", "spool/cron/crontabs"].map((name) => `/var/${name}`),
  "/etc/yum.repos.d",
  "/home",
];

function unshareArguments(dir: string, command: string[]): string[] {
  return ["--mount", "--net", "--propagation=private", "sh", "-ec", ENTER, "sh", dir, ...command];
}

function hostState(): unknown[] {
  const changeTimes = HOST_PATHS.map((path) => [path, statSync(path, { throwIfNoEntry: false })?.ctimeMs]);
  return [changeTimes, readdirSync("/usr/share")];
}

function findObstacle(dir: string, tools: readonly string[]): string | undefined {
  if (process.getuid?.() !== 0) return "a throwaway root needs root";
  const missing = ["unshare", ...tools].filter((tool) => !which(tool));
  if (missing.length > 0) return `not installed: ${missing.join(", ")}`;
  const trial = spawnSync("unshare", unshareArguments(dir, ["true"]), { encoding: "utf8" });
  return trial.status === 0 ? undefined : `no mount namespace with overlays here: ${trial.stderr.trim()}`;
}

/**
 * Gives the calling suite a minion whose system folders are disposable copies of the host's, and checks
 * afterwards that the host is as it was. Where that can't be had, its tests are skipped with the reason.
 */
export function useThrowawayRoot(options: {
  tools: readonly string[];
  grains?: Record<string, string>;
  /** A shell script, run inside. */
  setUp?: string;
}): TestMachine {
  let agent: ReturnType<typeof spawn> | undefined;
  let obstacle: string | undefined;
  let dir = "";
  let before: unknown[] = [];
  const machine = new TestMachine(async (request) => {
    if (!agent) throw new Error("The throwaway root is not running.");
    return askAgent(agent, request);
  });

  beforeAll(async () => {
    dir = mkdtempSync(join(tmpdir(), "brine-root-"));
    obstacle = findObstacle(dir, options.tools);
    if (obstacle) return;
    // apt reads repositories as an unprivileged user.
    chmodSync(dir, 0o755);
    before = hostState();
    const outfile = join(dir, "agent.cjs");
    await buildAgent(outfile);
    const command = [process.execPath, outfile, dir, JSON.stringify(options.grains ?? {})];
    agent = spawn("unshare", unshareArguments(dir, command), {
      stdio: ["ignore", "inherit", "inherit", "ipc"],
      env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin", HOME: "/root" },
    });
    reportEnd(agent);
    if (options.setUp) await machine.shell(options.setUp);
  });

  beforeEach(({ skip }) => skip(obstacle !== undefined, obstacle));

  afterAll(async () => {
    if (agent?.exitCode === null) {
      agent.kill();
      await once(agent, "exit");
    }
    rmSync(dir, { recursive: true, force: true });
    if (agent) expect(hostState()).toEqual(before);
  });
  return machine;
}
