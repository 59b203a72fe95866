import {
  type Call,
  callSchema,
  type MaskedResult,
  namesField,
  type Principal,
  type Published,
  type StepName,
} from "../../../libs/protocol/index.ts";
import type { Value } from "../../../libs/python/index.ts";
import { Masker, secretsIn, secretsInCalls } from "../../../libs/secrets/index.ts";
import { unseal } from "../own-seal.ts";
import type { Term } from "../term.ts";
import type { StepRecord } from "./record.ts";
import { principalOf } from "./rights.ts";

/** With its `#`, an engine is never given it. */
const KEY_START = "secrets#";

export const maySeeSecrets = ({ kind, rights }: Principal): boolean =>
  kind !== "user" && rights.includes("operate");

export function callOf(term: Term, { jid, orchestration }: Published): Call {
  return unseal(term, jid, "call", orchestration?.sealedCall ?? new Uint8Array(), callSchema);
}

/** The secrets that an orchestration has met. They go on its record, so that a later master masks them too. */
export class RunSecrets {
  readonly #term: Term;
  readonly #published: Published;
  readonly #record: StepRecord;
  readonly #unrecorded = new Set<string>();
  #builtMasker: Masker | undefined;

  constructor(term: Term, published: Published, record: StepRecord) {
    this.#term = term;
    this.#published = published;
    this.#record = record;
  }

  get masker(): Masker {
    const term = this.#term;
    this.#builtMasker ??= new Masker([
      ...secretsInCalls([callOf(term, this.#published)], term.secrets.isSecretKey),
      ...[...this.#recorded().values()].flat(),
      ...this.#unrecorded,
    ]);
    return this.#builtMasker;
  }

  #recorded(): Map<string, string[]> {
    return this.#record.results((key) => key.startsWith(KEY_START), namesField);
  }

  #learn(secrets: readonly string[]): void {
    const news = secrets.filter((secret) => !this.masker.secrets.has(secret));
    for (const secret of news) this.#unrecorded.add(secret);
    if (news.length > 0) this.#builtMasker = undefined;
  }

  /** A template could print a secret in another form, so steps with a user's rights get only the masks. */
  readonly read = (result: MaskedResult): Value => {
    if (!result.sealed || !maySeeSecrets(principalOf(this.#term, this.#published))) return result.value;
    const { value, secrets } = this.#term.secrets.open(result);
    this.#learn(secrets);
    return value;
  };

  /** A runner's answer may be pillar. */
  noteAnswer(value: Value): void {
    this.#learn(secretsIn(value, this.#term.secrets.isSecretKey));
  }

  hide(text: string): string {
    return String(this.masker.mask(text).value);
  }

  hideName(name: StepName): StepName {
    return { ...name, id: this.hide(name.id) };
  }

  /** Call it before anything that may hold them is recorded. */
  async keep(): Promise<void> {
    const secrets = [...this.#unrecorded];
    if (secrets.length === 0) return;
    await this.#record.end(`${KEY_START}${this.#term.random.id()}`, secrets);
    for (const secret of secrets) this.#unrecorded.delete(secret);
  }
}
