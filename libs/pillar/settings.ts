import {
  anyValue,
  choosePillarenv,
  environmentsIn,
  flag,
  listOf,
  mapping,
  oneOf,
  optional,
  text,
  withDefault,
} from "../execution/index.ts";
import {
  type Dict,
  isDict,
  isTruthy,
  type MergeStrategy,
  pythonStr,
  traverse,
  type Value,
} from "../python/index.ts";
import { type RenderSettings, readRenderSettings, readSettings, SettingsError } from "../sls/index.ts";

/** An item of `ext_pillar`, with the arguments of its call. */
export interface ExternalSource {
  readonly name: string;
  readonly args: readonly Value[];
  readonly kwargs: Dict;
}

export interface PillarSettings {
  readonly render: RenderSettings;
  /** From the root. */
  readonly topFile: string;
  readonly pillarenv: string | undefined;
  readonly saltenv: string | undefined;
  readonly strategy: MergeStrategy;
  readonly mergeLists: boolean;
  readonly includesOverride: boolean;
  readonly addsOpts: boolean;
  readonly external: readonly ExternalSource[];
  readonly externalFirst: boolean;
  /** Paths to decrypt once everything is merged. */
  readonly encrypted: readonly (readonly string[])[];
  /** The configuration without its secrets. */
  readonly opts: Dict;
  isWithheld(path: Value, delimiter: string): boolean;
}

const KEYS = {
  state_top: withDefault(text, "top.sls"),
  pillarenv: optional(text),
  saltenv: optional(text),
  pillarenv_from_saltenv: withDefault(flag, false),
  pillar_source_merging_strategy: withDefault(
    oneOf("smart", "recurse", "overwrite", "aggregate", "none"),
    "smart",
  ),
  pillar_merge_lists: withDefault(flag, false),
  pillar_includes_override_sls: withDefault(flag, false),
  pillar_opts: withDefault(flag, false),
  ext_pillar: withDefault(listOf(mapping), []),
  ext_pillar_first: withDefault(flag, false),
  exclude_ext_pillar: withDefault(listOf(text), []),
  decrypt_pillar: withDefault(anyValue, null),
  decrypt_pillar_delimiter: withDefault(text, ":"),
  decrypt_pillar_default: withDefault(oneOf("gpg"), "gpg"),
};

export function readPillarSettings(config: Dict): PillarSettings {
  const keys = readSettings(KEYS, config);
  // A minion that compiles its own pillar has no secret from itself.
  const opts = config.get("__role") === "minion" ? config : withoutSecrets(config);
  return {
    render: readRenderSettings(config),
    topFile: keys.state_top.replace(/^(salt:\/\/|\/)/, ""),
    pillarenv: choosePillarenv(config, environmentsIn(config)),
    saltenv: keys.saltenv,
    strategy: keys.pillar_source_merging_strategy,
    mergeLists: keys.pillar_merge_lists,
    includesOverride: keys.pillar_includes_override_sls,
    addsOpts: keys.pillar_opts,
    external: entriesOf(keys.ext_pillar)
      .filter(([name]) => !keys.exclude_ext_pillar.includes(name))
      .map(([name, given]) =>
        isDict(given) ? { name, args: [], kwargs: given } : { name, args: [given].flat(), kwargs: new Map() },
      ),
    externalFirst: keys.ext_pillar_first,
    encrypted: entriesOf(keys.decrypt_pillar).map(([path, renderer]) => {
      if (renderer === null || renderer === "gpg") return path.split(keys.decrypt_pillar_delimiter);
      throw new SettingsError(
        `decrypt_pillar: the renderer '${pythonStr(renderer)}' is not supported. Use gpg.`,
      );
    }),
    opts,
    // Salt has no `postgres` key, so a tree that asks for it means something else.
    isWithheld: (path, delimiter) =>
      path !== "postgres" &&
      traverse(opts, path, delimiter) === undefined &&
      traverse(config, path, delimiter) !== undefined,
  };
}

/** Reads a mapping, or a list of names and one-key mappings. */
function entriesOf(value: Value): [string, Value][] {
  if (Array.isArray(value)) return value.flatMap(entriesOf);
  if (isDict(value)) return Array.from(value, ([key, item]) => [pythonStr(key), item]);
  return isTruthy(value) ? [[pythonStr(value), null]] : [];
}

const SECRET_KEY =
  /^postgres$|(^|[._-])(pass|passwd|password|passphrase|secret|token|creds|credentials?|seed)($|[._-])/i;
const URL_WITH_LOGIN = /:\/\/[^/@\s]*:[^/\s]*@/;

function withoutSecrets<T extends Value>(value: T): T;
function withoutSecrets(value: Value): Value {
  const isShown = (item: Value) => typeof item !== "string" || !URL_WITH_LOGIN.test(item);
  if (Array.isArray(value)) return value.filter(isShown).map((item) => withoutSecrets(item));
  if (!isDict(value)) return value;
  const shown: Dict = new Map();
  for (const [key, item] of value) {
    // The keys under these two are names of groups and environments, such as "postgres".
    if (key === "nodegroups" || key === "pillar_roots") shown.set(key, item);
    else if (!SECRET_KEY.test(pythonStr(key)) && isShown(item)) shown.set(key, withoutSecrets(item));
  }
  return shown;
}
