import {
  ask,
  type BusConnection,
  type BusProfile,
  type Credential,
  connectTo,
  connectToAny,
  describeFailure,
  holderOf,
  isRefusedCredential,
  NoServiceError,
  readBusProfile,
  readCredential,
  type Transport,
} from "../bus/index.ts";
import { operatorPaths, resolveConfigDir } from "../config/index.ts";
import { type Clock, pause, type Random, systemClock, systemRandom } from "../platform/index.ts";
import { inboxOf, type Method, RequestError } from "../protocol/index.ts";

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

/** Long enough for a standby to take over, or for a service to find a restarted broker. */
const SERVICE_PATIENCE_MS = 4000;

/** A broker that is starting may refuse a sound credential for a moment. */
const REFUSED_UNTIL_REVOKED_MS = 2000;

/** The brokers keep refusing the credential, so waiting for them won't help. */
export class RevokedError extends RequestError {}

/** An operator's standing on the bus: one connection, made again whenever it is needed and gone. */
export class Session {
  readonly clock: Clock;
  readonly user: string;
  readonly inboxPrefix: string;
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
    this.inboxPrefix = inboxOf("operator", this.user);
  }

  /** A read-only credential can't. The broker enforces that; this only saves asking. */
  get mayReadLog(): boolean {
    const claims = Buffer.from(this.#credential.jwt.split(".")[1] ?? "", "base64url");
    return claims.includes("$JS.API.CONSUMER.CREATE");
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  connection(): Promise<BusConnection> {
    if (this.#closed) return Promise.reject(new RequestError("refused", "This client is closed."));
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

  /** Rejects with a `RequestError`. It asks again only while no service has taken the request. */
  async ask<Request, Reply>(
    method: Method<Request, Reply>,
    request: NoInfer<Request>,
    timeoutMs = 15_000,
  ): Promise<Reply> {
    const giveUpAt = this.clock.monotonic() + SERVICE_PATIENCE_MS;
    for (;;) {
      try {
        return await ask(
          { connection: await this.connection(), name: this.user },
          method,
          request,
          timeoutMs,
        );
      } catch (error) {
        if (!(error instanceof NoServiceError) || this.clock.monotonic() > giveUpAt) throw error;
        await pause(this.clock, 100);
      }
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    const connection = await this.#connecting?.catch(() => undefined);
    // Closing drops what is still queued, and the client writes its queue a microtask later.
    await Promise.resolve();
    await connection?.close();
  }
}
