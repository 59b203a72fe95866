import { join } from "node:path";
import * as v from "valibot";
import { describeFailure } from "../../../libs/bus/index.ts";
import { type MinionConfig, minionPaths } from "../../../libs/config/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import { type Platform, pause } from "../../../libs/platform/index.ts";
import {
  type Call,
  decode,
  encode,
  type Fired,
  fetchSecrets,
  namesField,
  type RunResult,
  type Scheduled,
  type SecretList,
  secretListSchema,
  validate,
} from "../../../libs/protocol/index.ts";
import type { Value } from "../../../libs/python/index.ts";
import {
  type Cut,
  DEFAULT_SECRET_KEYS,
  keyTest,
  Masker,
  Sealer,
  secretList,
  secretsInCalls,
  unmask,
} from "../../../libs/secrets/index.ts";
import type { Identity } from "../link/identity.ts";
import type { Uplink } from "../link/uplink.ts";

const MAX_OTHERS = 2000;
const MAX_OTHER_CHARACTERS = 4 * 1024 ** 2;
/** Longer than the master waits for a slow pillar. */
const ASK_WITHIN_MS = 12_000;
const FILE_BINDING = "held secrets";

/** `others` are the pillar's former secrets and those of jobs' arguments, the latest last. Files still hold them. */
const heldSchema = v.object({ pillar: secretListSchema, others: namesField });
type Held = v.InferOutput<typeof heldSchema>;

interface Setting {
  readonly config: MinionConfig;
  readonly identity: Identity;
  readonly uplink: Uplink;
  readonly platform: Platform;
  readonly log?: Logger;
  readonly signal: AbortSignal;
}

/** The secrets that this minion masks. They are kept on disk, for jobs that end while no master can be asked. */
export class MinionSecrets {
  readonly #setting: Setting;
  readonly #path: string;
  /** When the file had last changed, as far as this process knows. */
  #seenAt: number | undefined;
  #asking: Promise<void> | undefined;
  #loaded: Held | undefined;
  #builtMasker: Masker | undefined;
  #builtSealer: Sealer | undefined;

  constructor(setting: Setting) {
    this.#setting = setting;
    this.#path = join(minionPaths(setting.config).state, "secrets");
  }

