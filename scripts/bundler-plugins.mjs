// What scripts/build.mjs leaves out of the programs' bundles.
import { resolve } from "node:path";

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

const leftOut = (name, part) =>
  `Object.defineProperty(exports, "${name}", { get() {
    throw new Error("The bundles leave out the NATS client's ${part}. See scripts/bundler-plugins.mjs.");
  } });`;

/** By path in nats/lib. libs/bus speaks JetStream's API itself, and signs with node:crypto. */
const NATS_STAND_INS = {
  "jetstream/jsm.js": leftOut("JetStreamManagerImpl", "JetStream manager"),
  "jetstream/jsclient.js": leftOut("JetStreamClientImpl", "JetStream client"),
  "nats-base-client/service.js": leftOut("ServiceImpl", "services"),
  "nats-base-client/serviceclient.js": leftOut("ServiceClientImpl", "services"),
  "nats-base-client/nkeys.js": leftOut("nkeys", "nkeys"),
  // The package's own ids come from Web Crypto, which takes Node two milliseconds to load.
  "nats-base-client/nuid.js": `const { randomUUID } = require("node:crypto");
    exports.nuid = { next: () => randomUUID() };`,
  // The transport takes a few names from an index of the whole package.
  "src/nats-base-client.js": ["core", "databuffer", "options", "protocol", "transport", "util"]
    .map((file) => `Object.assign(exports, require("../nats-base-client/${file}"));`)
    .join("\n"),
};

/** What the transport takes from these two of Node's modules. Each costs time and memory, so it loads when called. */
const LATE_MODULES = {
  dns: `for (const name of ["resolve4", "resolve6"]) exports[name] = (...args) => require("node:dns")[name](...args);`,
  tls: `exports.connect = (...args) => require("node:tls").connect(...args);
    exports.TLSSocket = { [Symbol.hasInstance]: (socket) => socket?.encrypted === true };`,
};

/** The nats package is CommonJS, so the bundler can't tell that three quarters of it are never used. */
export const coreNatsOnly = {
  name: "core-nats-only",
  setup(bundler) {
    const loaded = new Set();
    bundler.onResolve({ filter: /^(dns|tls)$/ }, ({ path, importer }) =>
      importer.includes("node_modules/nats/") ? { path, namespace: "late" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "late" }, ({ path }) => ({ contents: LATE_MODULES[path] }));
    bundler.onLoad({ filter: /node_modules\/nats\// }, ({ path }) => {
      const file = path.split("node_modules/nats/lib/").at(-1);
      loaded.add(file);
      return file in NATS_STAND_INS ? { contents: NATS_STAND_INS[file] } : undefined;
    });
    bundler.onEnd(() => {
      const unmatched =
        loaded.size === 0 ? [] : Object.keys(NATS_STAND_INS).filter((file) => !loaded.has(file));
      return {
        errors: unmatched.map((file) => ({
          text: `The nats package loads no file for the stand-in ${file}. Correct it in scripts/bundler-plugins.mjs.`,
        })),
      };
    });
  },
};
