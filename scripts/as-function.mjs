// Turns a chunk that the bundler wrote into what bin/load.cjs runs.
import { transform } from "esbuild";
import { withLazyDefinitions } from "./lazy-definitions.mjs";

/**
 * A function expression, in ASCII. The rewrites rely on how esbuild spells its output, so each is checked.
 * `exported` holds the names that the chunk exports, and `isStartUp` says whether its program starts with it.
 */
export async function asFunction(name, module, { exported, isStartUp }) {
  const missed = (what) =>
    new Error(
      `The build could not rewrite ${what} in ${name}. Adapt the pattern in scripts/as-function.mjs.`,
    );
  const source = module
    .replace(/\bimport\(("\.\/[^"]+"|"node:[^"]+")\)/g, "Promise.resolve().then(() => require($1))")
    .replace(/(?<![.\w])import\(/g, "importModule(");
  const toCommonJs = { format: "cjs", platform: "node" };
  const lazy = isStartUp && withLazyDefinitions((await transform(source, toCommonJs)).code);
  const { code } = await transform(lazy ? lazy.code : source, {
    ...(lazy ? { define: lazy.define } : toCommonJs),
    minifyWhitespace: true,
    legalComments: "none",
    lineLimit: 200,
  });
  // Minified code has no comment or space for a call to hide behind.
  if (/\bimportModule\(\s*["'`](\.\/|node:)/.test(code))
    throw missed("an import() of a chunk or of Node's own");
  if (/(?<![\w$]|[^.]\.\s*)import\(/.test(code)) throw missed("an import() of a package or a path");
  // That copy puts a second getter, which V8 can't inline, before every name that crosses chunks.
  const copiedExports = /module\s*\.\s*exports\s*=\s*__toCommonJS\s*\(\s*(stdin_exports)\s*\)/;
  if (exported.length > 0 && !copiedExports.test(code)) throw missed("the exports");
  const body = code
    .replace(copiedExports, "module.exports=$1")
    .replace(/[^\0-\x7f]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `(function (module, require, importModule, __filename, __dirname) {${body}\n})`;
}
