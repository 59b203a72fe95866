import { join } from "node:path";
import * as v from "valibot";
import type { Dict } from "../python/index.ts";
import { readConfigFiles } from "./config-files.ts";
import {
  buildConfig,
  type Config,
  commonSettings,
  countSetting,
  portSetting,
  secondsSetting,
} from "./settings.ts";

const DAY_SECONDS = 86_400;

const REACTOR_FORM = "Expected a list in which each item maps a tag's glob to a list of files";
const reactorFile = v.pipe(
  v.string(REACTOR_FORM),
  v.regex(/^(salt:\/)?\//, "Expected salt:// and a path, or an absolute path"),
);
const reactorSetting = v.pipe(
  v.array(
    v.pipe(
      v.custom<Record<string, unknown>>((item) => !Array.isArray(item), REACTOR_FORM),
      v.record(
        v.string(),
        v.pipe(
          v.unknown(),
          v.transform((files) => [files ?? []].flat()),
          v.array(reactorFile),
        ),
        REACTOR_FORM,
      ),
    ),
    REACTOR_FORM,
  ),
  v.transform((items) =>
    items.flatMap((item) =>
      Object.entries(item).flatMap(([pattern, files]) => files.map((file) => ({ pattern, file }))),
    ),
  ),
);

export const masterSettings = {
  ...commonSettings,
  auto_accept: v.optional(v.boolean(), false),
  timeout: v.optional(v.pipe(secondsSetting, v.gtValue(0)), 5),
  show_jid: v.optional(v.boolean(), false),
  cli_summary: v.optional(v.boolean(), false),
  /** A `lost` minion keeps its batch slot this long, in case it comes back. */
  batch_lost_grace: v.optional(secondsSetting, 10),
  /** How long a minion whose connection ended has to come back, before its running jobs are lost. */
  lost_grace: v.optional(secondsSetting, 5),
  /** The same for a minion that was stopped, as in a restart or an upgrade. */
  restart_grace: v.optional(secondsSetting, 15),
  /** After a broker goes away, its minions have this long to reconnect before their jobs count as lost. */
  reconnect_grace: v.optional(secondsSetting, 30),
  postgres: v.optional(v.pipe(v.string(), v.regex(/^postgres(ql)?:\/\//, "Expected a postgres:// URL"))),
  /** 0 keeps jobs for ever. */
  keep_audit_seconds: v.optional(secondsSetting, 366 * DAY_SECONDS),
  keep_jobs_seconds: v.optional(secondsSetting, 30 * DAY_SECONDS),
  /** The log keeps events this long, or for `keep_jobs_seconds` if that is shorter. */
  event_log_seconds: v.optional(v.pipe(secondsSetting, v.gtValue(0)), 7 * DAY_SECONDS),
  event_log_max_bytes: v.optional(v.pipe(countSetting, v.minValue(1024 ** 2)), 8 * 1024 ** 3),
  event_log_replicas: v.optional(v.picklist([1, 3, 5]), 1),
  /** Events a second that a minion may log beyond what its jobs account for. */
  minion_event_rate: v.optional(v.pipe(countSetting, v.minValue(1)), 200),
  /** Patterns of minions' ids, each with the patterns of the mine names that they may read. */
  mine_get: v.optional(v.record(v.string(), v.array(v.string()))),
  /** Globs for the keys of pillar and arguments whose values are secret. They replace the default ones. */
  secret_keys: v.optional(v.array(v.string())),
  /** How long a login lasts. */
  token_expire: v.optional(v.pipe(secondsSetting, v.gtValue(0), v.maxValue(366 * DAY_SECONDS)), 43_200),
  /** So many failed logins, of one name from one address, shut it out for `login_lockout_seconds`. */
  login_attempts: v.optional(v.pipe(countSetting, v.minValue(1)), 10),
  login_lockout_seconds: v.optional(v.pipe(secondsSetting, v.gtValue(0)), 300),
  /** Further orchestrations wait until one of these has ended. */
  max_orchestrations: v.optional(v.pipe(countSetting, v.minValue(1)), 32),
  reactor: v.optional(reactorSetting),
  /** The longest chain of reactions, each answering what the one before it did. */
  reactor_max_depth: v.optional(v.pipe(countSetting, v.minValue(1)), 10),
  /** Actions a minute, for each reactor file: in all, and in answer to its own reactions. */
  reactor_max_rate: v.optional(v.pipe(countSetting, v.minValue(1)), 60_000),
  reactor_max_loop_rate: v.optional(countSetting, 100),
  metrics_host: v.optional(v.string(), "127.0.0.1"),
  master_metrics_port: v.optional(portSetting),
  jobcache_metrics_port: v.optional(portSetting),
};

export type MasterConfig = Config<v.InferOutput<v.ObjectSchema<typeof masterSettings, undefined>>>;

/** The master and the API read these from `opts` themselves, so that no command pays for parsing them. */
const ACCESS_KEYS = `publisher_acl publisher_acl_blacklist external_auth auth.pam.service
  rest_cherrypy netapi_enable_clients
  auth.ldap.uri auth.ldap.server auth.ldap.port auth.ldap.tls auth.ldap.starttls auth.ldap.no_verify
  auth.ldap.basedn auth.ldap.binddn auth.ldap.bindpw auth.ldap.anonymous auth.ldap.filter auth.ldap.scope
  auth.ldap.groupou auth.ldap.groupclass auth.ldap.accountattributename auth.ldap.activedirectory
  auth.ldap.group_basedn auth.ldap.group_filter`;

/** The master, the jobcache and the operators' commands all read this. */
export function loadMasterConfig(configDir: string): MasterConfig {
  return buildConfig(
    configDir,
    "master",
    readConfigFiles(configDir, "master"),
    masterSettings,
    `${ACCESS_KEYS} schedule`,
  );
}

/** The keys that hold on every minion when the master sets them, as in Salt. */
const SHARED_WITH_MINIONS = new Set(
  `nodegroups state_top state_top_saltenv top_file_merging_strategy env_order default_top state_auto_order failhard
  state_strict_arguments
  renderer jinja_env jinja_sls_env jinja_trim_blocks jinja_lstrip_blocks`.split(/\s+/),
);

export function sharedSettings(opts: Dict): Dict {
  return new Map(Array.from(opts).filter(([key]) => SHARED_WITH_MINIONS.has(String(key))));
}

export function masterPaths({
  configDir,
  pkiDir,
  rootDir,
}: Pick<MasterConfig, "configDir" | "pkiDir" | "rootDir">) {
  return {
    ...operatorPaths(configDir),
    join: join(configDir, "join.json"),
    authority: join(pkiDir, "authority.json"),
    jobcacheCredential: join(pkiDir, "jobcache.creds"),
    apiCredential: join(pkiDir, "api.creds"),
    apiCertificate: { certFile: join(pkiDir, "api.crt"), keyFile: join(pkiDir, "api.key") },
    embeddedDatabase: join(rootDir, "var/lib/brine/jobcache"),
    masterState: join(rootDir, "var/lib/brine/master"),
    /** A saved log that the master is to give to its brokers. */
    incomingLog: join(rootDir, "var/lib/brine/master/incoming"),
    moved: join(configDir, "moved.json"),
    brokerStore: join(rootDir, "var/lib/brine/broker"),
  };
}

export function operatorPaths(configDir: string): { bus: string; operatorCredential: string } {
  return { bus: join(configDir, "bus.json"), operatorCredential: join(configDir, "operator.creds") };
}
