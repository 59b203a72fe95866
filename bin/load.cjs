// Loads a program's bundle from dist/, with V8's code cache when the build left one that fits this Node.
const { existsSync, readFileSync } = require("node:fs");
const { dirname, join, resolve } = require("node:path");
const { Script } = require("node:vm");

const chunks = new Map();

function compile(path, source, cachedData) {
  return new Script(source, { filename: path, cachedData });
}

function cachePath(path) {
  return `${path}.${process.versions.v8}.cache`;
}

function loadChunk(path) {
  if (!chunks.has(path)) {
    const chunk = { exports: {} };
    chunks.set(path, chunk);
    const cache = existsSync(cachePath(path)) ? readFileSync(cachePath(path)) : undefined;
    const requireHere = (name) =>
      name.startsWith("./") ? loadChunk(resolve(dirname(path), name)) : require(name);
    // A cached script can't call import() itself.
    compile(path, readFileSync(path, "latin1"), cache).runInThisContext()(
      chunk,
      requireHere,
      (name) => import(name),
      path,
      dirname(path),
    );
  }
  return chunks.get(path).exports;
}

function run(program, argv) {
  const path = join(__dirname, "..", "dist", "programs", program, "main.js");
  if (!existsSync(path)) {
    process.stderr.write(`${program} is not built. Run "npm ci" in ${dirname(__dirname)}.\n`);
    process.exit(70);
  }
  loadChunk(path).start(argv);
}

module.exports = { cachePath, compile, run };
