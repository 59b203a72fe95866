import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Decoder, ExtData } from "@msgpack/msgpack";
import { ConfigError, type MasterConfig } from "../../../libs/config/index.ts";
import { assertPlausibleSizes } from "../../../libs/protocol/size-check.ts";
import { type Dict, dict, fromPlain, isDict, pythonStr, type Value } from "../../../libs/python/index.ts";
import type { CompiledTarget, MinionFacts, Verdict } from "../../../libs/targeting/index.ts";

const REFILL = "Set minion_data_cache: True, and run salt '*' saltutil.refresh_pillar";

/** Each key goes through an object as JSON in a list, which keeps its type and its place. */
const decoder = new Decoder({ mapKeyConverter: (key) => JSON.stringify([key]) });

function toValue(data: unknown): Value {
  if (Array.isArray(data)) return data.map(toValue);
  // Salt's one extension type for data is a date, as text.
  if (data instanceof ExtData) return Buffer.from(data.data as Uint8Array).toString();
  if (data === null || typeof data !== "object" || data instanceof Uint8Array) return fromPlain(data);
  return new Map(Object.entries(data).map(([key, item]) => [fromPlain(JSON.parse(key)[0]), toValue(item)]));
}

function readMapping(path: string): Dict {
  if (!existsSync(path)) return dict();
  const bytes = readFileSync(path);
  assertPlausibleSizes(bytes);
  const value = toValue(decoder.decode(bytes));
  if (!isDict(value)) throw new TypeError("it holds no mapping");
  return value;
}

function namesIn(folder: string): string[] | undefined {
  try {
    return readdirSync(folder).filter((name) => !name.startsWith("."));
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    throw new ConfigError(`${folder} can't be read (${code}). Run this as Salt's user, or as root.`, {
      cause,
    });
  }
}

export type CachedMinion =
  | { readonly grains: Dict; readonly pillar: Dict | undefined; readonly problem?: undefined }
  | { readonly grains?: undefined; readonly problem: string };

/** What a Salt master has on its disk about its minions. It only reads. */
export class SaltCache {
  /** Those with accepted keys, or, where the keys are not at hand, all in the cache. */
  readonly ids: readonly string[];
  readonly #folder: string;

  /** `cacheDir` stands in for the configuration's `cachedir`. */
  constructor({ configDir, settings, opts }: MasterConfig, cacheDir?: string) {
    const backend = pythonStr(opts.get("cache") ?? "localfs");
    if (backend !== "localfs" && cacheDir === undefined)
      throw new ConfigError(`Salt keeps its grains in "cache: ${backend}", and only localfs can be read.`);
    const root = resolve(configDir, settings.root_dir ?? "/");
    const underRoot = (path: string) => (path.startsWith(join(root, "/")) ? path : join(root, path));
    this.#folder = resolve(cacheDir ?? underRoot(settings.cachedir ?? "/var/cache/salt/master"), "minions");
    const cached = namesIn(this.#folder);
    if (!cached?.length)
      throw new ConfigError(
        `${this.#folder} holds no minion. Name Salt's cachedir with --cache. Or: ${REFILL}.`,
      );
    const keys = settings.pki_dir ? underRoot(settings.pki_dir) : join(configDir, "pki", "master");
    const accepted = namesIn(join(keys, "minions"));
    this.ids = (accepted?.length ? accepted : cached).sort();
  }

  read(id: string): CachedMinion {
    try {
      const data = readMapping(join(this.#folder, id, "data.p"));
      const [grains, pillar] = [data.get("grains"), data.get("pillar")];
      if (!isDict(grains)) return { problem: `Salt has no grains of it. ${REFILL}.` };
      // Salt caches a pillar that failed, too.
      return { grains, pillar: isDict(pillar) && !pillar.has("_errors") ? pillar : undefined };
    } catch (error) {
      return { problem: `Its data.p can't be read: ${(error as Error).message}. ${REFILL}.` };
    }
  }

  /** It reads the minion's file only if what is `known` doesn't decide. */
  matches(target: CompiledTarget, known: MinionFacts): Verdict {
    return target.matches(known) ?? target.matches({ id: known.id, ...this.read(known.id) });
  }

  /** Its entries in the mine, by name. A damaged file has none. */
  mine(id: string): Dict {
    try {
      const entries = [...readMapping(join(this.#folder, id, "mine.p"))];
      // An entry with rules for its readers wraps its value.
      return new Map(
        entries.map(([name, entry]) => [
          name,
          isDict(entry) && entry.has("__saltmine_acl__") ? (entry.get("__data__") ?? null) : entry,
        ]),
      );
    } catch {
      return dict();
    }
  }
}
