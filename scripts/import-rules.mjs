// Who may import whom. scripts/check-imports.mjs holds the source to it.

/** Each library, lowest first, with the libraries that it may import. */
export const LIBRARIES = {
  async: "",
  fingerprint: "",
  metrics: "",
  platform: "",
  python: "",
  protocol: "python",
  logging: "protocol",
  replies: "protocol",
  targeting: "python",
  yaml: "python",
  arguments: "python yaml",
  output: "python yaml",
  config: "python protocol yaml",
  access: "python protocol targeting",
  bus: "platform python protocol",
  audit: "protocol bus",
  secrets: "async platform python protocol bus",
  client: "async platform python protocol output config bus secrets",
  execution: "python",
  template: "python yaml",
  child: "async python protocol execution",
  host: "async fingerprint python protocol yaml execution",
  schedule: "platform python protocol execution",
  beacons: "python execution",
  duties: "platform python protocol config execution host",
  authority: "protocol config bus host",
  roots: "async fingerprint python execution host",
  sls: "python targeting yaml execution template host roots",
  states: "python protocol execution child host roots sls",
  modules: "fingerprint platform python protocol yaml execution host sls states schedule beacons duties",
  site: "python protocol yaml config execution child host roots sls states modules",
  pillar: "async fingerprint python protocol yaml execution child host roots sls modules site secrets",
  orchestration: "python protocol arguments config execution child host roots states modules site",
  reactor: "python protocol arguments execution child host sls modules site orchestration",
  runners: "platform python protocol targeting output client execution orchestration",
};

/** The other folders, with the paths that each may import. */
export const USERS = {
  "services/api": "libs",
  "services/console": "libs/replies libs/protocol/outcome.ts libs/output/printable.ts",
  "services/jobcache": "libs",
  "services/master": "libs",
  "services/minion": "libs",
  infra: "libs",
  cli: "libs infra services/api/index.ts services/jobcache/index.ts services/master/index.ts services/minion/index.ts",
};

/** The one file that may import the private files of the nats package. */
export const NATS_INTERNALS = "libs/bus/nats-internals.ts";
