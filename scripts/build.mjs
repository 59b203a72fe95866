// Builds dist/: a bundle for each program in cli/programs, the library, and its types.
// `node scripts/build.mjs NAME...` builds only those programs.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build } from "esbuild";
import { SPARE_SCRIPTS, STAMP_LENGTH, writeCache } from "../bin/load.cjs";
import { asFunction } from "./as-function.mjs";
import { buildConsole } from "./build-console.mjs";
import { oneStartUpChunk, onlyUsedFiles, unbundled } from "./bundler-plugins.mjs";
import { pastIndexes } from "./past-indexes.mjs";
import { withSharedShapes, writeWithSharedShapes } from "./shared-shapes.mjs";
import { trimmedPackages } from "./trimmed-packages.mjs";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const require = createRequire(import.meta.url);
const LIBRARY = {
  client: "libs/client/index.ts",
  pillar: "libs/pillar/public.ts",
  targeting: "libs/targeting/public.ts",
};
const common = {
  absWorkingDir: root,
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  logLevel: "warning",
};

/** These start for each command or job, so their caches hold every function, not only the outermost code. */
const SHORT_LIVED = ["brine", "brine-call", "brine-key", "brine-run", "job-process"];

/** Each `import()` in the source becomes a chunk of its own, so what a run doesn't need is never read. */
async function buildProgram(name) {
  const [exit, program] = ["cli/exit.ts", `cli/programs/${name}.ts`].map((path) => join(root, path));
  const contents = `
    import { runProgram } from ${JSON.stringify(exit)};
    import { main } from ${JSON.stringify(program)};
    export const start = (argv) => runProgram(${JSON.stringify(name)}, main, argv);`;
  const folder = join(root, "dist", "programs", name);
  const { outputFiles, metafile } = await build({
    ...common,
    stdin: { contents, resolveDir: root },
    entryNames: "main",
    outdir: folder,
    splitting: true,
    define: { "import.meta.url": "__filename" },
    write: false,
    metafile: true,
    // Unused parts can be dropped only from ES modules.
    mainFields: ["module", "main"],
    plugins: [unbundled, oneStartUpChunk([exit, program]), onlyUsedFiles, pastIndexes, ...trimmedPackages],
  });
  const startUp = startUpOf(metafile);
  const chunks = new Map(
    await Promise.all(
      outputFiles.map(async ({ path, text }) => {
        const output = relative(root, path);
        const chunk = basename(path);
        const facts = {
          exported: metafile.outputs[output].exports,
          isStartUp: startUp.chunks.includes(chunk),
        };
        return [chunk, await asFunction(output, await withSharedShapes(output, text), facts)];
      }),
    ),
  );
  const write = (file, held) => {
    const entries = held.map((chunk) => `${JSON.stringify(chunk)}: ${chunks.get(chunk)}`);
    return writeScript(join(folder, file), `({${entries.join(",\n")}})`, SHORT_LIVED.includes(name));
  };
  mkdirSync(folder, { recursive: true });
  copyPython(metafile, folder);
  if (name === "brine-api") await buildConsole(root, join(folder, "console"));
  const later = Array.from(chunks.keys()).filter((chunk) => !startUp.chunks.includes(chunk));
  const scripts = Object.fromEntries(later.map((chunk) => [chunk, write(chunk, [chunk])]));
  if (name === "job-process") replaceFile(join(folder, SPARE_SCRIPTS), JSON.stringify(scripts));
  // The entry goes last and old chunks stay, so a program that is running meanwhile keeps working.
  write("main.js", startUp.chunks);
  writeFileSync(join(folder, "start-up.json"), JSON.stringify(startUp.sources, null, 2));
}

/** The code that starts Python looks for its half beside itself. */
function copyPython({ outputs }, folder) {
  const startsPython = Object.values(outputs).some(({ inputs }) => "libs/site/interpreter.ts" in inputs);
  const filter = (path) => basename(path) !== "__pycache__";
  if (startsPython)
    cpSync(join(root, "libs/site/python"), join(folder, "python"), { recursive: true, filter });
}

/** What a program loads before its first `import()`: the chunks, and the bytes that each source adds to them. */
function startUpOf({ outputs }) {
  const loaded = new Set(Object.keys(outputs).filter((path) => basename(path) === "main.js"));
  const sources = {};
  for (const chunk of loaded) {
    for (const [source, { bytesInOutput }] of Object.entries(outputs[chunk].inputs))
      if (bytesInOutput > 0) sources[source.replace(/^.*node_modules\//, "")] = bytesInOutput;
    for (const { path, kind, external } of outputs[chunk].imports) {
      if (kind === "dynamic-import") continue;
      if (external) sources[path] = 0;
      else loaded.add(path);
    }
  }
  return { chunks: Array.from(loaded, (path) => basename(path)), sources };
}

function writeScript(path, code, compilesAll) {
  const digest = createHash("sha256").update(code).digest("hex");
  const source = `/*${digest.slice(0, STAMP_LENGTH - 4)}*/${code}`;
  if (compilesAll) setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename: path });
  // A cache is taken only by a process with the flags that were set when it was written.
  setFlagsFromString("--lazy");
  writeCache(path, source, script);
  replaceFile(path, source);
  return source;
}

function replaceFile(path, content) {
  writeFileSync(`${path}.${process.pid}`, content);
  renameSync(`${path}.${process.pid}`, path);
}

async function buildLibrary() {
  const options = { entryPoints: LIBRARY, outdir: "dist/lib", splitting: true, packages: "external" };
  const built = await build({ ...common, ...options, metafile: true, write: false });
  await writeWithSharedShapes(built);
  copyPython(built.metafile, join(root, "dist", "lib"));
  const tsc = join(dirname(require.resolve("typescript/package.json")), "bin", "tsc");
  execFileSync(process.execPath, [tsc, "-p", "tsconfig.types.json"], { cwd: root, stdio: "inherit" });
}

const chosen = process.argv.slice(2);
if (chosen.length === 0) rmSync(join(root, "dist"), { recursive: true, force: true });
const programs = readdirSync(join(root, "cli", "programs")).map((file) => basename(file, ".ts"));
for (const name of chosen.length > 0 ? chosen : programs) await buildProgram(name);
if (chosen.length === 0) await buildLibrary();
