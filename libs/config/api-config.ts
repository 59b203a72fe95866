import { isIP, isIPv6 } from "node:net";
import { resolve } from "node:path";
import * as v from "valibot";
import { BACKENDS } from "../protocol/events/job-events.ts";
import { validate } from "../protocol/fields.ts";
import { dict, isDict, isTruthy, pythonStr, toPlain } from "../python/index.ts";
import { ConfigError } from "./config-files.ts";
import { type MasterConfig, masterPaths } from "./master-config.ts";
import { countSetting, portSetting, unquoted } from "./settings.ts";

/** A list, or its one item. */
const listOf = <Item extends v.GenericSchema<string>>(item: Item) =>
  v.pipe(
    v.unknown(),
    v.transform((given) => [given].flat()),
    v.array(item),
  );

const address = v.pipe(
  v.string(),
  v.check((text) => isIP(text) !== 0, "Expected an IP address"),
);
const origin = v.pipe(
  v.string(),
  v.regex(/^https?:\/\/[^/*\s]+\/?$/, "Expected an origin, such as https://gui.example.com"),
  v.transform((text) => new URL(text).origin),
);
/** It gets one slash, at its start. The root is empty. */
const urlPath = v.pipe(
  v.string(),
  v.regex(/^[\w./~-]*$/, "Expected a path of letters, digits and . _ ~ - /"),
  v.transform((text) => text.replace(/^\/*/, "/").replace(/\/+$/, "")),
);
const subpath = v.pipe(urlPath, v.nonEmpty("Expected a path below /"));
const limit = v.pipe(countSetting, v.minValue(1));

/** The keys under `rest_cherrypy`. */
export const apiSettings = {
  host: v.optional(v.string(), "0.0.0.0"),
  port: v.optional(portSetting, 8000),
  disable_ssl: v.optional(v.boolean(), false),
  ssl_crt: v.optional(v.string()),
  ssl_key: v.optional(v.string()),
  ssl_chain: v.optional(v.string()),
  root_prefix: v.optional(urlPath, "/"),
  app: v.optional(v.string()),
  app_path: v.optional(subpath, "/app"),
  static: v.optional(v.string()),
  static_path: v.optional(subpath, "/static"),
  webhook_url: v.optional(subpath, "/hook"),
  webhook_disable_auth: v.optional(v.boolean(), false),
  authorized_ips: v.optional(listOf(address)),
  trusted_proxies: v.optional(listOf(address)),
  cors_origin: v.optional(listOf(origin)),
  max_request_body_size: v.optional(limit, 1024 ** 2),
  max_streams: v.optional(limit, 2000),
  max_streams_per_user: v.optional(limit, 250),
};

export const API_CLIENTS = [
  "local",
  "local_async",
  "local_batch",
  "local_subset",
  "runner",
  "runner_async",
  "wheel",
  "wheel_async",
] as const;
export type ApiClient = (typeof API_CLIENTS)[number];

export interface ApiConfig extends v.InferOutput<v.ObjectSchema<typeof apiSettings, undefined>> {
  /** Those that `netapi_enable_clients` lists. */
  readonly clients: readonly ApiClient[];
  /** Those that `external_auth` names. */
  readonly backends: readonly string[];
  readonly warnings: readonly string[];
}

const FILE_KEYS = ["ssl_crt", "ssl_key", "ssl_chain", "app", "static"] as const;

export function wantsApi({ opts }: MasterConfig): boolean {
  return opts.has("rest_cherrypy");
}

/** Without `rest_cherrypy`, it gives the defaults. */
export function readApiConfig(config: MasterConfig): ApiConfig {
  const fail = (problem: string): ConfigError =>
    new ConfigError(`${config.origins.get("rest_cherrypy")}: under rest_cherrypy, ${problem}.`);
  const given = config.opts.get("rest_cherrypy") ?? dict();
  if (!isDict(given)) throw fail('there must be lines of "key: value"');
  // To ignore these would let in whom the site means to keep out.
  if (isTruthy(given.get("api_acl")))
    throw fail("Brine doesn't support api_acl. Remove it, and use authorized_ips");
  if (given.get("enable_sessions") === false)
    throw fail("Brine doesn't support enable_sessions: False. Remove it");
  const plain = Object.entries(apiSettings).flatMap(([key, schema]) => {
    const value = given.get(key) ?? null;
    return value === null ? [] : [[key, unquoted(toPlain(value), schema)]];
  });
  let settings: Omit<ApiConfig, "clients" | "backends" | "warnings">;
  try {
    settings = validate(v.object(apiSettings), Object.fromEntries(plain));
  } catch (error) {
    throw fail(`${(error as Error).message}. Correct that key, or remove it`);
  }
  if (!settings.ssl_crt !== !settings.ssl_key) throw fail("ssl_crt and ssl_key go together");
  for (const key of FILE_KEYS) settings[key] &&= resolve(config.configDir, settings[key]);
  const named = [config.opts.get("netapi_enable_clients") ?? []].flat().map((name) => pythonStr(name));
  const clients = API_CLIENTS.filter((client) => named.includes(client));
  const warnings = [
    ...Array.from(given.keys(), (key) => pythonStr(key))
      .filter((key) => !Object.hasOwn(apiSettings, key))
      .map((key) => `Brine ignores the key "${key}" under rest_cherrypy.`),
    ...named
      .filter((name) => !clients.some((client) => client === name))
      .map((name) => `Brine has no client "${name}", which netapi_enable_clients names.`),
    ...(named.length === 0 ? ["netapi_enable_clients is empty, so Salt's clients can run nothing."] : []),
  ];
  const auth = config.opts.get("external_auth");
  const backends = BACKENDS.filter((backend) => isDict(auth) && auth.has(backend));
  return { ...settings, clients, backends, warnings };
}

/** The site's own, or else the one that set-up makes. */
export function apiCertificate(config: MasterConfig, { ssl_crt, ssl_key }: ApiConfig) {
  return ssl_crt && ssl_key ? { certFile: ssl_crt, keyFile: ssl_key } : masterPaths(config).apiCertificate;
}

/** Where a program on the same host reaches it. */
export function apiUrl({ host, port, disable_ssl, root_prefix }: ApiConfig): string {
  const reached = host === "0.0.0.0" ? "127.0.0.1" : host === "::" ? "::1" : host;
  const name = isIPv6(reached) ? `[${reached}]` : reached;
  return `${disable_ssl ? "http" : "https"}://${name}:${port}${root_prefix}`;
}
