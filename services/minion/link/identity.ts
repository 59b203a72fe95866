import { existsSync, mkdirSync } from "node:fs";
import {
  type BusConnection,
  type Credential,
  connectTo,
  connectToEnrol,
  enrol,
  exchangeKeyOf,
  fingerprint,
  formatBroker,
  formatCredential,
  holderOf,
  isRefusedCredential,
  type JoinFile,
  NKey,
  parseBroker,
  parseCredential,
  readJoinFile,
  readSetupFile,
  type Seal,
  SetupError,
  sealWithMaster,
  type Transport,
} from "../../../libs/bus/index.ts";
import { type MinionConfig, minionPaths } from "../../../libs/config/index.ts";
import { writeFileAtomic } from "../../../libs/host/system/index.ts";
import { jittered, type Platform, pause, systemPlatform } from "../../../libs/platform/index.ts";
import { type EnrolmentReply, inboxOf, type Papers } from "../../../libs/protocol/index.ts";
import { amended, heldPapers, readHeldPapers } from "./papers.ts";

type Standing = Exclude<EnrolmentReply["state"], "accepted">;

const ADVICE: Record<Standing, (id: string) => string> = {
  unaccepted: (id) =>
    `The key waits to be accepted. On the master, compare its fingerprint and run: brine-key -a ${id}`,
  rejected: (id) => `The master has rejected this key. To ask anew, run there: brine-key -d ${id}`,
  denied: (id) =>
    `Conflict: the id ${id} belongs to another key, or this key to another id. If this host was rebuilt, compare its fingerprint on the master and run there: brine-key -a ${id} --include-denied. If it is a second host, give it another id.`,
  suspended: () => "The master has cut this minion off for a while, for sending too many events.",
  full: () =>
    "The master holds too many unaccepted keys to record this one. Accept or delete some with brine-key.",
};

export const VOID_JOIN_FILE =
  "the broker refuses the join file, which is from before a rotation of the fleet's keys; get a new one from the master, and run brine-minion join with it";

export interface Waiting {
  readonly signal: AbortSignal;
  /** Hears why the minion may not connect yet. It may throw, to stop waiting. */
  onStanding(advice: string): void;
}

/** Reads the minion's key, or makes it. */
export async function loadKey(config: MinionConfig): Promise<NKey> {
  const { seed } = minionPaths(config);
  if (!existsSync(seed)) {
    mkdirSync(config.pkiDir, { recursive: true, mode: 0o700 });
    await writeFileAtomic(seed, `${NKey.generate("user").seed}\n`, { mode: 0o600 });
  }
  return readSetupFile(
    seed,
    "Restore it, or remove it and have the new key accepted.",
    (text) => new NKey(text.trim()),
  );
}

interface Belongings {
  readonly config: MinionConfig;
  readonly join: JoinFile;
  readonly key: NKey;
}

/** A minion's key, its master, and the credential that the master gave it. */
export class Identity {
  readonly id: string;
  readonly seal: Seal;
  readonly #config: MinionConfig;
  readonly #platform: Platform;
  readonly #transport: Transport;
  /** As it is installed, and as the master has amended it since. */
  readonly #installed: JoinFile;
  #join: JoinFile;
  readonly #key: NKey;
  #credential: Credential | undefined;

  static async load(
    config: MinionConfig,
    join = readJoinFile(minionPaths(config).join),
    transport: Transport = connectTo,
  ): Promise<Identity> {
    return new Identity({ config, join, key: await loadKey(config) }, systemPlatform, transport);
  }

  constructor({ config, join, key }: Belongings, platform: Platform, transport: Transport) {
    const { master_finger } = config.settings;
    if (master_finger !== undefined && master_finger !== fingerprint(Buffer.from(join.masterKey, "base64"))) {
      throw new SetupError(
        "The join file names another master than master_finger does. Compare both with `brine-key -F` on the master.",
      );
    }
    this.id = config.id;
    this.seal = sealWithMaster(key, join);
    this.#config = config;
    this.#platform = platform;
    this.#transport = transport;
    this.#installed = join;
    this.#join = amended(join, readHeldPapers(platform.disk.read(minionPaths(config).papers), join));
    this.#key = key;
    this.#credential = this.#storedCredential();
  }

