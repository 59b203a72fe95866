// Builds the .deb files from dist/ and the running Node. Each is whole, so a host needs only one file.
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { inspectNode } from "./node-runtime.mjs";
import { minionUnits, serverUnits } from "./package-units.mjs";

const USAGE = `Usage: npm run package -- [--out DIR] [--version VERSION] [--fast] [brine-minion] [brine-master]
  --out      where the files go (default: dist/packages, which is emptied first)
  --version  the packages' version (default: Brine's and the time, so that a later build is an upgrade)
  --fast     no compression`;

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const readJson = (path) => JSON.parse(fs.readFileSync(join(root, path), "utf8"));
const manifest = readJson("package.json");

const MINION_COMMANDS = ["brine-minion", "brine-call"];
const SANDBOX_PROGRAMS = ["brine-dev", "simulator"];
const SERVER_COMMANDS = Object.keys(manifest.bin).filter(
  (command) => ![...MINION_COMMANDS, ...SANDBOX_PROGRAMS].includes(command),
);

const PACKAGES = {
  "brine-minion": {
    summary: "the minion, for each managed host",
    commands: MINION_COMMANDS,
    leftOut: [...SERVER_COMMANDS, ...SANDBOX_PROGRAMS],
    depends: [],
    units: minionUnits,
  },
  "brine-master": {
    summary: "the servers, and the operator's commands",
    commands: SERVER_COMMANDS,
    leftOut: [...MINION_COMMANDS, ...SANDBOX_PROGRAMS],
    depends: ["nats-server", "openssl", "passwd"],
    units: serverUnits,
  },
};

const run = (program, ...args) => execFileSync(program, args, { encoding: "utf8", stdio: "pipe" });

function fail(message) {
  console.error(message);
  process.exit(1);
}

function put(path, text, mode = 0o644) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text, { mode });
}

function copy(path, to, isWanted) {
  fs.cpSync(join(root, path), join(to, path), {
    recursive: true,
    filter: (source) => isWanted(relative(root, source)),
  });
}

/** Most libraries are inside the bundles. Those that the code in `folder` names are not, nor is what they need. */
function unbundledLibraries(folder) {
  const files = fs.readdirSync(folder, { recursive: true }).filter((file) => /\.(js|d\.ts)$/.test(file));
  const code = files.map((file) => fs.readFileSync(join(folder, file), "latin1"));
  const isNamed = (name) => code.some((text) => text.includes(`"${name}"`) || text.includes(`"${name}/`));
  const needed = new Set(Object.keys(manifest.dependencies).filter(isNamed));
  const locked = Object.entries(readJson("package-lock.json").packages);
  for (const name of needed) {
    for (const [path, { dependencies, optionalDependencies }] of locked) {
      if (!`${path}/`.startsWith(`node_modules/${name}/`)) continue;
      for (const other of Object.keys({ ...dependencies, ...optionalDependencies })) needed.add(other);
    }
  }
  return [...needed].map((name) => `node_modules/${name}`).filter((path) => fs.existsSync(join(root, path)));
}

function copyNode(to) {
  fs.copyFileSync(process.execPath, join(to, "node"));
  const licence = ["LICENSE", "share/doc/node/LICENSE", "share/doc/nodejs/LICENSE"]
    .map((path) => join(process.execPath, "../..", path))
    .find(fs.existsSync);
  if (licence) fs.copyFileSync(licence, join(to, "node.LICENSE"));
  else console.warn(`No LICENSE was found near ${process.execPath}, so the package lacks Node's.`);
}

/** dpkg owns `package`. infra/debian/postinst makes `current`, from which all is run. */
async function stage(name, tree) {
  const { commands, leftOut, units } = PACKAGES[name];
  const current = `/usr/lib/${name}/current`;
  const home = join(tree, "usr/lib", name, "package");
  const unwanted = leftOut.flatMap((program) => [`bin/${program}.cjs`, `dist/programs/${program}`]);
  for (const path of ["package.json", ...manifest.files])
    copy(path, home, (each) => !unwanted.includes(each));
  for (const path of unbundledLibraries(join(home, "dist")))
    copy(path, home, (each) => !each.endsWith(".map"));
  copyNode(home);
  fs.mkdirSync(join(tree, "usr/bin"));
  for (const command of commands) {
    const script = manifest.bin[command];
    put(
      join(home, script),
      fs.readFileSync(join(home, script), "utf8").replace(/^#!.*/, `#!${current}/node`),
    );
    fs.chmodSync(join(home, script), 0o755);
    fs.symlinkSync(join(current, script), join(tree, "usr/bin", command));
  }
  for (const [file, text] of Object.entries(await units(root, current))) {
    put(join(home, "units", file), text);
    put(join(tree, "usr/lib/systemd/system", file), text);
  }
}

async function buildPackage(name, { out, version, fast }, nodeDepends) {
  const architecture = run("dpkg", "--print-architecture").trim();
  const tree = fs.mkdtempSync(join(tmpdir(), "brine-package-"));
  try {
    await stage(name, tree);
    const control = {
      Package: name,
      Version: version,
      Architecture: architecture,
      Maintainer: "Brine",
      Section: "admin",
      Priority: "optional",
      "Installed-Size": Number.parseInt(run("du", "-sk", tree), 10),
      Depends: [...nodeDepends, ...PACKAGES[name].depends].join(", "),
      Description: `Brine: ${PACKAGES[name].summary}\n ${manifest.description}.`,
    };
    fs.cpSync(join(root, "infra/debian"), join(tree, "DEBIAN"), { recursive: true });
    const fields = Object.entries(control).map(([field, value]) => `${field}: ${value}\n`);
    put(join(tree, "DEBIAN/control"), fields.join(""));
    // Whatever the umask of the checkout was.
    run("chmod", "-R", "u=rwX,go=rX", tree);
    const file = join(out, `${name}_${version}_${architecture}.deb`);
    run("dpkg-deb", "--root-owner-group", fast ? "-Znone" : "-Zgzip", "-z6", "--build", tree, file);
    return file;
  } finally {
    fs.rmSync(tree, { recursive: true, force: true });
  }
}

function readCommandLine() {
  const options = { out: { type: "string" }, version: { type: "string" }, fast: { type: "boolean" } };
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    fail(`${error.message}\n${USAGE}`);
  }
}

const { values, positionals } = readCommandLine();
const unknown = positionals.find((name) => !Object.hasOwn(PACKAGES, name));
if (unknown) fail(`There is no package "${unknown}".\n${USAGE}`);
const time = new Date().toISOString().replace(/\D/g, "").slice(0, 14);
const chosen = { out: join(root, "dist/packages"), version: `${manifest.version}-${time}`, ...values };
const check = spawnSync("dpkg", ["--validate-version", "--", chosen.version], { encoding: "utf8" });
if (check.error) fail("Packages are built with dpkg. Install it, or run this on Debian or Ubuntu.");
if (check.status !== 0) fail(`${check.stderr}Give --version a Debian version, such as 0.1.0-2.`);
const { obstacle, depends } = inspectNode();
if (obstacle) fail(obstacle);

if (!values.out) fs.rmSync(chosen.out, { recursive: true, force: true });
fs.mkdirSync(chosen.out, { recursive: true });
for (const name of positionals.length > 0 ? positionals : Object.keys(PACKAGES)) {
  console.log(await buildPackage(name, chosen, depends));
}
