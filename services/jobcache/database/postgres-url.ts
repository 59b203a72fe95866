import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { UnusableDatabaseError } from "./database.ts";

/** Reads a URL as libpq does. The package pg takes one host, and one way to reach it, at a time. */

/** The ways that each `sslmode` tries, in order. `no-verify` is pg's own. */
const WAYS_OF_SSLMODE = new Map([
  ["disable", ["disable"]],
  ["allow", ["disable", "require"]],
  ["prefer", ["require", "disable"]],
  ["require", ["require"]],
  ["no-verify", ["prefer"]],
  ["verify-ca", ["verify-ca"]],
  ["verify-full", ["verify-full"]],
]);

/** For each `target_session_attrs`, the SQL that is true on a server that fits. */
const FITNESS = new Map([
  ["any", "true"],
  ["read-write", "not current_setting('transaction_read_only')::boolean"],
  ["primary", "not pg_is_in_recovery()"],
]);

export interface Servers {
  /** For each host in turn, the URLs that pg is to try. */
  readonly hosts: readonly { readonly name: string; readonly urls: readonly string[] }[];
  readonly fitness: string;
  /** The URL asks for TLS, and any certificate will do. */
  readonly trustsAnyCertificate: boolean;
}

export function serversIn(url: string, env = process.env): Servers {
  const [, login, authority = "", path, query] =
    /^(\w+:\/\/(?:[^/?]*@)?)([^/?]*)\/?([^?]*)(.*)$/s.exec(url) ?? [];
  const params = new URLSearchParams(query);
  const attributes = params.get("target_session_attrs") ?? env.PGTARGETSESSIONATTRS ?? "any";
  const fitness = chosen("target_session_attrs", attributes, FITNESS);
  const { ways, trustsAnyCertificate } = settleTls(params, env);
  const hosts = addressesIn(authority, params, env).map(({ host, port }) => ({
    name: `${host}:${port}`,
    urls: (host.startsWith("/") ? ["disable"] : ways).map((sslmode) => {
      const own = { ...Object.fromEntries(params), host, port, sslmode, uselibpqcompat: "true" };
      return `${login}/${path}?${new URLSearchParams(own)}`;
    }),
  }));
  return { hosts, fitness, trustsAnyCertificate };
}

function chosen<T>(name: string, value: string, choices: ReadonlyMap<string, T>): T {
  const choice = choices.get(value);
  if (choice !== undefined) return choice;
  throw new UnusableDatabaseError(
    `The jobcache can't use ${name}=${value} in the postgres URL. Use one of: ${[...choices.keys()].join(", ")}.`,
  );
}

function addressesIn(authority: string, params: URLSearchParams, env: NodeJS.ProcessEnv) {
  const listed = authority.split(",").map((each) => /^(?:\[(.*)\]|(.*?))(?::(\d*))?$/s.exec(each) ?? []);
  const hosts =
    params.get("host") || listed.map(([, ipv6, name]) => ipv6 ?? decodeURIComponent(name ?? "")).join();
  const ports = (params.get("port") || listed.map((each) => each[3]).join() || env.PGPORT || "").split(",");
  return (hosts || env.PGHOST || "").split(",").map((host, at) => ({
    host: host || "localhost",
    port: ports[ports.length === 1 ? 0 : at] || "5432",
  }));
}

/** Leaves in `params` the file of trusted authorities, or none where the system's own are to be trusted. */
function settleTls(params: URLSearchParams, env: NodeJS.ProcessEnv) {
  // These have always meant a verified server here, which is stricter than libpq.
  const impliesTls =
    ["sslrootcert", "sslcert", "sslkey"].some((name) => params.has(name)) ||
    params.get("sslnegotiation") === "direct" ||
    ["true", "1"].includes(params.get("ssl") ?? "");
  const ofPg = impliesTls ? "verify-full" : params.get("ssl") === "no-verify" ? "no-verify" : undefined;
  const named = params.get("sslmode") ?? ofPg ?? env.PGSSLMODE;
  const usual = join(env.HOME ?? homedir(), ".postgresql", "root.crt");
  const roots = params.get("sslrootcert") ?? env.PGSSLROOTCERT ?? (existsSync(usual) ? usual : undefined);
  const hasFile = roots !== undefined && roots !== "system";
  if (hasFile) params.set("sslrootcert", roots);
  else params.delete("sslrootcert");
  const ways = chosen("sslmode", named ?? "prefer", WAYS_OF_SSLMODE);
  // Anyone can get a certificate from a public authority, so there the name must fit too.
  if (roots === "system" || (named === "verify-ca" && !hasFile))
    return { ways: ["verify-full"], trustsAnyCertificate: false };
  return { ways, trustsAnyCertificate: !hasFile && (named === "prefer" || named === "require") };
}
