import { join, resolve } from "node:path";
import * as v from "valibot";
import { validate } from "../protocol/fields.ts";
import { type Dict, dict, isDict, isTruthy, pythonStr, toPlain, type Value } from "../python/index.ts";
import { ConfigError, type ConfigFiles, SYSTEM_CONFIG_DIR } from "./config-files.ts";

export const LOG_LEVELS = [
  "all",
  "garbage",
  "trace",
  "debug",
  "profile",
  "info",
  "warn",
  "warning",
  "error",
  "critical",
  "quiet",
] as const;

export const secondsSetting = v.pipe(v.number(), v.minValue(0), v.finite());
export const countSetting = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
export const portSetting = v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(65_535));

export const commonSettings = {
  root_dir: v.optional(v.string()),
  pki_dir: v.optional(v.string()),
  cachedir: v.optional(v.string()),
  log_level: v.optional(v.picklist(LOG_LEVELS), "info"),
  output: v.optional(v.string()),
  color: v.optional(v.boolean(), true),
  python_executable: v.optional(v.string(), "python3"),
  python_timeout: v.optional(v.pipe(secondsSetting, v.gtValue(0))),
};

/** Keys that the outputters, the renderer and the pillar and state compilers read from `opts` themselves. */
const SHARED_KEYS = `
  include default_include nodegroups file_roots file_ignore_glob file_ignore_regex
  output_indent state_output state_verbose state_tabular state_output_diff state_output_profile state_output_pct
  nested_indent state_compress_ids state_output_exclude state_output_terse
  renderer jinja_env jinja_sls_env jinja_trim_blocks jinja_lstrip_blocks gpg_keydir gpg_decrypt_must_succeed
  pillar_roots pillarenv pillarenv_from_saltenv pillar_source_merging_strategy pillar_merge_lists
  pillar_includes_override_sls pillar_raise_on_missing pillar_opts renderer_whitelist renderer_blacklist
  decrypt_pillar decrypt_pillar_delimiter decrypt_pillar_default
  state_top saltenv top_file_merging_strategy env_order default_top state_auto_order failhard state_top_saltenv
  state_strict_arguments
  module_dirs states_dirs grains_dirs pillar_dirs runner_dirs utils_dirs extension_modules
  ext_pillar ext_pillar_first exclude_ext_pillar pillar_cache pillar_cache_ttl fileserver_backend git_cachedir`;

/** libs/roots reads these. Salt's own locks and providers have no counterpart. */
const GIT_KEY = /^(gitfs|git_pillar)_(?!provider$|global_lock$|verify_config$)/;

/** Going on without these would give wrong data, so they aren't merely ignored. */
const REFUSED_KEYS = new Map([["allow_undefined", "no SLS file renders"]]);

export interface Config<Settings> {
  readonly configDir: string;
  readonly settings: Settings;
  /** Every key as written, with defaults and absolute paths, for templates and `config.get`. */
  readonly opts: Dict;
  readonly rootDir: string;
  readonly pkiDir: string;
  readonly ignoredKeys: readonly string[];
  /** One for each key that Brine ignores or refuses. */
  readonly warnings: readonly string[];
  readonly watched: readonly string[];
  /** The file that set each key. */
  readonly origins: ReadonlyMap<string, string>;
}

export function buildConfig<Entries extends typeof commonSettings & v.ObjectEntries>(
  configDir: string,
  role: "master" | "minion",
  files: ConfigFiles,
  entries: Entries,
  furtherKeys: string,
): Config<v.InferOutput<v.ObjectSchema<Entries, undefined>>> {
  const fail = (key: string, problem: string): ConfigError =>
    new ConfigError(`${files.origins.get(key)}: ${problem}. Correct the key "${key}", or remove it.`);
  const settings: Record<string, unknown> = {};
  for (const [key, schema] of Object.entries(entries)) {
    const given = files.values.get(key) ?? undefined;
    try {
      Object.assign(
        settings,
        validate(
          v.object({ [key]: schema }),
          given === undefined ? {} : { [key]: unquoted(toPlain(given), schema) },
        ),
      );
    } catch (error) {
      throw fail(key, (error as Error).message);
    }
  }
  const paths = validate(v.object(commonSettings), settings);
  // A config folder other than the system's keeps its data beside it, so that it needs no root.
  const rootDir = resolve(configDir, paths.root_dir ?? (configDir === SYSTEM_CONFIG_DIR ? "/" : "."));
  const underRoot = (path: string): string =>
    resolve(path).startsWith(join(rootDir, "/")) ? resolve(path) : join(rootDir, path);
  const opts: Dict = new Map(files.values);
  opts.set("config_dir", configDir);
  opts.set("root_dir", rootDir);
  opts.set("cachedir", underRoot(paths.cachedir ?? `/var/cache/brine/${role}`));
  // The master's unit lets it write only to its state folder.
  const gitFolder =
    role === "master" ? "/var/lib/brine/master/git" : join(String(opts.get("cachedir")), "git");
  opts.set("git_cachedir", underRoot(pythonStr(opts.get("git_cachedir") ?? gitFolder)));
  for (const [key, fallback] of [
    ["file_roots", "/srv/salt"],
    ["pillar_roots", "/srv/pillar"],
  ] as const) {
    const roots = absoluteRoots(opts.get(key) ?? dict({ base: [fallback] }), configDir);
    if (!roots) throw fail(key, `${key} must map each environment, such as base, to a list of folders`);
    opts.set(key, roots);
  }
  if (!isDict(opts.get("nodegroups") ?? dict()))
    throw fail("nodegroups", "nodegroups must map each name to a target");
  const known = new Set([...Object.keys(entries), ...`${SHARED_KEYS} ${furtherKeys}`.split(/\s+/)]);
  // The master keeps nothing in a cache folder.
  if (role === "master") known.delete("cachedir");
  const isRead = (key: string) =>
    known.has(key) ||
    key.startsWith("out.table.") ||
    GIT_KEY.test(key) ||
    // SaltGUI reads these through config.values.
    (role === "master" && key.startsWith("saltgui_"));
  const ignoredKeys = [...files.origins.keys()].filter((key) => !isRead(key));
  return {
    configDir,
    settings: settings as v.InferOutput<v.ObjectSchema<Entries, undefined>>,
    opts,
    rootDir,
    pkiDir: paths.pki_dir ? underRoot(paths.pki_dir) : join(configDir, "pki", role),
    ignoredKeys,
    warnings: ignoredKeys.map((key) => {
      const file = files.origins.get(key);
      const effect = REFUSED_KEYS.get(key);
      if (effect && isTruthy(opts.get(key)))
        return `Brine doesn't support the key "${key}" in ${file}; ${effect} until it is removed.`;
      return `Brine ignores the key "${key}" in ${file}; only config.get sees it.`;
    }),
    watched: files.watched,
    origins: files.origins,
  };
}

/** A template often quotes a number. It counts as one where the setting takes no such text. */
export function unquoted(given: unknown, schema: v.GenericSchema): unknown {
  return typeof given === "string" && /^-?\d+(\.\d+)?$/.test(given) && !v.is(schema, given)
    ? Number(given)
    : given;
}

function absoluteRoots(roots: Value, configDir: string): Dict | undefined {
  if (!isDict(roots)) return undefined;
  const result: Dict = new Map();
  for (const [env, given] of roots) {
    const folders = [given ?? []].flat();
    if (!folders.every((folder) => typeof folder === "string")) return undefined;
    result.set(
      pythonStr(env),
      folders.map((folder) => resolve(configDir, folder)),
    );
  }
  return result;
}
