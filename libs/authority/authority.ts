import {
  type Account,
  encodeAccount,
  encodeOperator,
  encodeUser,
  type KeyPair,
  type Permissions,
} from "@nats-io/jwt";
import * as v from "valibot";
import { type Credential, ExchangeKey, isSignedBy, NKey, readSetupFile } from "../bus/index.ts";
import {
  API_NAME,
  type Authorship,
  authorFields,
  everySubjectOf,
  MINION_FAMILIES,
  type Role,
  subjects,
  validate,
} from "../protocol/index.ts";
import {
  API_PERMISSIONS,
  ENROLMENT_PERMISSIONS,
  JOBCACHE_PERMISSIONS,
  minionPermissions,
  operatorPermissions,
} from "./permissions.ts";

const signersSchema = v.object({
  operator: v.string(),
  system: v.string(),
  core: v.string(),
  edge: v.string(),
});
type Signers = v.InferOutput<typeof signersSchema>;
type AccountName = Exclude<keyof Signers, "operator">;

const seedsSchema = v.looseObject({
  /** 2 from the first rotation on, so that an older Brine doesn't sign with retired keys. */
  format: v.picklist([1, 2]),
  /** These name the operator and the accounts for good; the log is stored under CORE's. They sign until the first rotation. */
  ...signersSchema.entries,
  /** What the last rotation put in their place. */
  signers: v.optional(signersSchema),
  /** While a rotation is under way, brokers take these as well, and they sign each new credential. */
  nextSigners: v.optional(signersSchema),
  /** Who took the last step of a rotation. */
  rotated: v.optional(v.object(authorFields)),
  /** The master's own identity, which minions pin. It signs nothing, and is never rotated. */
  master: v.string(),
  /** The credential that set-up gives the first admin, so that it too can be revoked. */
  firstAdmin: v.object({ name: v.string(), publicKey: v.string() }),
});
type Seeds = v.InferOutput<typeof seedsSchema>;

const UNLIMITED = {
  subs: -1,
  conn: -1,
  leaf: 0,
  imports: -1,
  exports: -1,
  data: -1,
  payload: -1,
  wildcards: true,
};
const JETSTREAM = { mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 };
const MAX_SUBSCRIPTIONS_AT_THE_EDGE = 16;

type Rights = Permissions & { subs?: number; payload?: number; tags?: string[] };
/** With no list, all is allowed. */
const MASTER_RIGHTS: Rights = {};

/** Tags in a join file's credential, which the broker passes on to the master with each request. */
export const JOIN_TAGS = {
  /** It is good for a new key only while the log has a record of it. */
  listed: "listed",
  /** Followed by the time at which `init` wrote it. */
  writtenAt: "written:",
} as const;

function generateSigners(): Signers {
  const account = (): string => NKey.generate("account").seed;
  return { operator: NKey.generate("operator").seed, system: account(), core: account(), edge: account() };
}

/** Public key to the second up to which its credentials are void. */
export type RevocationList = Record<string, number>;

/**
 * Signs the three accounts and every credential. SYS is the broker's own; CORE holds JetStream, the services and
 * operators; EDGE holds the minions, which reach CORE only through the subjects that it imports.
 */
export class Authority {
  readonly seeds: Seeds;
  readonly exchangeKey: ExchangeKey;
  /** Signs the accounts. */
  readonly operator: NKey;
  readonly system: NKey;
  readonly core: NKey;
  readonly edge: NKey;
  readonly #signers: Record<AccountName, NKey> | undefined;
  readonly #nextSigners: Record<AccountName, NKey> | undefined;

  static generate(firstAdmin: Seeds["firstAdmin"]): Authority {
    return new Authority({ format: 1, ...generateSigners(), master: NKey.generate("user").seed, firstAdmin });
  }

  static read(path: string): Authority {
    const remedy = "Run `brine-master init`, or copy the first master's config folder to this one.";
    return readSetupFile(path, remedy, (text) => new Authority(validate(seedsSchema, JSON.parse(text))));
  }

  private constructor(seeds: Seeds) {
    this.seeds = seeds;
    this.exchangeKey = new ExchangeKey(new NKey(seeds.master));
    this.operator = new NKey((seeds.signers ?? seeds).operator);
    this.system = new NKey(seeds.system);
    this.core = new NKey(seeds.core);
    this.edge = new NKey(seeds.edge);
    [this.#signers, this.#nextSigners] = [seeds.signers, seeds.nextSigners].map(
      (each) =>
        each && { system: new NKey(each.system), core: new NKey(each.core), edge: new NKey(each.edge) },
    );
  }

  get isRotating(): boolean {
    return this.#nextSigners !== undefined;
  }

  /** Names the keys that sign new credentials; `undefined` for the fleet's first. */
  get generation(): string | undefined {
    return (this.#nextSigners ?? this.#signers)?.core.publicKey;
  }

  /** Whether brokers take the credentials of that generation. */
  honours(generation: string | undefined): boolean {
    return generation === this.generation || generation === this.#signers?.core.publicKey;
  }

  withRotationBegun(rotated?: Authorship): Authority {
    return new Authority({
      ...this.seeds,
      rotated,
      format: 2,
      nextSigners: this.seeds.nextSigners ?? generateSigners(),
    });
  }

  withRotationFinished(rotated?: Authorship): Authority {
    const { nextSigners, ...rest } = this.seeds;
    return new Authority({ ...rest, rotated, signers: nextSigners ?? rest.signers });
  }

  operatorJwt(): Promise<string> {
    // "Strict" is what stops the operator's and the accounts' own keys from signing.
    const strict = this.#signers && {
      signing_keys: [this.operator.publicKey],
      strict_signing_key_usage: true,
    };
    return encodeOperator("Brine", asKeyPair(new NKey(this.seeds.operator)), {
      system_account: this.system.publicKey,
      ...strict,
    });
  }

