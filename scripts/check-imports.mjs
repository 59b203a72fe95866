// Fails on an import that scripts/import-rules.mjs doesn't allow, and on a circle of imports.
// It reads the text itself: TypeScript 7 has no API, and dependency-cruiser's other parser misses `import("…").Type`.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { LIBRARIES, NATS_INTERNALS, USERS } from "./import-rules.mjs";

const RULED = ["cli", "infra", "libs", "services"];
/** These may import any of our files. */
const FREE = ["bench", "bin", "scripts", "test"];
const COMMENT = /^\s*\/\/.*|(?<=^\s*|\()\/\*[\s\S]*?\*\//gm;
const IMPORT = /\b(?:from|import|require)\s*\(?\s*["'`]([^"'`\s]+)["'`]/g;

const words = (text) => text.match(/\S+/g) ?? [];
const isIn = (path, folder) => `${path}/`.startsWith(`${folder}/`);
const ALLOWED = new Map([
  ...Object.entries(LIBRARIES).map(([name, names]) => [
    `libs/${name}`,
    words(names).map((each) => `libs/${each}`),
  ]),
  ...Object.entries(USERS).map(([folder, paths]) => [folder, words(paths)]),
]);

function sourcesIn(folders) {
  return folders
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
    .filter((file) => /\.[cm]?[jt]sx?$/.test(file))
    .sort();
}

/** Of every kind: static, dynamic, type-only and re-exported. */
function importsOf(file) {
  const code = readFileSync(file, "utf8").replace(COMMENT, "");
  return Array.from(code.matchAll(IMPORT), ([, name]) => ({ file, name }));
}

/** The part of the project that has, or should have, an entry in the table. */
function partOf(file) {
  return /^((?:libs|services)\/)?[^/]+/.exec(file)[0];
}

function* forbidden(links) {
  for (const { file, target } of links) {
    const part = partOf(file);
    const allowed = ALLOWED.get(part);
    if (allowed && ![part, ...allowed].some((path) => isIn(target, path)))
      yield `${file} imports ${target}, but ${part} may import ${allowed.join(", ") || "nothing of ours"}.`;
  }
}

/**
 * An import joins the two files or folders at which its paths part. So a circle of files, of folders or of both
 * shows among the entries of one folder.
 */
function siblingGraph(links) {
  const graph = new Map();
  for (const link of links) {
    const paths = [link.file, link.target].map((path) => path.split("/"));
    const depth = paths[0].findIndex((name, index) => name !== paths[1][index]) + 1;
    const [from, to] = paths.map((names) => names.slice(0, depth || undefined).join("/"));
    graph.set(from, (graph.get(from) ?? new Map()).set(to, link));
  }
  return graph;
}

function* circles(graph) {
  const done = new Set();
  function* visit(node, trail) {
    const start = trail.findIndex((step) => step.node === node);
    if (start >= 0) {
      const steps = trail.slice(start);
      const evidence = steps.map(({ link }) => `\n  ${link.file} imports ${link.target}`);
      yield `A circle: ${[...steps.map((step) => step.node), node].join(" > ")}${evidence.join("")}`;
    } else if (!done.has(node)) {
      for (const [next, link] of graph.get(node) ?? []) yield* visit(next, [...trail, { node, link }]);
      done.add(node);
    }
  }
  for (const node of graph.keys()) yield* visit(node, []);
}

const files = sourcesIn(RULED);
const imports = files.flatMap(importsOf);
// The package's own name leads to dist/, which no entry allows.
const links = imports
  .filter(({ name }) => /^(\.\.?|brine)\//.test(name))
  .map(({ file, name }) => ({ file, target: name.startsWith(".") ? join(dirname(file), name) : name }));
const faults = [
  ...Array.from(new Set(files.map(partOf)))
    .filter((part) => !ALLOWED.has(part))
    .map((part) => `${part} has no entry that says what it may import.`),
  ...forbidden(links),
  ...[...imports, ...sourcesIn(FREE).flatMap(importsOf)]
    .filter(({ file, name }) => name.startsWith("nats/") && file !== NATS_INTERNALS)
    .map(({ file, name }) => `${file} imports the private ${name}, which only ${NATS_INTERNALS} may.`),
  ...circles(siblingGraph(links)),
];
if (faults.length > 0) {
  console.error(
    `${faults.join("\n")}\n\nMove the shared code to a lower folder. The rules are in scripts/import-rules.mjs.`,
  );
  process.exitCode = 1;
}
