import { existsSync, mkdirSync } from "node:fs";
import {
  type BusConnection,
  type Credential,
  connectTo,
  connectToEnrol,
  enrol,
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
import { type EnrolmentReply, inboxOf } from "../../../libs/protocol/index.ts";

type Standing = Exclude<EnrolmentReply["state"], "accepted">;

const ADVICE: Record<Standing, (id: string) => string> = {
  unaccepted: (id) =>
    `The key waits to be accepted. On the master, compare its fingerprint and run: brine-key -a ${id}`,
  rejected: (id) => `The master has rejected this key. To ask anew, run there: brine-key -d ${id}`,
  denied: (id) =>
    `Conflict: the id ${id} belongs to another key, or this key to another id. Choose another id, or delete the old one with brine-key.`,
  suspended: () => "The master has cut this minion off for a while, for sending too many events.",
  full: () =>
    "The master holds too many unaccepted keys to record this one. Accept or delete some with brine-key.",
};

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

interface Papers {
  readonly config: MinionConfig;
  readonly join: JoinFile;
  readonly key: NKey;
}

/** A minion's key, its master, and the credential that the master gave it. */
export class Identity {
  readonly id: string;
  readonly brokers: readonly string[];
  readonly seal: Seal;
  readonly #config: MinionConfig;
  readonly #platform: Platform;
  readonly #transport: Transport;
  readonly #join: JoinFile;
  readonly #key: NKey;
  #credential: Credential | undefined;

  static async load(config: MinionConfig, join = readJoinFile(minionPaths(config).join)): Promise<Identity> {
    return new Identity({ config, join, key: await loadKey(config) }, systemPlatform, connectTo);
  }

  constructor({ config, join, key }: Papers, platform: Platform, transport: Transport) {
    const { master, master_port, master_finger } = config.settings;
    if (master_finger !== undefined && master_finger !== fingerprint(Buffer.from(join.masterKey, "base64"))) {
      throw new SetupError(
        "The join file names another master than master_finger does. Compare both with `brine-key -F` on the master.",
      );
    }
    const port = master_port ?? parseBroker(join.brokers[0] ?? "").port;
    this.id = config.id;
    this.brokers =
      master === undefined
        ? join.brokers
        : [master].flat().map((address) => formatBroker(parseBroker(address, port)));
    this.seal = sealWithMaster(key, join);
    this.#config = config;
    this.#platform = platform;
    this.#transport = transport;
    this.#join = join;
    this.#key = key;
    this.#credential = this.#storedCredential();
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
    this.#credential = credential;
    try {
      this.#platform.disk.replace(minionPaths(this.#config).credential, formatCredential(credential));
    } catch {
      // It is only a cache, so a full disk must not keep the minion away.
    }
    return connect(credential);
  }

  /** Asks once how the key stands, which also makes it known to the master. */
  async introduce(connection: BusConnection): Promise<{ state: EnrolmentReply["state"]; advice?: string }> {
    const { state } = await enrol(connection, this.id, this.#key, this.seal);
    return state === "accepted" ? { state } : { state, advice: ADVICE[state](this.id) };
  }

  async #awaitAcceptance(broker: string, { signal, onStanding }: Waiting): Promise<string> {
    const connection = await connectToEnrol(broker, this.#join, this.#transport);
    const { clock, random } = this.#platform;
    const began = clock.monotonic();
    try {
      for (;;) {
        signal.throwIfAborted();
        const { state, jwt } = await enrol(connection, this.id, this.#key, this.seal);
        if (state === "accepted" && jwt !== undefined) return jwt;
        if (state !== "accepted") onStanding(ADVICE[state](this.id));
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
