import type { Authority } from "../../../libs/authority/index.ts";
import { type Clock, pause } from "../../../libs/platform/index.ts";
import {
  type Call,
  type Dispatch,
  encode,
  type MaskedResult,
  type Published,
  RequestError,
  type SecretList,
} from "../../../libs/protocol/index.ts";
import type { Dict, Value } from "../../../libs/python/index.ts";
import {
  argumentsOf,
  type Cut,
  DEFAULT_SECRET_KEYS,
  type KeyTest,
  keyOfLabel,
  keyTest,
  Masker,
  Sealer,
  SHORTEST_IN_TEXT,
  secretList,
  secretsIn,
  secretsInCalls,
  secretsSealedIn,
  textsIn,
  unmask,
  unmaskCalls,
} from "../../../libs/secrets/index.ts";
import type { LiveConfig } from "../live-config.ts";

/** A slow pillar holds a job up this long, once. Its arguments are then masked by what is known. */
const LEARN_WITHIN_MS = 5000;
const FAILURE_STANDS_MS = 60_000;
const MAX_DISPATCHED_BYTES = 16 * 1024;

interface Pillar {
  readonly pillar?: Dict;
  readonly decrypted?: readonly string[];
}

/** What it needs of the term. */
export interface PillarSource {
  /** False where there are no pillar files or sources at all. */
  hasPillar(): boolean;
  /** For each minion, a text that differs after a change of the trees or of its grains. */
  versionsOf(minions: readonly string[]): Promise<string[]>;
  compile(minions: readonly string[]): Promise<Pillar[]>;
}

interface Known {
  readonly version: string;
  /** After a failure to compile, that of an earlier version. */
  list: SecretList | undefined;
  isSettled: boolean;
  expiresAt: number;
  /** Ends when it is settled, or has taken too long. */
  learning?: Promise<unknown> | undefined;
}

interface Rules {
  readonly keys: readonly string[];
  readonly isSecretKey: KeyTest;
  readonly none: SecretList;
  readonly lists: WeakMap<Dict, SecretList>;
}

/** A ping returns no text, so it needs nothing of this. */
export const mayShowSecrets = (calls: readonly Call[]): boolean =>
  calls.some(({ fun }) => fun !== "test.ping");

/** Knows each minion's secrets, and keeps them out of the arguments that the master logs. */
export class FleetSecrets {
  readonly #authority: Authority;
  readonly #config: LiveConfig;
  readonly #clock: Clock;
  readonly #source: PillarSource;
  readonly #known = new Map<string, Known>();
  #lastRules: Rules | undefined;
  #hasPillar = true;

  constructor(
    { authority, config, clock }: { authority: Authority; config: LiveConfig; clock: Clock },
    source: PillarSource,
  ) {
    this.#clock = clock;
    this.#authority = authority;
    this.#config = config;
    this.#source = source;
  }

