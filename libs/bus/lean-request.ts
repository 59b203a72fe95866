import type { Msg, NatsConnection } from "nats";
import { ErrorCode, NatsError } from "nats/lib/nats-base-client/core.js";
import type { NatsConnectionImpl } from "nats/lib/nats-base-client/nats.js";

/**
 * The client's own `request` builds an error, stack and all, for every request that succeeds, and races two
 * promises. This one joins the same table of pending requests, so refusals and a close end it in the same way.
 */
export function leanRequest(connection: NatsConnectionImpl): NatsConnection["request"] {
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
      const timer = setTimeout(() => pending.cancel(NatsError.errorForCode(ErrorCode.Timeout)), timeout);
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
