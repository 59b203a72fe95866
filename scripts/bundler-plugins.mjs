// What scripts/build.mjs puts into the programs' bundles, and into which chunk.
import { dirname, resolve } from "node:path";

/** These find files of their own at run time, or are rarely needed. */
const UNBUNDLED = ["@electric-sql/pglite", "pg-native", "pino-pretty", "yargs"];

export const unbundled = {
  name: "unbundled",
  setup(bundler) {
    bundler.onResolve({ filter: /^[@a-z]/ }, ({ path }) =>
      UNBUNDLED.includes(path) ? { path, external: true } : undefined,
    );
  },
};

/** Brine's files do no work when imported, so one that an index names but nobody uses can be dropped. */
export const onlyUsedFiles = {
  name: "only-used-files",
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path),
      sideEffects: false,
    }));
  },
};

/**
 * The bundler makes a chunk for each set of entries that reach a file, which would cut what a program starts with into
 * dozens, with a getter before each name between them. So each `import()` gets an entry that reaches all of it.
 */
export const oneStartUpChunk = (startUpFiles) => ({
  name: "one-start-up-chunk",
  setup(bundler) {
    const imports = startUpFiles.map((file) => `import ${JSON.stringify(file)};`).join("");
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir, kind }) =>
      kind === "dynamic-import" ? { path: resolve(resolveDir, path), namespace: "entry" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "entry" }, ({ path }) => ({
      contents: `${imports} export * from ${JSON.stringify(path)};`,
      resolveDir: dirname(path),
    }));
  },
});