  get #rules(): Rules {
    const keys = this.#config.lastGood.settings.secret_keys ?? DEFAULT_SECRET_KEYS;
    if (this.#lastRules?.keys !== keys)
      this.#lastRules = {
        keys,
        isSecretKey: keyTest(keys),
        none: secretList(keys, []),
        lists: new WeakMap(),
      };
    return this.#lastRules;
  }

  get isSecretKey(): KeyTest {
    return this.#rules.isSecretKey;
  }

  listOf({ pillar, decrypted = [] }: Pillar): SecretList {
    const { keys, isSecretKey, none, lists } = this.#rules;
    if (!pillar) return none;
    const list = lists.get(pillar) ?? secretList(keys, [...decrypted, ...secretsIn(pillar, isSecretKey)]);
    lists.set(pillar, list);
    return list;
  }

  /** A job has fetched the minion's pillar, whose sources may have given other secrets than before. */
  note(minion: string, list: SecretList): void {
    const known = this.#known.get(minion);
    if (known) known.list = list;
  }

  /** For a dispatch. A minion that holds another digest asks; none holds the empty one. */
  digestFor(minion: string): string {
    const known = this.#known.get(minion);
    return !this.#hasPillar || known?.isSettled ? this.#held(minion).digest : "";
  }

  #held(minion: string): SecretList {
    return this.#known.get(minion)?.list ?? this.#rules.none;
  }

  async secretsOf(minion: string): Promise<SecretList> {
    await this.#learn([minion], true);
    return this.#held(minion);
  }

  /** The arguments as the log is to hold them. `more` are secrets that only the publisher knows for such. */
  async conceal(
    jid: string,
    calls: Call[],
    roster: readonly string[],
    more: Iterable<string> = [],
  ): Promise<Pick<Published, "calls" | "sealedCalls">> {
    if (!mayShowSecrets(calls)) return { calls };
    const texts = textsIn(argumentsOf(calls));
    await this.#learn(
      roster,
      texts.some(({ length }) => length >= SHORTEST_IN_TEXT),
    );
    if (texts.length === 0) return { calls };
    const { value, cuts } = this.#maskerFor(calls, roster, more).maskCalls(calls);
    if (cuts.length === 0) return { calls };
    return { calls: value, sealedCalls: this.seal(jid, cuts) };
  }

  #maskerFor(calls: readonly Call[], roster: readonly string[], more: Iterable<string>): Masker {
    const lists = new Map(roster.map((minion) => [this.#held(minion).digest, this.#held(minion).values]));
    return new Masker([secretsInCalls(calls, this.isSecretKey), [...more], ...lists.values()].flat());
  }

  seal(jid: string, cuts: readonly Cut[]): Uint8Array | undefined {
    if (cuts.length === 0) return undefined;
    const own = this.#authority.exchangeKey;
    return new Sealer(own.publicKey, own.sealWith(own.publicKey)).seal(jid, cuts);
  }

  /** A result's real value, and the secrets in it. One that doesn't open stays masked. */
  open({ value, sealed }: MaskedResult): { value: Value; secrets: string[] } {
    if (!sealed) return { value, secrets: [] };
    try {
      const key = this.keyOf(sealed);
      return { value: unmask(value, sealed, key), secrets: secretsSealedIn(sealed, key) };
    } catch {
      return { value, secrets: [] };
    }
  }

  /** What a dispatch says of the arguments. It has little room beyond them. */
  forDispatch(job: Published): Pick<Dispatch, "calls" | "secretArguments"> {
    const calls = this.realCalls(job);
    if (!job.sealedCalls) return { calls };
    let bytes = 0;
    const secretArguments = secretsSealedIn(job.sealedCalls, this.keyOf(job.sealedCalls))
      .sort((a, b) => a.length - b.length)
      .filter((secret) => {
        bytes += encode(secret).length;
        return bytes <= MAX_DISPATCHED_BYTES;
      });
    return { calls, secretArguments };
  }

  keyOf(label: Uint8Array): Uint8Array {
    return keyOfLabel(this.#authority.exchangeKey, label);
  }

  /** The calls as they were given. */
  realCalls({ jid, calls, sealedCalls }: Pick<Published, "jid" | "calls" | "sealedCalls">): Call[] {
    try {
      return sealedCalls ? unmaskCalls(calls, sealedCalls, this.keyOf(sealedCalls)) : calls;
    } catch (cause) {
      const problem = `The secret arguments of job ${jid} can't be unsealed. ${(cause as Error).message}`;
      throw new RequestError("refused", `${problem} Publish it anew.`, { cause });
    }
  }

  /** Compiles the pillars that have changed since it last looked. */
  async #learn(minions: readonly string[], waits: boolean): Promise<void> {
    this.#hasPillar = this.#source.hasPillar();
    if (!this.#hasPillar) return this.#known.clear();
    const versions = await this.#inTime(this.#source.versionsOf(minions));
    if (!versions) return;
    const now = this.#clock.monotonic();
    const due = new Map<string, Known>();
    for (const [at, minion] of minions.entries()) {
      const [known, version = ""] = [this.#known.get(minion), versions[at]];
      if (known?.version === version && known.expiresAt > now) continue;
      due.set(minion, { version, list: known?.list, isSettled: false, expiresAt: Number.POSITIVE_INFINITY });
    }
    const learning = due.size > 0 ? this.#inTime(this.#compile(due)) : undefined;
    for (const [minion, known] of due) this.#known.set(minion, Object.assign(known, { learning }));
    if (waits) await Promise.all(new Set(minions.map((minion) => this.#known.get(minion)?.learning)));
  }

  async #compile(due: ReadonlyMap<string, Known>): Promise<void> {
    const compiled = await this.#source.compile([...due.keys()]).catch((): Pillar[] => []);
    for (const [at, known] of [...due.values()].entries()) {
      const result = compiled[at];
      known.isSettled = true;
      if (result?.pillar) known.list = this.listOf(result);
      else known.expiresAt = this.#clock.monotonic() + FAILURE_STANDS_MS;
    }
  }

  /** No fault of the pillar may stop a job that doesn't need it. The jobs that do report it. */
  #inTime<T>(work: Promise<T>): Promise<T | undefined> {
    const done = new AbortController();
    const late = pause(this.#clock, LEARN_WITHIN_MS, done.signal).then(() => undefined);
    return Promise.race([work.catch(() => undefined), late]).finally(() => done.abort());
  }
}
