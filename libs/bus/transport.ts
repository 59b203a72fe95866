import type { Clock } from "../platform/index.ts";
import type { Credential } from "./credentials.ts";

/** As much of a NATS connection as Brine uses. The log is reached through it too, by the API in jetstream.ts. */

export interface MessageHeaders {
  /** The status of a message of the broker's own. */
  readonly code: number;
  get(name: string): string;
  values(name: string): string[];
}

export interface Message {
  readonly subject: string;
  readonly reply?: string;
  readonly data: Uint8Array;
  readonly headers?: MessageHeaders;
  respond(data: Uint8Array | string): void;
  json(): unknown;
  string(): string;
}

export interface Subscription {
  getSubject(): string;
  unsubscribe(): void;
}

export interface RequestOptions {
  readonly timeout: number;
  readonly headers?: MessageHeaders | undefined;
}

/** One connection to one broker. It never reconnects: `keepLinked` makes a new one, so each has one identity. */
export interface BusConnection {
  /** The clock of its time-outs. */
  readonly clock: Clock;
  /** A broker takes a new `server_id` each time it starts. */
  readonly info?: { readonly server_id: string; readonly version: string; readonly cluster?: string };
  /** When the certificate that the broker showed expires; `undefined` without TLS. */
  certifiedUntil?(): number | undefined;
  publish(subject: string, data?: Uint8Array | string): void;
  subscribe(
    subject: string,
    options: { callback(error: Error | null, message: Message): void },
  ): Subscription;
  request(subject: string, data?: Uint8Array | string, options?: RequestOptions): Promise<Message>;
  requestMany(subject: string, data: string, options: { maxWait: number }): Promise<AsyncIterable<Message>>;
  /** Resolves once the broker has taken all that was sent before. */
  flush(): Promise<void>;
  close(): Promise<void>;
  isClosed(): boolean;
  /** Resolves to what closed it, if that was a failure. */
  closed(): Promise<unknown>;
}

export interface ConnectOptions {
  readonly ca?: string | undefined;
  readonly credential: Credential;
  readonly name: string;
  readonly inboxPrefix: string;
  readonly timeoutMs?: number;
  /** The address of this host to connect from. */
  readonly localAddress?: string | undefined;
}

export type Transport = (broker: string, options: ConnectOptions) => Promise<BusConnection>;
