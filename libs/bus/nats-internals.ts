// All that relies on the private files of the nats package, which is why package.json pins its version.
// The public entry would load JetStream and more at every start. A dependency of version 3 asks for Node 22.
import { createConnection, type Socket } from "node:net";
import type { TLSSocket } from "node:tls";
import type { ConnectionOptions, Msg, NatsConnection } from "nats";
import { ErrorCode, NatsError } from "nats/lib/nats-base-client/core.js";
import { NatsConnectionImpl } from "nats/lib/nats-base-client/nats.js";
import type { ProtocolHandler } from "nats/lib/nats-base-client/protocol.js";
import { setTransportFactory } from "nats/lib/nats-base-client/transport.js";
import { NodeTransport } from "nats/lib/src/node_transport.js";

export { headers } from "nats/lib/nats-base-client/headers.js";

/** The package passes on what it doesn't know to the transport. */
export type DialOptions = ConnectionOptions & { readonly localAddress?: string | undefined };

/** The package's `connect`, with the transport, the `request` and the sending below. */
export async function openConnection(options: DialOptions): Promise<NatsConnection> {
  setTransportFactory({ factory: () => new ClosingTransport() });
  const connection = await NatsConnectionImpl.connect(options);
  const { protocol } = connection as NatsConnectionImpl;
  connection.request = leanRequest(connection as NatsConnectionImpl);
  (protocol.transport as ClosingTransport).feed(protocol);
  sendFromPool(protocol);
  return connection;
}

export function certifiedUntil(connection: NatsConnection): number | undefined {
  const { socket } = (connection as NatsConnectionImpl).protocol.transport as NodeTransport;
  const validTo = (socket as Partial<TLSSocket> | undefined)?.getPeerCertificate?.()?.valid_to;
  return validTo === undefined ? undefined : Date.parse(validTo);
}

const GATHERED_BYTES = 16 * 1024;
const READ_BYTES = 64 * 1024;
/** All sockets read into it, and each frame is copied out at once. Node would allocate as much for every read. */
let readBuffer: Buffer | undefined;

/** The stock transport leaks its socket whenever a dial or a handshake times out. */
class ClosingTransport extends NodeTransport {
  #dialled: Socket | undefined;

  override dial({ hostname, port }: { hostname: string; port: number }): Promise<Socket> {
    return new Promise((resolve, reject) => {
      readBuffer ??= Buffer.allocUnsafeSlow(READ_BYTES);
      const onread = {
        buffer: readBuffer,
        callback(length: number, bytes: Uint8Array): boolean {
          const frame = Buffer.allocUnsafe(length);
          frame.set(bytes.subarray(0, length));
          socket.emit("data", frame);
          return true;
        },
      };
      const { localAddress }: DialOptions = this.options;
      const settings = { host: hostname, port, localAddress, noDelay: true, onread };
      const socket = createConnection(settings, () => resolve(socket));
      socket.once("error", reject);
      this.#dialled = socket;
    });
  }

  /** From here on each frame is parsed as it comes, where the client would pass it through a chain of promises. */
  feed({ parser, heartbeats }: ProtocolHandler): void {
    this.socket?.removeAllListeners("data").on("data", (frame: Buffer) => {
      // A broker that speaks needn't be pinged, and it pings an idle connection itself.
      (heartbeats.timer as NodeJS.Timeout | undefined)?.refresh();
      try {
        parser.parse(frame);
      } catch (error) {
        // The rest of the frame is lost, so nothing that follows could be read.
        void this.close(error as Error);
      }
    });
  }

  override async close(error?: Error): Promise<void> {
    if (this.connected && !error) return super.close();
    // Nothing is worth flushing to a peer that failed, and a flush could wait for ever.
    this.#dialled?.destroy();
    return super.close(error);
  }

  /** The stock one makes a promise for each write, only to ignore it: a failed write closes the socket. */
  override send(frame: Uint8Array): void {
    const { socket } = this;
    if (this.isClosed || !socket) return;
    // The client sends after each microtask. What one turn has to say shares a system call, unless it is much.
    if (socket.writableCorked === 0) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    socket.write(frame);
    if (socket.writableLength >= GATHERED_BYTES) socket.uncork();
  }

  override disconnect(): void {
    void this.close(new Error("The broker stopped answering."));
  }
}

/** The client allocates memory outside the heap twice for each message. Node's pool of buffers is far cheaper. */
function sendFromPool(protocol: ProtocolHandler): void {
  const { outbound, sendCommand } = protocol;
  protocol.sendCommand = (command, ...payloads) =>
    sendCommand.call(protocol, typeof command === "string" ? Buffer.from(command) : command, ...payloads);
  outbound.pack = () => {
    if (outbound.buffers.length > 1)
      outbound.buffers = [Buffer.concat(outbound.buffers, outbound.byteLength)];
  };
}

/**
 * The client's own `request` builds an error, stack and all, for every request that succeeds, and races two
 * promises. This one joins the same table of pending requests, so refusals and a close end it in the same way.
 */
function leanRequest(connection: NatsConnectionImpl): NatsConnection["request"] {
  const { protocol } = connection;
  const table = protocol.muxSubscriptions;
  let count = 0;
  return (subject, payload, { timeout, headers } = { timeout: 1000 }) =>
    new Promise((resolve, reject) => {
      if (connection.isClosed()) throw NatsError.errorForCode(ErrorCode.ConnectionClosed);
      const pending = {
        token: (count++).toString(36),
        requestSubject: subject,
        received: 0,
        resolver(error: Error | null, reply: Msg): void {
          if (error) pending.cancel(error);
          else {
            forget();
            resolve(reply);
          }
        },
        cancel(error?: unknown): void {
          forget();
          reject(error);
        },
      };
      // In two steps, so that after a stall of this process a reply that has come meanwhile is still read.
      const lastMs = Math.min(timeout / 2, 1000);
      let timer = setTimeout(() => {
        timer = setTimeout(() => pending.cancel(NatsError.errorForCode(ErrorCode.Timeout)), lastMs);
      }, timeout - lastMs);
      const forget = (): void => {
        clearTimeout(timer);
        table.cancel(pending);
      };
      try {
        protocol.request(pending);
        connection.publish(subject, payload, { reply: table.baseInbox + pending.token, headers });
      } catch (error) {
        pending.cancel(error);
      }
    });
}
