// Makes a checkout ready to run: its npm packages and its build. With --tests or --bench,
// also what the tests or the benchmark use.
// It imports only what Node brings, since it may run before anything is installed.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { installCurrentBroker } from "./current-broker.mjs";
import { unpackDnfPlugins } from "./dnf-plugins.mjs";
import { installHostImage } from "./host-image.mjs";
import { installRelease, MissingReleaseError, RELEASES } from "./releases.mjs";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const SOURCES = ["cli", "infra", "libs", "scripts", "services"];

/** Debian's packages that the tests use, each with a program or file that shows it is there. */
const TEST_PACKAGES = {
  postgresql: "ls /usr/lib/postgresql/*/bin/initdb || command -v initdb",
  acl: "command -v setfacl",
  "apt-utils": "command -v apt-ftparchive",
  attr: "command -v setfattr",
  bzip2: "command -v bzip2",
  chromium: "command -v chromium",
  "createrepo-c": "command -v createrepo_c",
  cron: "command -v crontab",
  curl: "command -v curl",
  debootstrap: "command -v debootstrap",
  dnf: "command -v dnf",
  git: "command -v git",
  gnupg: "command -v gpg && command -v gpg-agent",
  iproute2: "command -v ip",
  iptables: "command -v iptables",
  libfaketime: "ls /usr/lib/*/faketime/libfaketimeMT.so.1",
  "libpam-wrapper": "ls /usr/lib/*/libpam_wrapper.so",
  locales: "command -v locale-gen",
  nftables: "command -v nft",
  "openssh-client": "command -v ssh-keygen",
  openssl: "command -v openssl",
  pamtester: "command -v pamtester",
  patch: "command -v patch",
  procps: "command -v ps && command -v sysctl",
  python3: "test -x /usr/bin/python3",
  "python3-msgpack": "/usr/bin/python3 -c 'import msgpack'",
  rpm: "command -v rpmbuild",
  "salt-pepper": "command -v salt-pepper",
  slapd: "command -v slapd",
  systemd: "command -v systemd-analyze",
  tzdata: "test -e /usr/share/zoneinfo/Asia/Tokyo",
  unzip: "command -v unzip",
  "xz-utils": "command -v xz",
  zip: "command -v zip",
  zsh: "command -v zsh",
  zypper: "command -v zypper",
};
const BENCH_PACKAGES = ["postgresql", "chromium"];

function run(program, args, env = {}) {
  execFileSync(program, args, {
    cwd: root,
    stdio: ["ignore", "inherit", "inherit"],
    env: { ...process.env, ...env },
  });
}

function changedAt(path) {
  return statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

function installPackages() {
  if (changedAt("node_modules/.package-lock.json") >= changedAt("package-lock.json")) return;
  console.log("Installing the npm packages (npm ci)");
  run("npm", ["ci", "--include=dev"]);
}

function build() {
  const files = SOURCES.flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, file)),
  );
  const builtAt = existsSync(join(root, "dist/types")) ? changedAt("dist/lib/client.js") : 0;
  if (files.every((file) => changedAt(file) <= builtAt)) return;
  console.log("Building Brine (npm run build)");
  run(process.execPath, ["scripts/build.mjs"]);
}

function installPrograms(names) {
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  const missing = names.filter((name) => spawnSync("sh", ["-c", TEST_PACKAGES[name]], { env }).status !== 0);
  if (missing.length === 0) return;
  console.log(`Installing Debian packages: ${missing.join(" ")}`);
  const asRoot = process.getuid() === 0 ? ["env"] : ["sudo", "env"];
  const apt = (...args) =>
    run(asRoot[0], [...asRoot.slice(1), "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", ...args]);
  try {
    apt("update");
    apt("install", "--yes", "--no-install-recommends", ...missing);
  } catch {
    console.error(
      `That failed. Install them as root, and run this again: apt-get install ${missing.join(" ")}`,
    );
    process.exit(1);
  }
}

function installReleases() {
  try {
    for (const commit of RELEASES) installRelease(commit);
  } catch (error) {
    if (!(error instanceof MissingReleaseError)) throw error;
    // Those tests fail with the same words, and the others can still run.
    console.error(error.message);
  }
}

installPackages();
build();
if (process.argv.includes("--tests")) {
  installPrograms(Object.keys(TEST_PACKAGES));
  installCurrentBroker();
  unpackDnfPlugins();
  installReleases();
  installHostImage();
}
if (process.argv.includes("--bench")) {
  installPrograms(BENCH_PACKAGES);
  if (!process.env.BRINE_NATS_SERVER) installCurrentBroker();
}