  get #held(): Held {
    this.#loaded ??= this.#read() ?? { pillar: secretList(DEFAULT_SECRET_KEYS, []), others: [] };
    return this.#loaded;
  }

  get digest(): string {
    return this.#held.pillar.digest;
  }

  /** It is another object once more is known. */
  get masker(): Masker {
    this.#builtMasker ??= new Masker([...this.#held.pillar.values, ...this.#held.others]);
    return this.#builtMasker;
  }

  get sealer(): Sealer {
    const { identity } = this.#setting;
    this.#builtSealer ??= new Sealer(identity.exchangeKey, identity.seal);
    return this.#builtSealer;
  }

  /**
   * Learns what a job may show. It asks the master, and gives a promise, only if `digest` says that the secrets have
   * changed. The job needn't wait for that; its output and its return must.
   */
  prepare(
    calls: readonly Call[],
    digest: string | undefined,
    named: readonly string[] = [],
  ): Promise<void> | undefined {
    if (digest !== undefined) this.#catchUpOnFile();
    this.#learnFrom(calls, named);
    if (digest === undefined || digest === this.digest) return undefined;
    const asking = this.#ask().then(() => {
      this.#learnFrom(calls);
      if (this.#asking === asking) this.#asking = undefined;
    });
    this.#asking = asking;
    return asking;
  }

  /** Present while it waits for the master's answer. */
  get asking(): Promise<void> | undefined {
    return this.#asking;
  }

  /** `brine-call` and the daemon both write the file. */
  #catchUpOnFile(): void {
    const file = this.#loaded && this.#read(true);
    if (!file) return;
    const news = [...file.others, ...file.pillar.values].filter((value) => !this.masker.secrets.has(value));
    if (news.length > 0) this.#keep(this.#held.pillar, news);
  }

  /** Takes the master's word on the pillar's secrets. */
  learn(pillar: SecretList): void {
    const kept = new Set(pillar.values);
    const former = this.#held.pillar.values.filter((value) => !kept.has(value));
    this.#keep(pillar, former);
  }

  #learnFrom(calls: readonly Call[], named: readonly string[] = []): void {
    if (calls.every(({ args, kwargs }) => args.length + kwargs.size === 0)) return;
    const given = [...named, ...secretsInCalls(calls, keyTest(this.#held.pillar.keys))];
    if (given.some((value) => !this.masker.secrets.has(value))) this.#keep(this.#held.pillar, given);
  }

  /** With no answer, what it holds must do: no return waits for a master. */
  async #ask(): Promise<void> {
    const { uplink, platform, signal } = this.#setting;
    const done = new AbortController();
    signal.addEventListener("abort", () => done.abort(), { signal: done.signal });
    const asking = uplink.ask(fetchSecrets, { heldDigest: this.digest }, { timeoutMs: ASK_WITHIN_MS }).then(
      ({ secrets }) => secrets && this.learn(secrets),
      () => undefined,
    );
    await Promise.race([asking, pause(platform.clock, ASK_WITHIN_MS, done.signal)]);
    done.abort();
  }

  maskResult<Event extends RunResult & { jid: string }>(event: Event): Event {
    if (typeof event.value === "boolean") return event;
    const { value, cuts } = this.masker.mask(event.value);
    return cuts.length === 0 ? event : { ...event, value, sealed: this.sealer.seal(event.jid, cuts) };
  }

  maskCall(jid: string, call: Call): Pick<Scheduled, "call" | "sealedCalls"> {
    const { value, cuts } = this.masker.maskCalls([call]);
    return cuts.length === 0
      ? { call }
      : { call: value[0] ?? call, sealedCalls: this.sealer.seal(jid, cuts) };
  }

  /** The start of a tag, up to the minion's id, stays as it is: readers check it. */
  maskEvent(
    serial: string,
    { tag, data }: Pick<Fired, "tag" | "data">,
  ): Pick<Fired, "tag" | "data" | "sealed"> {
    const { id } = this.#setting.config;
    const at = `${tag}/`.indexOf(`/${id}/`);
    const start = tag.slice(0, at < 0 ? 0 : at + id.length + 1);
    const { value, cuts } = this.masker.mask([tag.slice(start.length), data]);
    if (cuts.length === 0 || !Array.isArray(value)) return { tag, data };
    const placed = cuts.map(
      ([scalar, from, ...rest]): Cut => [scalar, from + (scalar === 0 ? start.length : 0), ...rest],
    );
    return { tag: `${start}${value[0]}`, data: value[1] ?? null, sealed: this.sealer.seal(serial, placed) };
  }

  /** A value of this minion's own, as it was. */
  unmask(value: Value, sealed: Uint8Array): Value {
    return unmask(value, sealed, this.sealer.keyOf(sealed));
  }

  #keep(pillar: SecretList, latest: readonly string[]): void {
    const again = new Set(latest);
    const older = this.#held.others.filter((value) => !again.has(value));
    let characters = latest.reduce((sum, { length }) => sum + length, 0);
    const lastDropped = older.findLastIndex(({ length }, at) => {
      characters += length;
      return characters > MAX_OTHER_CHARACTERS || again.size + older.length - at > MAX_OTHERS;
    });
    this.#loaded = { pillar, others: [...older.slice(lastDropped + 1), ...again] };
    this.#builtMasker = undefined;
    const { identity, platform, log } = this.#setting;
    const path = this.#path;
    try {
      platform.disk.replace(path, identity.seal.close(encode(this.#loaded), FILE_BINDING), { flush: true });
      this.#seenAt = platform.disk.changedAt(path);
    } catch (error) {
      log?.warn(
        `${path} can't be written, so a restart forgets which secrets to mask: ${describeFailure(error)}`,
      );
    }
  }

  /** A file of another key, or a damaged one, counts as absent. */
  #read(onlyIfChanged = false): Held | undefined {
    const { identity, platform } = this.#setting;
    try {
      const changedAt = platform.disk.changedAt(this.#path);
      if (onlyIfChanged && changedAt === this.#seenAt) return undefined;
      this.#seenAt = changedAt;
      const file = platform.disk.read(this.#path);
      const content = file && identity.seal.open(file, FILE_BINDING);
      return content && validate(heldSchema, decode(content));
    } catch {
      return undefined;
    }
  }
}
