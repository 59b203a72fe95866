import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import {
  type Dict,
  globMatches,
  isDict,
  pythonStr,
  typeName,
  updateDict,
  type Value,
} from "../python/index.ts";
import { loadYamlFile } from "../yaml/index.ts";

export const SYSTEM_CONFIG_DIR = "/etc/brine";

export class ConfigError extends Error {
  override name = "ConfigError";
}

export function resolveConfigDir(given?: string): string {
  return resolve(given || process.env.BRINE_CONFIG_DIR || SYSTEM_CONFIG_DIR);
}

export interface ConfigFiles {
  readonly values: Dict;
  /** The file that last set each key. */
  readonly origins: ReadonlyMap<string, string>;
  /** Every file and folder that was looked at, present or not. */
  readonly watched: readonly string[];
}

/**
 * Reads `NAME.defaults` (which Brine's set-up writes), `NAME`, `NAME.d/*.conf` and what `include` names.
 * As in Salt, included files merge with each other, and then replace the main file's keys.
 */
export function readConfigFiles(configDir: string, name: "master" | "minion"): ConfigFiles {
  const origins = new Map<string, string>();
  const watched: string[] = [];
  const read = (path: string): Dict => {
    watched.push(path);
    const values = readMapping(path);
    for (const key of values.keys()) origins.set(pythonStr(key), path);
    return values;
  };
  const values: Dict = new Map([
    ...read(join(configDir, `${name}.defaults`)),
    ...read(join(configDir, name)),
  ]);
  const included: Dict = new Map();
  const patterns = [values.get("default_include") ?? `${name}.d/*.conf`, values.get("include") ?? []].flat();
  for (const pattern of patterns.map((item) => resolve(configDir, pythonStr(item)))) {
    watched.push(dirname(pattern));
    for (const path of filesMatching(pattern)) updateDict(included, read(path), { mergeLists: true });
  }
  return { values: new Map([...values, ...included]), origins, watched };
}

function filesMatching(pattern: string): string[] {
  const folder = dirname(pattern);
  if (!existsSync(folder)) return [];
  return readdirSync(folder)
    .filter((file) => !file.startsWith(".") && globMatches(basename(pattern), file))
    .sort()
    .map((file) => join(folder, file));
}

function readMapping(path: string): Dict {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return new Map();
  let content: Value;
  try {
    content = loadYamlFile(path);
  } catch (cause) {
    throw new ConfigError((cause as Error).message, { cause });
  }
  if (content === null) return new Map();
  if (isDict(content)) return content;
  throw new ConfigError(`${path} must hold lines of "key: value", but it holds a ${typeName(content)}.`);
}
