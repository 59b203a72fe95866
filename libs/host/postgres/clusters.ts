import { readdir } from "node:fs/promises";
import { join } from "node:path";
import {
  type ArgumentsOf,
  type ExecutionContext,
  integer,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import { absolutePath, probe } from "../files/index.ts";
import {
  findProgram,
  longOptions,
  offByDefault,
  operand,
  optionalText,
  runProgram,
  settingsOf,
  withPrivateFiles,
} from "../programs/index.ts";
import { outputLines, unlessMissing } from "../system/index.ts";
import { findPostgresProgram } from "./psql.ts";

/** Debian keeps the server's programs here, off the PATH. */
const DEBIAN_VERSIONS = "/usr/lib/postgresql";

export const clusterName = { version: operand, name: withDefault(operand, "main") };

export const clusterParams = {
  ...clusterName,
  port: optional(integer),
  locale: optionalText,
  encoding: optionalText,
  datadir: optional(absolutePath),
  allow_group_access: offByDefault,
  data_checksums: offByDefault,
  wal_segsize: optional(integer),
};

type Cluster = { port: number; status: string; user: string; datadir: string; log: string };

function clusterTool(context: ExecutionContext, name: string, args: string[]) {
  return runProgram(context, { argv: [findProgram([name], "postgresql-common"), ...args], cwd: "/" });
}

/** By `version/name`. */
export async function listClusters(context: ExecutionContext): Promise<Map<string, Cluster>> {
  const { stdout } = await clusterTool(context, "pg_lsclusters", ["--no-header"]);
  return new Map(
    outputLines(stdout).map((line) => {
      const [version, name, port, status = "", user = "", datadir = "", ...log] = line.trim().split(/\s+/);
      return [`${version}/${name}`, { port: Number(port), status, user, datadir, log: log.join(" ") }];
    }),
  );
}

export function createCluster(context: ExecutionContext, given: ArgumentsOf<typeof clusterParams>) {
  const { version, name, port, locale, encoding, datadir } = given;
  const forInitdb = longOptions({
    "allow-group-access": given.allow_group_access,
    "data-checksums": given.data_checksums,
    "wal-segsize": given.wal_segsize,
  });
  const options = longOptions({ port, locale, encoding, datadir });
  return clusterTool(context, "pg_createcluster", [...options, version, name, "--", ...forInitdb]);
}

export function dropCluster(context: ExecutionContext, version: string, name: string, stop: boolean) {
  return clusterTool(context, "pg_dropcluster", [...longOptions({ stop }), version, name]);
}

export const initdbParams = {
  name: absolutePath,
  auth: withDefault(text, "password"),
  user: optionalText,
  password: optionalText,
  encoding: withDefault(text, "UTF8"),
  locale: optionalText,
  waldir: optionalText,
  checksums: offByDefault,
  runas: withDefault(text, "postgres"),
};

/** Debian keeps a cluster's `postgresql.conf` elsewhere, so only the version file tells. */
export async function isDataFolder(path: string): Promise<boolean> {
  return (await probe(join(path, "PG_VERSION"))) !== undefined;
}

export async function initdb(
  context: ExecutionContext,
  given: ArgumentsOf<typeof initdbParams>,
): Promise<true> {
  const { name: pgdata, auth, password, encoding, locale, waldir, runas, user: username = runas } = given;
  const versions = (await unlessMissing(readdir(DEBIAN_VERSIONS))) ?? [];
  const newestFirst = versions.sort((a, b) => Number(b) - Number(a));
  const program = findPostgresProgram(
    "initdb",
    (await settingsOf(context, "postgres."))("bins_dir"),
    newestFirst.map((version) => join(DEBIAN_VERSIONS, version, "bin/initdb")),
  );
  await withPrivateFiles(new Map([["password", password ?? ""]]), runas, (folder) => {
    const pwfile = password && join(folder, "password");
    const options = {
      pgdata,
      username,
      auth,
      encoding,
      locale,
      waldir,
      pwfile,
      "data-checksums": given.checksums,
    };
    return runProgram(context, { argv: [program, ...longOptions(options)], cwd: "/", runas, cleanEnv: true });
  });
  return true;
}
