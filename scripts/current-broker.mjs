// Fetches a current nats-server for the benchmark, and for the tests, which also run on the older one of Debian's
// stable release.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { CACHE, privateApt } from "./debian.mjs";

/** Debian's suites, the most current first. */
const SUITES = ["sid", "trixie"];
const FETCHED = join(CACHE, "nats-server-current");

export const NO_CURRENT_BROKER =
  "These tests need nats-server 2.10 or later. `npm test` fetches one through apt; or name one in BRINE_CURRENT_NATS_SERVER.";

export function findCurrentBroker() {
  return process.env.BRINE_CURRENT_NATS_SERVER || (existsSync(FETCHED) ? FETCHED : undefined);
}

const run = (program, args, cwd) => execFileSync(program, args, { cwd, stdio: "pipe", encoding: "utf8" });

function fetchFrom(suite) {
  const scratch = mkdtempSync(`${FETCHED}-`);
  try {
    privateApt(scratch, suite)("download", "nats-server");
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
    console.log(`Installing a current nats-server from Debian ${suite}, into ${FETCHED}`);
    try {
      console.log(`Installed ${fetchFrom(suite)}`);
      return;
    } catch (error) {
      console.error(`Debian ${suite} gave no nats-server that runs here: ${error.message.trim()}`);
    }
  }
}