  get brokers(): readonly string[] {
    const { master, master_port } = this.#config.settings;
    const { brokers } = this.#join;
    if (master === undefined) return brokers;
    const port = master_port ?? parseBroker(brokers[0] ?? "").port;
    return [master].flat().map((address) => formatBroker(parseBroker(address, port)));
  }

  /** Resolves once the papers would outlive a power loss. They count from the next connection on. */
  async keep(papers: Papers): Promise<void> {
    const { disk } = this.#platform;
    const held = heldPapers(papers, this.#installed);
    this.#join = amended(this.#installed, held);
    this.#remember({ jwt: papers.jwt, key: this.#key });
    disk.replace(minionPaths(this.#config).papers, `${JSON.stringify(held, null, 2)}\n`, { flush: true });
    await disk.sync(this.#config.pkiDir);
  }

  #remember(credential: Credential): void {
    this.#credential = credential;
    try {
      this.#platform.disk.replace(minionPaths(this.#config).credential, formatCredential(credential));
    } catch {
      // It is only a cache, so a full disk must not keep the minion away.
    }
  }

  /** One that is missing, damaged or for another id or key is simply asked for again. */
  #storedCredential(): Credential | undefined {
    try {
      const { jwt, key } = parseCredential(
        String(this.#platform.disk.read(minionPaths(this.#config).credential)),
      );
      return holderOf(jwt).name === this.id && key.seed === this.#key.seed
        ? { jwt, key: this.#key }
        : undefined;
    } catch {
      return undefined;
    }
  }

  get exchangeKey(): Uint8Array {
    return exchangeKeyOf(this.#key).publicKey;
  }

  get fingerprint(): string {
    return fingerprint(this.#key.publicKey);
  }

  /** Connects as this minion, after enrolling if it has no credential that the broker takes. */
  async connect(broker: string, name: string, waiting: Waiting): Promise<BusConnection> {
    const connect = (credential: Credential): Promise<BusConnection> =>
      this.#transport(broker, {
        ca: this.#join.ca,
        credential,
        name,
        inboxPrefix: inboxOf("minion", this.id),
      });
    try {
      if (this.#credential) return await connect(this.#credential);
    } catch (error) {
      if (!isRefusedCredential(error)) throw error;
    }
    const credential = { jwt: await this.#awaitAcceptance(broker, waiting), key: this.#key };
    this.#remember(credential);
    return connect(credential);
  }

  /** Asks once how the key stands, which also makes it known to the master. */
  async introduce(connection: BusConnection): Promise<{ state: EnrolmentReply["state"]; advice?: string }> {
    const { state, refusal } = await enrol(connection, this.id, this.#key, this.seal);
    return state === "accepted" ? { state } : { state, advice: refusal ?? ADVICE[state](this.id) };
  }

  /** A master that was restored to before a rotation knows only the installed file's credential. */
  async #connectToEnrol(broker: string): Promise<BusConnection> {
    for (const enrolment of new Set([this.#join.enrolment, this.#installed.enrolment])) {
      try {
        return await connectToEnrol(broker, { ...this.#join, enrolment }, this.#transport);
      } catch (error) {
        if (!isRefusedCredential(error)) throw error;
      }
    }
    throw new Error(VOID_JOIN_FILE);
  }

  async #awaitAcceptance(broker: string, { signal, onStanding }: Waiting): Promise<string> {
    const connection = await this.#connectToEnrol(broker);
    const { clock, random } = this.#platform;
    const began = clock.monotonic();
    try {
      for (;;) {
        signal.throwIfAborted();
        const { state, jwt, refusal } = await enrol(connection, this.id, this.#key, this.seal);
        if (state === "accepted" && jwt !== undefined) return jwt;
        if (state !== "accepted") onStanding(refusal ?? ADVICE[state](this.id));
        // Often at first, while an admin is likely to be at work.
        const pauseMs = Math.min(
          500 + (clock.monotonic() - began) / 20,
          this.#config.settings.acceptance_wait_time * 1000,
        );
        await pause(clock, jittered(random, pauseMs), signal);
      }
    } finally {
      await connection.close();
    }
  }
}
