// The parts of packages that scripts/build.mjs leaves out of the programs, since the bundler can't tell that they are unused.
import { readFileSync } from "node:fs";

const HERE = "scripts/trimmed-packages.mjs";
const refusal = (part) => `throw new Error("The bundles leave out ${part}. See ${HERE}.");`;
const leftOut = (name, part) => `Object.defineProperty(exports, "${name}", { get() { ${refusal(part)} } });`;
const leftOutFunction = (part) => `module.exports = () => { ${refusal(part)} };`;

/** By path in nats/lib. libs/bus speaks JetStream's API itself, and signs with node:crypto. */
const NATS_FILES = {
  "jetstream/jsm.js": leftOut("JetStreamManagerImpl", "the NATS client's JetStream manager"),
  "jetstream/jsclient.js": leftOut("JetStreamClientImpl", "the NATS client's JetStream client"),
  "nats-base-client/service.js": leftOut("ServiceImpl", "the NATS client's services"),
  "nats-base-client/serviceclient.js": leftOut("ServiceClientImpl", "the NATS client's services"),
  "nats-base-client/nkeys.js": leftOut("nkeys", "the NATS client's nkeys"),
  // The package's own ids come from Web Crypto, which takes Node two milliseconds to load.
  "nats-base-client/nuid.js": `const { randomUUID } = require("node:crypto");
    exports.nuid = { next: () => randomUUID() };`,
  // The transport takes a few names from an index of the whole package.
  "src/nats-base-client.js": ["core", "databuffer", "options", "protocol", "transport", "util"]
    .map((file) => `Object.assign(exports, require("../nats-base-client/${file}"));`)
    .join("\n"),
};

/** What the transport takes from these two of Node's modules. Each costs time and memory, so it loads when called. */
const NATS_MODULES = {
  dns: `for (const name of ["resolve4", "resolve6"]) exports[name] = (...args) => require("node:dns")[name](...args);`,
  tls: `exports.connect = (...args) => require("node:tls").connect(...args);
    exports.TLSSocket = { [Symbol.hasInstance]: (socket) => socket?.encrypted === true };`,
};

/** By path in pino/lib. A service writes its log from its one thread, to standard error. */
const PINO_FILES = {
  "transport.js": leftOutFunction("pino's transports"),
  "multistream.js": leftOutFunction("pino's multistream"),
  "redaction.js": leftOutFunction("pino's redaction"),
};

/** Replaces files of a CommonJS package, by their paths in its `lib`. The build fails if one is never asked for. */
const standInFiles = (name, standIns) => ({
  name: `${name}-files`,
  setup(bundler) {
    const loaded = new Set();
    bundler.onLoad({ filter: new RegExp(`node_modules/${name}/lib/`) }, ({ path }) => {
      const file = path.split(`node_modules/${name}/lib/`).at(-1);
      loaded.add(file);
      return file in standIns ? { contents: standIns[file] } : undefined;
    });
    bundler.onEnd(() => {
      const unmatched = loaded.size === 0 ? [] : Object.keys(standIns).filter((file) => !loaded.has(file));
      return {
        errors: unmatched.map((file) => ({
          text: `The ${name} package loads no file for the stand-in ${file}. Correct it in ${HERE}.`,
        })),
      };
    });
  },
});

/** Replaces modules of Node's, for one package. */
const standInModules = (name, standIns) => ({
  name: `${name}-modules`,
  setup(bundler) {
    const namespace = `for-${name}`;
    bundler.onResolve(
      { filter: new RegExp(`^(${Object.keys(standIns).join("|")})$`) },
      ({ path, importer }) => (importer.includes(`node_modules/${name}/`) ? { path, namespace } : undefined),
    );
    bundler.onLoad({ filter: /./, namespace }, ({ path }) => ({ contents: standIns[path] }));
  },
});

/** A `var` at the left margin that is more than a literal, with the lines that continue it. */
const COMPUTED_VARIABLE = /^var (\S+) = (?=.*[(.[{])(.*(?:\n[\t\])}].*)*);$/gm;

/** Brine takes only the parser. The rest of js-yaml stays unless its definitions are marked as free of effects. */
const yamlParserOnly = {
  name: "yaml-parser-only",
  setup(bundler) {
    bundler.onLoad({ filter: /node_modules\/js-yaml\/dist\/js-yaml\.mjs$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(
        COMPUTED_VARIABLE,
        "var $1 = /* @__PURE__ */ (() => ($2))();",
      ),
    }));
  },
};

export const trimmedPackages = [
  standInFiles("nats", NATS_FILES),
  standInModules("nats", NATS_MODULES),
  standInFiles("pino", PINO_FILES),
  standInModules("pino", { worker_threads: "exports.isMainThread = true;" }),
  standInModules("sonic-boom", {
    assert: `module.exports = (holds, message) => holds || require("node:assert")(holds, message);`,
  }),
  yamlParserOnly,
];
