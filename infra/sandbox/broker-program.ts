import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { which } from "../../libs/host/system/index.ts";
import { SandboxError } from "./layout.ts";

function fetchedPath(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "brine", "nats-server");
}

/** `BRINE_NATS_SERVER`, then the one on PATH, then Debian's, then one that was fetched earlier. */
export function findBroker(): string | undefined {
  return (
    process.env.BRINE_NATS_SERVER ||
    which("nats-server") ||
    ["/usr/sbin/nats-server", fetchedPath()].find(existsSync)
  );
}

/** Unpacks Debian's package into the user's cache. That needs no root, and starts no system service. */
export function ensureBroker(say: (line: string) => void): string {
  const found = findBroker();
  if (found) return found;
  const path = fetchedPath();
  say(`Installing nats-server from Debian's package into ${path}`);
  mkdirSync(dirname(path), { recursive: true });
  const scratch = mkdtempSync(`${path}-`);
  const run = (program: string, args: string[]): unknown =>
    execFileSync(program, args, { cwd: scratch, stdio: "pipe" });
  try {
    mkdirSync(join(scratch, "lists", "partial"), { recursive: true });
    const ownLists = ["-o", `Dir::State::Lists=${join(scratch, "lists")}`, "-o", `Dir::Cache=${scratch}`];
    try {
      run("apt-get", ["download", "nats-server"]);
    } catch {
      // The system's package lists are missing or stale. A source that fails to update needn't matter.
      run("sh", ["-c", 'apt-get "$@" update; apt-get "$@" download nats-server', "sh", ...ownLists]);
    }
    run("dpkg-deb", [
      "--extract",
      readdirSync(scratch).find((file) => file.endsWith(".deb")) ?? "",
      "unpacked",
    ]);
    copyFileSync(
      ["sbin", "bin"].map((bin) => join(scratch, "unpacked/usr", bin, "nats-server")).find(existsSync) ?? "",
      join(scratch, "program"),
    );
    renameSync(join(scratch, "program"), path);
    return path;
  } catch (cause) {
    const remedy =
      "Install it (https://nats.io/download/) and put it on PATH, or name it in BRINE_NATS_SERVER.";
    throw new SandboxError(
      `nats-server is not installed, and apt could not fetch it: ${(cause as Error).message.trim()}\n${remedy}`,
      { cause },
    );
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