  #advisories(): { name: string; subject: string; local: string }[] {
    const prefix = `$SYS.ACCOUNT.${this.edge.publicKey}`;
    return [
      { name: "connect", subject: `${prefix}.CONNECT`, local: subjects.connect },
      { name: "disconnect", subject: `${prefix}.DISCONNECT`, local: subjects.disconnect },
    ];
  }

  systemJwt(): Promise<string> {
    const exports = this.#advisories().map(({ name, subject }) => ({
      name,
      subject,
      type: "stream" as const,
    }));
    return this.#accountJwt("SYS", "system", { exports, limits: UNLIMITED });
  }

  coreJwt(revocations: RevocationList = {}): Promise<string> {
    const account = this.system.publicKey;
    return this.#accountJwt("CORE", "core", {
      exports: edgeCrossings(),
      imports: this.#advisories().map(({ name, subject, local }) => ({
        name,
        subject,
        account,
        type: "stream",
        local_subject: local,
      })),
      limits: { ...UNLIMITED, ...JETSTREAM },
      revocations,
    });
  }

  edgeJwt(revocations: RevocationList = {}): Promise<string> {
    const imports = edgeCrossings().map((crossing) => ({
      ...crossing,
      account: this.core.publicKey,
      // The broker then says whose credential made the request, which tells one join file from another.
      ...(crossing.subject === subjects.enrol && { share: true }),
    }));
    return this.#accountJwt("EDGE", "edge", { imports, limits: UNLIMITED, revocations });
  }

  #accountJwt(name: string, account: AccountName, claims: Partial<Account>): Promise<string> {
    const signing_keys = [this.#signers, this.#nextSigners].flatMap(
      (each) => each?.[account].publicKey ?? [],
    );
    const whole = { ...claims, ...(signing_keys.length > 0 && { signing_keys }) };
    return encodeAccount(name, asKeyPair(this[account]), whole, { signer: asKeyPair(this.operator) });
  }

  #userJwt(name: string, publicKey: string, account: AccountName, rights: Rights): Promise<string> {
    // It is the master that tells the brokers of the next keys, so it can't use them to connect.
    const isMaster = rights === MASTER_RIGHTS;
    const signer = ((isMaster ? undefined : this.#nextSigners) ?? this.#signers)?.[account];
    return encodeUser(
      name,
      publicKey,
      asKeyPair(this[account]),
      rights,
      signer && { signer: asKeyPair(signer) },
    );
  }

  async #issue(name: string, account: AccountName, rights: Rights): Promise<Credential> {
    const key = NKey.generate("user");
    return { key, jwt: await this.#userJwt(name, key.publicKey, account, rights) };
  }

  minionJwt(minion: string, publicKey: string): Promise<string> {
    const rights = { ...minionPermissions(minion), subs: MAX_SUBSCRIPTIONS_AT_THE_EDGE };
    return this.#userJwt(minion, publicKey, "edge", rights);
  }

  operatorUserJwt(name: string, role: Role, publicKey: string): Promise<string> {
    return this.#userJwt(name, publicKey, "core", operatorPermissions(name, role));
  }

  /** For the join file that `init` writes. */
  enrolmentCredential(): Promise<Credential> {
    return this.#issue("enrolment", "edge", enrolmentRights(`${JOIN_TAGS.writtenAt}${Date.now()}`));
  }

  listedEnrolmentJwt(publicKey: string): Promise<string> {
    return this.#userJwt("enrolment", publicKey, "edge", enrolmentRights(JOIN_TAGS.listed));
  }

  jobcacheCredential(): Promise<Credential> {
    return this.#issue("jobcache", "core", JOBCACHE_PERMISSIONS);
  }

  apiCredential(): Promise<Credential> {
    return this.#issue(API_NAME, "core", API_PERMISSIONS);
  }

  masterCredential(): Promise<Credential> {
    return this.#issue("master", "core", MASTER_RIGHTS);
  }

  systemCredential(): Promise<Credential> {
    return this.#issue("master", "system", MASTER_RIGHTS);
  }
}

/** As services, so that a reply subject chosen in EDGE never means anything in CORE. */
function edgeCrossings(): { name: string; subject: string; type: "service" | "stream" }[] {
  return [
    ...MINION_FAMILIES.map((name) => ({ name, subject: everySubjectOf(name), type: "service" as const })),
    { name: "enrol", subject: subjects.enrol, type: "service" },
    { name: "command", subject: everySubjectOf("command"), type: "stream" },
  ];
}

function enrolmentRights(tag: string): Rights {
  return { ...ENROLMENT_PERMISSIONS, subs: MAX_SUBSCRIPTIONS_AT_THE_EDGE, payload: 4096, tags: [tag] };
}

function asKeyPair(key: NKey): KeyPair {
  const unused = (): never => {
    throw new Error("A signing key doesn't encrypt.");
  };
  return {
    getPublicKey: () => key.publicKey,
    getPrivateKey: () => key.secret,
    getSeed: () => Buffer.from(key.seed),
    sign: (data) => key.sign(data),
    verify: (data, signature) => isSignedBy(key.publicKey, data, signature),
    clear: () => undefined,
    seal: unused,
    open: unused,
  };
}
