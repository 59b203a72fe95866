// Node 20 gives each object from a literal such as `{ ...run, retcode }` a hidden class of its own. That takes twenty
// times as long as the copy, and slows all code that reads the object. It happens only when the spread comes first.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { transform } from "esbuild";

/** A lone `{ ...name }` adds nothing to the copy, and may be a pattern. */
const BEFORE_LEADING_SPREAD = /(?=\.\.\.(?![\w$]+\s*\})[\w$(])(?<=\{\s*)/g;
const MARK = "$sharedShape";

/** Takes a bundled module, and puts a member that changes nothing before each spread that begins an object. */
export async function withSharedShapes(name, module) {
  const pieces = module.split(BEFORE_LEADING_SPREAD);
  if (pieces.length === 1) return module;
  // The bundler replaces the mark wherever it is code.
  const options = { define: { [MARK]: "0" }, minifyWhitespace: true, legalComments: "none" };
  const { code } = await transform(pieces.join(`_: ${MARK}, `), options);
  if (code.includes(MARK))
    throw new Error(`A text in ${name} looks like a spread. Adapt the pattern in scripts/shared-shapes.mjs.`);
  return pieces.join("__proto__: Object.prototype, ");
}

/** For a build with `write: false`. */
export async function writeWithSharedShapes({ outputFiles }) {
  for (const { path, text } of outputFiles) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, await withSharedShapes(path, text));
  }
}
