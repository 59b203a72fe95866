import { existsSync, readFileSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import { join, resolve } from "node:path";
import * as v from "valibot";
import { isValidName, NAME_RULE } from "../protocol/fields.ts";
import { ConfigError, readConfigFiles } from "./config-files.ts";
import {
  buildConfig,
  type Config,
  commonSettings,
  countSetting,
  portSetting,
  secondsSetting,
} from "./settings.ts";

export const minionSettings = {
  ...commonSettings,
  id: v.optional(v.union([v.string(), v.pipe(countSetting, v.transform(String))])),
  /** Brokers' addresses, in place of those in the join file. */
  master: v.optional(v.union([v.string(), v.pipe(v.array(v.string()), v.minLength(1))])),
  master_port: v.optional(portSetting),
  master_finger: v.optional(v.string()),
  file_client: v.optional(v.picklist(["remote", "local"]), "remote"),
  retry_dns: v.optional(secondsSetting, 30),
  retry_dns_count: v.optional(countSetting),
  acceptance_wait_time: v.optional(v.pipe(secondsSetting, v.gtValue(0)), 10),
  master_alive_interval: v.optional(secondsSetting, 0),
  /** Salt's "no limit", -1 or 0, means Brine's own bound. */
  process_count_max: v.optional(v.pipe(v.number(), v.integer(), v.minValue(-1)), -1),
  module_dirs: v.optional(v.union([v.string(), v.array(v.string())])),
  start_event_grains: v.optional(v.array(v.string())),
  mine_enabled: v.optional(v.boolean(), true),
  /** In minutes, as in Salt. */
  mine_interval: v.optional(v.pipe(secondsSetting, v.gtValue(0)), 60),
};

const MINION_KEYS = `grains grains_deep_merge mine_functions schedule beacons startup_states sls_list top_file
  backup_mode environment test pillar
  state_queue lock_saltenv cmd_blacklist_glob cmd_whitelist_glob http_request_timeout hosts.file test.foo
  aliases.file iptables.save_filters
  postgres.host postgres.port postgres.user postgres.pass postgres.maintenance_db postgres.bins_dir postgres.timeout
  mysql.host mysql.port mysql.user mysql.pass mysql.db mysql.unix_socket mysql.default_file mysql.charset
  docker.url venv_bin vault`;

export interface MinionConfig
  extends Config<v.InferOutput<v.ObjectSchema<typeof minionSettings, undefined>>> {
  readonly id: string;
}

export function loadMinionConfig(configDir: string): MinionConfig {
  const config = buildConfig(
    configDir,
    "minion",
    readConfigFiles(configDir, "minion"),
    minionSettings,
    MINION_KEYS,
  );
  const idFile = join(configDir, "minion_id");
  const id = config.settings.id ?? (existsSync(idFile) ? readFileSync(idFile, "utf8").trim() : hostname());
  if (!isValidName(id)) {
    throw new ConfigError(
      `${JSON.stringify(id)} can't be a minion's id. Set "id" in ${join(configDir, "minion")} to ${NAME_RULE}.`,
    );
  }
  config.opts.set("id", id);
  // Salt's templates read these whether or not they are set.
  const { file_client, mine_enabled, mine_interval } = config.settings;
  const paths = { conf_file: join(configDir, "minion"), pki_dir: config.pkiDir };
  const fixed = { __role: "minion", hash_type: "sha256", renderer: "jinja|yaml", user: userName() };
  for (const [key, value] of Object.entries({ file_client, mine_enabled, mine_interval, ...paths, ...fixed }))
    if (!config.opts.has(key)) config.opts.set(key, value);
  const moduleDirs = config.settings.module_dirs;
  // The daemon and brine-call start in different folders, and must find the same modules.
  if (moduleDirs)
    config.opts.set(
      "module_dirs",
      [moduleDirs].flat().map((folder) => resolve(configDir, folder)),
    );
  return { ...config, id };
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run it under an id that has no name.
    return String(process.geteuid?.());
  }
}

const STATE_FOLDER = "var/lib/brine/minion";

/** Where a minion keeps what concerns its schedule and beacons. */
export function dutyPaths(rootDir: string): Record<"folder" | "edits" | "cursors" | "refusals", string> {
  const folder = join(rootDir, STATE_FOLDER, "duties");
  return {
    folder,
    edits: join(folder, "edits"),
    cursors: join(folder, "cursors"),
    refusals: join(folder, "refusals"),
  };
}

export function minionPaths({ pkiDir, rootDir }: Pick<MinionConfig, "pkiDir" | "rootDir">) {
  return {
    join: join(pkiDir, "join.json"),
    seed: join(pkiDir, "minion.seed"),
    /** What the master has sent since the join file was made. */
    papers: join(pkiDir, "papers.json"),
    credential: join(pkiDir, "minion.creds"),
    /** The journal and the spool. Unlike `cachedir`, it must not be wiped. */
    state: join(rootDir, STATE_FOLDER),
  };
}
