// Fetches a current nats-server for the tests, which also run on the older one of Debian's stable release.
// It needs no root, and leaves the system's apt sources and lists as they are.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

/** Debian's suites, the most current first. */
const SUITES = ["sid", "trixie"];
const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";
const FETCHED = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "brine", "nats-server-current");

export const NO_CURRENT_BROKER =
  "These tests need nats-server 2.10 or later. `npm test` fetches one through apt; or name one in BRINE_CURRENT_NATS_SERVER.";

export function findCurrentBroker() {
  return process.env.BRINE_CURRENT_NATS_SERVER || (existsSync(FETCHED) ? FETCHED : undefined);
}

const run = (program, args, cwd) => execFileSync(program, args, { cwd, stdio: "pipe", encoding: "utf8" });

/** The first of apt's sources that is a release itself, and not its updates or security fixes. */
function debianMirror() {
  const sources = run("apt-get", ["indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"]);
  const mirror = /^[a-z]+ (\S+\/debian\/)$/m.exec(sources)?.[1] ?? /^[a-z]+ (\S+)$/m.exec(sources)?.[1];
  if (!mirror) throw new Error("apt's sources name no Debian mirror");
  return mirror;
}

function fetchFrom(suite) {
  const scratch = mkdtempSync(`${FETCHED}-`);
  try {
    for (const folder of ["lists/partial", "none"]) mkdirSync(join(scratch, folder), { recursive: true });
    writeFileSync(
      join(scratch, "sources.list"),
      `deb [signed-by=${KEYRING}] ${debianMirror()} ${suite} main\n`,
    );
    const places = {
      "Etc::sourcelist": "sources.list",
      "Etc::sourceparts": "none",
      "State::lists": "lists",
      Cache: "",
    };
    const options = Object.entries(places).flatMap(([key, path]) => [
      "-o",
      `Dir::${key}=${join(scratch, path)}`,
    ]);
    run("apt-get", [...options, "-o", "Acquire::Languages=none", "update"], scratch);
    run("apt-get", [...options, "download", "nats-server"], scratch);
    run(
      "dpkg-deb",
      ["--extract", readdirSync(scratch).find((file) => file.endsWith(".deb")), "unpacked"],
      scratch,
    );
    const program = join(scratch, "unpacked/usr/sbin/nats-server");
    // It may need a newer C library than this system's.
    const version = run(program, ["--version"]).trim();
    renameSync(program, FETCHED);
    return version;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** A failure is told, and ends nothing: the tests that need no current broker can still run. */
export function installCurrentBroker() {
  if (findCurrentBroker()) return;
  mkdirSync(dirname(FETCHED), { recursive: true });
  for (const suite of SUITES) {
    console.log(`Installing a current nats-server for the tests, from Debian ${suite}, into ${FETCHED}`);
    try {
      console.log(`Installed ${fetchFrom(suite)}`);
      return;
    } catch (error) {
      console.error(`Debian ${suite} gave no nats-server that runs here: ${error.message.trim()}`);
    }
  }
}
