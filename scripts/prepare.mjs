// npm runs this after `npm ci`, before `npm pack`, and when it installs from a git URL or a folder.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
// The standard output of `npm pack` is read by scripts.
const run = (...args) => execFileSync(process.execPath, args, { cwd: root, stdio: ["ignore", 2, 2] });

// `npm install --global GIT_URL` prepares its temporary clone with a second npm, which inherits --global and
// so puts a link to the clone where the package is about to be unpacked. The installation would vanish with
// the clone. The dependencies are bundled, so nothing else is being unpacked there meanwhile.
if (process.env._PACOTE_NO_PREPARE_ && process.env.npm_config_global_prefix) {
  const target = join(process.env.npm_config_global_prefix, "lib", "node_modules", "brine");
  if (existsSync(target) && lstatSync(target).isSymbolicLink() && realpathSync(target) === root) {
    unlinkSync(target);
    mkdirSync(target);
  }
}

// With --global or --omit=dev, npm leaves out the tools that the build needs.
if (!["esbuild", "typescript"].every((tool) => existsSync(join(root, "node_modules", tool)))) {
  const here = ["--global=false", "--location=project", `--prefix=${root}`, "--dry-run=false"];
  run(
    process.env.npm_execpath,
    "ci",
    ...here,
    "--include=dev",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
  );
}
run(join(root, "scripts", "build.mjs"));
