import { createHash, randomBytes } from "node:crypto";
import { getHeapStatistics } from "node:v8";
import * as v from "valibot";
import { decode, encode, validate, valueField } from "../../protocol/index.ts";
import type { Dict, Value } from "../../python/index.ts";
import { type PathKind, probePath } from "../probe.ts";
import type { PillarResult } from "../types.ts";
import type { Answer } from "./messages.ts";
import { Runaways } from "./runaways.ts";

export interface CachedResult {
  readonly grainsRevision: string;
  readonly result: Promise<PillarResult>;
  expiresAt: number;
  /** When its compile was asked for, once it has turned out volatile. */
  volatileSince?: number;
}

/** Decoded data takes several times its encoded size. */
const HEAP_SHARE = 1 / 20;
const ENTRY_OVERHEAD_BYTES = 16;
const RESULT_OVERHEAD_BYTES = 200;
const MAX_PROBES = 50_000;
const MAX_WARNINGS = 1000;

const LONGEST_UNHASHED_BYTES = 512;

const entrySchema = v.tuple([valueField, valueField]);

/**
 * One state of the trees, with all that was compiled from it. Results are never evicted one by one: a
 * template may draw a random value, and targeting and `pillar.get` must agree on it within a revision.
 */
export class Revision {
  readonly name = randomBytes(9).toString("base64url");
  readonly fingerprint: string;
  readonly config: Uint8Array;
  readonly siteModules: string[];
  /** Whether any pillar of it has been volatile. */
  hasVolatile = false;
  readonly runaways = new Runaways();
  /** By minion, then by pillarenv. */
  readonly results = new Map<string, Map<string | undefined, CachedResult>>();
  readonly #sharedEntries = new Map<string, [Value, Value]>();
  readonly #probes = new Map<string, PathKind>();
  readonly #warnings = new Set<string>();
  #roomBytes = getHeapStatistics().heap_size_limit * HEAP_SHARE;
  #sawProbeChange = false;

  constructor(fingerprint: string, config: Dict, siteModules: string[]) {
    this.siteModules = siteModules;
    this.fingerprint = fingerprint;
    this.config = encode(config);
  }

  get isFull(): boolean {
    return this.#roomBytes < 0 || this.#probes.size > MAX_PROBES;
  }

  /** Whether each path outside the roots that a template asked about is still what it was. */
  probesHold(): boolean {
    for (const [path, kind] of this.#probes) if (probePath(path) !== kind) return false;
    return !this.#sawProbeChange;
  }

  isNewWarning(warning: string): boolean {
    if (this.#warnings.has(warning) || this.#warnings.size >= MAX_WARNINGS) return false;
    this.#warnings.add(warning);
    return true;
  }

  /** Decodes an answer. Most top-level keys are the same for many minions, and are kept once. */
  admit({ entries, probes }: Answer): Dict {
    for (const [path, kind] of probes) {
      if ((this.#probes.get(path) ?? kind) !== kind) this.#sawProbeChange = true;
      this.#probes.set(path, kind);
    }
    this.#roomBytes -= RESULT_OVERHEAD_BYTES + entries.length * ENTRY_OVERHEAD_BYTES;
    return new Map(entries.map((encoded) => this.#share(encoded)));
  }

  #share(encoded: Uint8Array): [Value, Value] {
    const digest = nameOf(encoded);
    let entry = this.#sharedEntries.get(digest);
    if (!entry) {
      entry = validate(entrySchema, decode(encoded));
      this.#sharedEntries.set(digest, entry);
      this.#roomBytes -= encoded.length + digest.length;
    }
    return entry;
  }
}

/** Hashing a short entry costs more than keeping it. No digest looks like one, which begins with a byte above 127. */
function nameOf(encoded: Uint8Array): string {
  if (encoded.length > LONGEST_UNHASHED_BYTES) return createHash("sha256").update(encoded).digest("base64");
  return Buffer.from(encoded.buffer, encoded.byteOffset, encoded.length).toString("latin1");
}
