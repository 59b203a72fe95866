// Loads a program's bundle from dist/, with V8's code cache.
const { existsSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } = require("node:fs");
const { basename, dirname, join } = require("node:path");
const { Script } = require("node:vm");

/** A script starts with a comment that holds its digest, and so does its cache: V8 compares only lengths. */
const STAMP_LENGTH = 24;
const chunks = {};
const modules = new Map();
/** Scripts that had no cache which fits this Node. */
const uncached = [];
/** One file with all of a program's scripts, by name. */
const SPARE_SCRIPTS = "spare-scripts.json";
let spareFile;
let spareScripts;

function cachePath(path) {
  return `${path}.${process.versions.v8}.cache`;
}

function readCache(path, source) {
  try {
    const bytes = readFileSync(cachePath(path));
    const fits = bytes.toString("latin1", 0, STAMP_LENGTH) === source.slice(0, STAMP_LENGTH);
    return fits ? bytes.subarray(STAMP_LENGTH) : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(path, source, script) {
  // Not in a program's folder, where it could vanish under whoever is copying that.
  const temporary = join(__dirname, "..", "dist", `${basename(path)}.${process.pid}`);
  try {
    const stamp = Buffer.from(source.slice(0, STAMP_LENGTH));
    writeFileSync(temporary, Buffer.concat([stamp, script.createCachedData()]), { flush: true });
    renameSync(temporary, cachePath(path));
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** After an upgrade of Node, the first run by someone who may write to dist/ makes the caches anew. */
function renewCaches() {
  try {
    for (const { path, source, script } of uncached) if (existsSync(path)) writeCache(path, source, script);
  } catch {
    // Without a cache the program only starts a little later.
  }
}

function readScript(path) {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (spareFile === undefined) throw error;
    spareScripts ??= JSON.parse(readFileSync(spareFile, "utf8"));
    return spareScripts[basename(path)];
  }
}

function compile(path) {
  const source = readScript(path);
  const script = new Script(source, { filename: path, cachedData: readCache(path, source) });
  if (script.cachedDataRejected !== false && uncached.push({ path, source, script }) === 1)
    process.once("exit", renewCaches);
  return script;
}

/** A script maps names to chunks. `main.js` holds all that a program starts with, and any other holds one. */
function loadChunk(folder, name) {
  if (!modules.has(name)) {
    const path = `${folder}/${name}`;
    if (!chunks[name]) Object.assign(chunks, compile(path).runInThisContext());
    const chunk = { exports: {} };
    modules.set(name, chunk);
    const requireHere = (other) =>
      other.startsWith("./") ? loadChunk(folder, other.slice(2)) : require(other);
    // A cached script can't call import() itself.
    chunks[name](chunk, requireHere, (other) => import(other), path, folder);
  }
  return modules.get(name).exports;
}

function run(program, argv) {
  const folder = join(__dirname, "..", "dist", "programs", program);
  if (!existsSync(join(folder, "main.js"))) {
    process.stderr.write(`${program} is not built. Run "npm ci" in ${dirname(__dirname)}.\n`);
    process.exit(70);
  }
  // A job may upgrade Brine under its own process, which must still be able to load the rest of its code.
  if (program === "job-process") spareFile = openSync(join(folder, SPARE_SCRIPTS));
  loadChunk(folder, "main.js").start(argv);
}

module.exports = { SPARE_SCRIPTS, STAMP_LENGTH, run, writeCache };
