// Builds what the test hosts boot from, as layers of an overlay: a Debian root, an offline apt repository, and
// sets of installed packages. Each is cached under a name that holds a digest of its recipe.
// Usage: node scripts/host-image.mjs [LAYER...]
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { CACHE, debianMirror, privateApt } from "./debian.mjs";
import { HOST_LAYERS, HOST_PACKAGES } from "./host-packages.mjs";
import { inspectNode } from "./node-runtime.mjs";

const IMAGES = join(CACHE, "hosts");
const ENV = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin`, LC_ALL: "C" };

const ROOT = {
  suite: "bookworm",
  packages:
    "systemd,systemd-sysv,dbus,systemd-container,iproute2,procps,openssl,ca-certificates,libstdc++6,libatomic1",
  files: {
    "etc/machine-id": "",
    "etc/resolv.conf": "",
    "etc/apt/sources.list": "deb [trusted=yes] file:/repo ./\n",
    "etc/dpkg/dpkg.cfg.d/quick": "force-unsafe-io\n",
  },
  // A timer could take apt's lock in the middle of a test.
  masked: [
    "apt-daily.timer",
    "apt-daily-upgrade.timer",
    "dpkg-db-backup.timer",
    "e2scrub_all.timer",
    "e2scrub_reap.service",
    "console-getty.service",
  ],
};

/** As in any chroot, packages are told to start no service. */
const INSTALL = `
  lower=$1 upper=$2 scratch=$3; shift 3
  mkdir "$scratch/work" "$scratch/merged"
  mount -t overlay overlay -o "lowerdir=$lower,upperdir=$upper,workdir=$scratch/work" "$scratch/merged"
  cd "$scratch/merged"
  mount -t proc proc proc
  mount -t tmpfs tmpfs run
  mount -t tmpfs tmpfs dev/shm
  hostname localhost
  printf '#!/bin/sh\\nexit 101\\n' > usr/sbin/policy-rc.d
  chmod +x usr/sbin/policy-rc.d
  env -i PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \\
    chroot . apt-get install --yes --no-install-recommends "$@"
  rm usr/sbin/policy-rc.d`;

const run = (program, args, cwd) =>
  execFileSync(program, args, { cwd, env: ENV, stdio: "pipe", encoding: "utf8", maxBuffer: 2 ** 26 });

function folderOf(name, ...recipe) {
  return join(
    IMAGES,
    `${name}-${createHash("sha256").update(JSON.stringify(recipe)).digest("hex").slice(0, 12)}`,
  );
}

const root = folderOf("root", ROOT);
const repository = folderOf("repository", ROOT, HOST_PACKAGES.toSorted());

function layerFolder(name) {
  if (!HOST_LAYERS[name]) throw new Error(`scripts/host-packages.mjs has no layer "${name}"`);
  return folderOf(name, ROOT, HOST_LAYERS[name]);
}

/** The folders that a host's overlay is made of, the topmost first. */
export function imageFolders(layer) {
  return [...(layer ? [layerFolder(layer)] : []), repository, root];
}

/** Why this machine can't boot test hosts, if it can't. */
export function findHostObstacle() {
  if (process.getuid() !== 0) return "test hosts need root";
  const script = "mount -t tmpfs tmpfs /run && grep -qw overlay /proc/filesystems";
  const trial = spawnSync("unshare", ["--mount", "--net", "--pid", "--fork", "sh", "-c", script]);
  if (trial.status !== 0) return `test hosts need namespaces and overlays: ${trial.error ?? trial.stderr}`;
  return inspectNode().obstacle;
}

/** Checkouts share the cache, so one builds while the others wait, and a folder appears only when it is whole. */
function buildOnce(folder, lockName, build) {
  if (fs.existsSync(folder)) return;
  fs.mkdirSync(IMAGES, { recursive: true, mode: 0o700 });
  const lock = fs.openSync(join(IMAGES, `${lockName}.lock`), "w");
  const scratch = join(IMAGES, `${lockName}.partial`);
  try {
    // The lock belongs to the open file, so it outlasts `flock`, and ends with this process.
    execFileSync("flock", ["3"], { stdio: ["ignore", "inherit", "inherit", lock] });
    if (fs.existsSync(folder)) return;
    console.log(`Building the test hosts' ${basename(folder)} in ${IMAGES}`);
    fs.rmSync(scratch, { recursive: true, force: true });
    fs.mkdirSync(join(scratch, "tree"), { recursive: true });
    build(join(scratch, "tree"), scratch);
    fs.renameSync(join(scratch, "tree"), folder);
    fs.rmSync(scratch, { recursive: true });
  } finally {
    fs.closeSync(lock);
  }
}

function buildRoot(tree) {
  const options = ["--variant=minbase", `--include=${ROOT.packages}`];
  // Its own mount namespace, so that a killed debootstrap leaves nothing mounted.
  run("unshare", ["--mount", "debootstrap", ...options, ROOT.suite, tree, debianMirror()]);
  for (const [path, text] of Object.entries(ROOT.files)) fs.writeFileSync(join(tree, path), text);
  for (const unit of ROOT.masked) fs.symlinkSync("/dev/null", join(tree, "etc/systemd/system", unit));
  run("find", ["var/cache/apt", "var/lib/apt/lists", "-type", "f", "-delete"], tree);
}

function buildRepository(tree) {
  const downloads = join(IMAGES, "downloads");
  const apt = privateApt(downloads, ROOT.suite, ["-o", `Dir::State::status=${root}/var/lib/dpkg/status`]);
  apt("install", "--download-only", "--yes", "--no-install-recommends", ...HOST_PACKAGES);
  apt("autoclean");
  const repo = join(tree, "repo");
  fs.mkdirSync(repo);
  for (const file of fs.readdirSync(join(downloads, "archives")).filter((name) => name.endsWith(".deb"))) {
    fs.linkSync(join(downloads, "archives", file), join(repo, file.replace("%3a", "_")));
  }
  fs.writeFileSync(join(repo, "Packages"), run("apt-ftparchive", ["packages", "."], repo));
  // What `apt-get update` would leave.
  fs.mkdirSync(join(tree, "var/lib/apt/lists"), { recursive: true });
  fs.symlinkSync("/repo/./Packages", join(tree, "var/lib/apt/lists/_repo_._Packages"));
}

export function installHostImage(layers = Object.keys(HOST_LAYERS)) {
  const obstacle = findHostObstacle();
  if (obstacle) return console.log(`The tests on real hosts will be skipped: ${obstacle}`);
  buildOnce(root, "root", buildRoot);
  buildOnce(repository, "repository", buildRepository);
  for (const name of layers) {
    buildOnce(layerFolder(name), `layer-${name}`, (tree, scratch) => {
      const namespaces = ["--mount", "--net", "--uts", "--ipc", "--pid", "--fork", "--kill-child"];
      const places = [imageFolders().join(":"), tree, scratch];
      run("unshare", [...namespaces, "sh", "-ec", INSTALL, "sh", ...places, ...HOST_LAYERS[name]]);
    });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) installHostImage(process.argv.slice(2));
