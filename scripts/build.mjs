// Builds dist/: a bundle for each program in cli/programs, the library, and its types.
// `node scripts/build.mjs NAME...` builds only those programs.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { build, transform } from "esbuild";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const require = createRequire(import.meta.url);
const LIBRARY = {
  client: "libs/client/index.ts",
  pillar: "libs/pillar/public.ts",
  targeting: "libs/targeting/index.ts",
};
const common = {
  absWorkingDir: root,
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  logLevel: "warning",
};

/** These find files of their own at run time, or are rarely needed. */
const UNBUNDLED = ["@electric-sql/pglite", "pg-native", "pino-pretty", "yargs"];
const unbundled = {
  name: "unbundled",
  setup(bundler) {
    bundler.onResolve({ filter: /^[@a-z]/ }, ({ path }) =>
      UNBUNDLED.includes(path) ? { path, external: true } : undefined,
    );
  },
};

/** These run once and briefly, so they are built to start fast; a service is built to stay small. */
const COMMANDS = ["brine", "brine-call", "brine-key", "brine-run"];

/** Brine speaks JetStream's API and signs with nkeys itself, but the client would load its own code for both. */
const leanNats = {
  name: "lean-nats",
  setup(bundler) {
    const filter = /\/nats\/lib\/(jetstream\/|nats-base-client\/(nkeys|service|serviceclient|bench)\.js)/;
    bundler.onLoad({ filter }, () => ({ contents: "module.exports = {};" }));
  },
};

/** Each `import()` in the source becomes a chunk of its own, so what a run doesn't need is never read. */
async function buildProgram(name) {
  const contents = `
    import { runProgram } from "./cli/exit.ts";
    import { main } from "./cli/programs/${name}.ts";
    export const start = (argv) => runProgram(${JSON.stringify(name)}, main, argv);`;
  const folder = join(root, "dist", "programs", name);
  const { outputFiles } = await build({
    ...common,
    stdin: { contents, resolveDir: root },
    entryNames: "main",
    outdir: folder,
    splitting: true,
    define: { "import.meta.url": "__filename" },
    write: false,
    plugins: COMMANDS.includes(name) ? [unbundled, leanNats] : [unbundled],
  });
  const scripts = await Promise.all(
    outputFiles.map(async ({ path, text }) => [basename(path), await asScript(text)]),
  );
  mkdirSync(folder, { recursive: true });
  // The entry goes last and old chunks stay, so a program that is running meanwhile keeps working.
  for (const [file, script] of scripts.sort(([file]) => (file === "main.js" ? 1 : -1)))
    writeScript(join(folder, file), script, COMMANDS.includes(name));
}

/** A function expression, in ASCII, for bin/load.cjs to compile. */
async function asScript(module) {
  const source = module
    .replace(/\bimport\(("\.\/[^"]+"|"node:[^"]+")\)/g, "Promise.resolve().then(() => require($1))")
    .replace(/(?<![.\w])import\(/g, "importModule(");
  const { code } = await transform(source, {
    format: "cjs",
    platform: "node",
    minifyWhitespace: true,
    legalComments: "none",
    lineLimit: 200,
  });
  const ascii = code.replace(
    /[^\0-\x7f]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return `(function (module, require, importModule, __filename, __dirname) {${ascii}\n})`;
}

function writeScript(path, script, eagerly) {
  const { cachePath, compile } = require("../bin/load.cjs");
  const temporary = `${path}.${process.pid}`;
  writeFileSync(temporary, script);
  // A cache holds only what has been compiled, and is valid only under the flags that it was made with.
  if (eagerly) setFlagsFromString("--no-lazy");
  const compiled = compile(path, script);
  setFlagsFromString("--lazy");
  const cache = compiled.createCachedData();
  rmSync(cachePath(path), { force: true });
  renameSync(temporary, path);
  writeFileSync(temporary, cache);
  renameSync(temporary, cachePath(path));
}

async function buildLibrary() {
  await build({ ...common, entryPoints: LIBRARY, outdir: "dist/lib", splitting: true, packages: "external" });
  const tsc = join(dirname(require.resolve("typescript/package.json")), "bin", "tsc");
  execFileSync(process.execPath, [tsc, "-p", "tsconfig.types.json"], { cwd: root, stdio: "inherit" });
}

const chosen = process.argv.slice(2);
if (chosen.length === 0) rmSync(join(root, "dist"), { recursive: true, force: true });
const programs = readdirSync(join(root, "cli", "programs")).map((file) => basename(file, ".ts"));
for (const name of chosen.length > 0 ? chosen : programs) await buildProgram(name);
if (chosen.length === 0) await buildLibrary();
