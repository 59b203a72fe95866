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

const seedsSchema = v.object({
  format: v.literal(1),
  operator: v.string(),
  system: v.string(),
  core: v.string(),
  edge: v.string(),
  /** The master's own identity, which minions pin. */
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

/** Public key to the second up to which its credentials are void. */
export type RevocationList = Record<string, number>;

/**
 * Signs the three accounts and every credential. SYS is the broker's own; CORE holds JetStream, the services and
 * operators; EDGE holds the minions, which reach CORE only through the subjects that it imports.
 */
export class Authority {
  readonly seeds: Seeds;
  readonly exchangeKey: ExchangeKey;
  readonly #operator: NKey;
  readonly system: NKey;
  readonly core: NKey;
  readonly edge: NKey;

  static generate(firstAdmin: Seeds["firstAdmin"]): Authority {
    const account = (): string => NKey.generate("account").seed;
    const [operator, master] = [NKey.generate("operator").seed, NKey.generate("user").seed];
    return new Authority({
      format: 1,
      operator,
      system: account(),
      core: account(),
      edge: account(),
      master,
      firstAdmin,
    });
  }

  static read(path: string): Authority {
    const remedy = "Run `brine-master init`, or copy the first master's config folder to this one.";
    return readSetupFile(path, remedy, (text) => new Authority(validate(seedsSchema, JSON.parse(text))));
  }

  private constructor(seeds: Seeds) {
    this.seeds = seeds;
    this.exchangeKey = new ExchangeKey(new NKey(seeds.master));
    this.#operator = new NKey(seeds.operator);
    this.system = new NKey(seeds.system);
    this.core = new NKey(seeds.core);
    this.edge = new NKey(seeds.edge);
  }

  operatorJwt(): Promise<string> {
    return encodeOperator("Brine", asKeyPair(this.#operator), { system_account: this.system.publicKey });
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
    return this.#accountJwt("SYS", this.system, { exports, limits: UNLIMITED });
  }

  coreJwt(revocations: RevocationList = {}): Promise<string> {
    const account = this.system.publicKey;
    return this.#accountJwt("CORE", this.core, {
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
    const imports = edgeCrossings().map((crossing) => ({ ...crossing, account: this.core.publicKey }));
    return this.#accountJwt("EDGE", this.edge, { imports, limits: UNLIMITED, revocations });
  }

  #accountJwt(name: string, key: NKey, account: Partial<Account>): Promise<string> {
    return encodeAccount(name, asKeyPair(key), account, { signer: asKeyPair(this.#operator) });
  }

  minionJwt(minion: string, publicKey: string): Promise<string> {
    const rights = { ...minionPermissions(minion), subs: MAX_SUBSCRIPTIONS_AT_THE_EDGE };
    return encodeUser(minion, publicKey, asKeyPair(this.edge), rights);
  }

  operatorUserJwt(name: string, role: Role, publicKey: string): Promise<string> {
    return encodeUser(name, publicKey, asKeyPair(this.core), operatorPermissions(name, role));
  }

  enrolmentCredential(): Promise<Credential> {
    return issue("enrolment", this.edge, {
      ...ENROLMENT_PERMISSIONS,
      subs: MAX_SUBSCRIPTIONS_AT_THE_EDGE,
      payload: 4096,
    });
  }

  jobcacheCredential(): Promise<Credential> {
    return issue("jobcache", this.core, JOBCACHE_PERMISSIONS);
  }

  apiCredential(): Promise<Credential> {
    return issue(API_NAME, this.core, API_PERMISSIONS);
  }

  masterCredential(): Promise<Credential> {
    return issue("master", this.core, {});
  }

  systemCredential(): Promise<Credential> {
    return issue("master", this.system, {});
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

async function issue(
  name: string,
  account: NKey,
  rights: Permissions & { subs?: number; payload?: number },
): Promise<Credential> {
  const key = NKey.generate("user");
  return { key, jwt: await encodeUser(name, key.publicKey, asKeyPair(account), rights) };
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
