import {
  type BusConnection,
  type BusProfile,
  type Credential,
  connectTo,
  connectToAny,
  describeFailure,
  holderOf,
  isRefusedCredential,
  readBusProfile,
  readCredential,
  type Transport,
} from "../bus/index.ts";
import { operatorPaths, resolveConfigDir } from "../config/index.ts";
import { type Clock, type Random, systemClock, systemRandom } from "../platform/index.ts";
import { inboxOfCaller, RequestError, subjectOf } from "../protocol/index.ts";

export interface ClientOptions {
  /** Defaults to `BRINE_CONFIG_DIR`, then `/etc/brine`. */
  readonly configDir?: string | undefined;
  /** Defaults to `BRINE_CREDENTIAL`, then `operator.creds` in the config folder. */
  readonly credentialFile?: string | undefined;
}

/** What the simulator replaces. */
export interface Surroundings {
  readonly clock: Clock;
  readonly random: Random;
  readonly transport: Transport;
}

const SYSTEM: Surroundings = { clock: systemClock, random: systemRandom, transport: connectTo };

/** A broker that is starting may refuse a sound credential for a moment. */
const REFUSED_UNTIL_REVOKED_MS = 2000;

/** The brokers keep refusing the credential, so waiting for them won't help. */
export class RevokedError extends RequestError {}

export const closedError = (): RequestError => new RequestError("refused", "This client is closed.");

/** A credential's standing on the bus: one connection, made again whenever it is needed and gone. */
export class Line {
  readonly clock: Clock;
  readonly user: string;
  readonly inboxPrefix: string;
  /** What the credential may do. The broker enforces that; these only save asking. */
  readonly mayReadLog: boolean;
  readonly isRestricted: boolean;
  readonly #random: Random;
  readonly #transport: Transport;
  readonly #profile: BusProfile;
  readonly #credential: Credential;
  #connecting: Promise<BusConnection> | undefined;
  #closed = false;
  #refusedSince: number | undefined;

  constructor(options: ClientOptions, { clock, random, transport }: Surroundings = SYSTEM) {
    this.clock = clock;
    this.#random = random;
    this.#transport = transport;
    const paths = operatorPaths(resolveConfigDir(options.configDir));
    this.#profile = readBusProfile(paths.bus);
    this.#credential = readCredential(
      options.credentialFile || process.env.BRINE_CREDENTIAL || paths.operatorCredential,
      "Ask an admin for a credential, and name its file in BRINE_CREDENTIAL.",
    );
    this.user = holderOf(this.#credential.jwt).name;
    this.inboxPrefix = inboxOfCaller(this.user);
    const claims = Buffer.from(this.#credential.jwt.split(".")[1] ?? "", "base64url");
    this.mayReadLog = claims.includes("$JS.API.CONSUMER.CREATE");
    this.isRestricted = claims.includes(`"${subjectOf("restricted", this.user)}"`);
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  connection(): Promise<BusConnection> {
    if (this.#closed) return Promise.reject(closedError());
    if (!this.#connecting) {
      const forget = (): void => {
        this.#connecting = undefined;
      };
      this.#connecting = this.#connect();
      this.#connecting.then((connection) => connection.closed()).then(forget, forget);
    }
    return this.#connecting;
  }

  async #connect(): Promise<BusConnection> {
    const { brokers, ca } = this.#profile;
    const options = {
      ca,
      credential: this.#credential,
      name: "brine",
      inboxPrefix: this.inboxPrefix,
      timeoutMs: 5000,
    };
    const attempt = await connectToAny(brokers, (broker) => this.#transport(broker, options), {
      random: this.#random,
    });
    const now = this.clock.monotonic();
    const isRefused = "errors" in attempt && attempt.errors.some(isRefusedCredential);
    this.#refusedSince = isRefused ? (this.#refusedSince ?? now) : undefined;
    if ("connection" in attempt) return attempt.connection;
    const isRevoked = now - (this.#refusedSince ?? now) >= REFUSED_UNTIL_REVOKED_MS;
    const remedy = isRefused
      ? "It may have been revoked; ask an admin for a new one."
      : "Check that nats-server is running there.";
    const causes = Array.from(new Set(attempt.errors.map(describeFailure))).join("; ");
    throw new (isRevoked ? RevokedError : RequestError)(
      "unavailable",
      `The bus at ${brokers.join(", ")} can't be reached: ${causes}. ${remedy}`,
    );
  }

  async close(): Promise<void> {
    this.#closed = true;
    const connection = await this.#connecting?.catch(() => undefined);
    // Closing drops what is still queued, and the client writes its queue a microtask later.
    await Promise.resolve();
    await connection?.close();
  }
}
