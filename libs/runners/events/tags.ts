import type { LiveEvent } from "../../client/index.ts";
import { type Connection, parseDaemonName } from "../../protocol/index.ts";
import { saltCall } from "../jobs/description.ts";

/** A tag lacks its first part, unless its sender chose it. */
export type Tagged = [tag: string, data: Record<string, unknown>, isWhole?: true];

/** A log event under tags and field names like Salt's. `holders` names keys' minions. */
export function tagged({ name: id, event }: LiveEvent, holders: ReadonlyMap<string, string>): Tagged[] {
  const presence = (change: string, connection: Connection, reason?: string): Tagged[] => {
    const minion =
      parseDaemonName(connection.name) && (holders.get(connection.publicKey) ?? connection.publicKey);
    return minion
      ? [[`presence/${minion}/${change}`, { id: minion, address: connection.address, reason }]]
      : [];
  };
  const { type, ...fields } = event;
  switch (event.type) {
    case "published": {
      const { jid, user, target, roster: minions, calls, release, verdicts } = event;
      const data = {
        jid,
        ...saltCall(calls),
        tgt: target.expr,
        tgt_type: target.type,
        user,
        minions,
        release,
        verdicts,
      };
      return [[`job/${jid}/new`, data]];
    }
    case "returned":
    case "scheduled": {
      const { jid, value, retcode, success, killed, outputter: out } = event;
      const call = event.type === "scheduled" && {
        ...saltCall([event.call]),
        schedule: event.caller ? undefined : event.name,
      };
      return [[`job/${jid}/ret/${id}`, { id, jid, ...call, return: value, retcode, success, killed, out }]];
    }
    case "advanced":
    case "cancelled":
      return [[`job/${event.jid}/${type}`, fields]];
    case "started":
    case "declined":
    case "interrupted":
      return [[`job/${event.jid}/${type}/${id}`, { id, ...fields }]];
    case "connected":
      return presence(type, event.connection);
    case "disconnected":
      return presence(type, event.connection, event.reason);
    case "leaving":
      return [[`presence/${id}/${type}`, { id, why: event.why }]];
    case "observed":
      return [
        ...event.closed.flatMap((connection) => presence("disconnected", connection, event.reason)),
        ...event.opened.flatMap((connection) => presence("connected", connection)),
      ];
    case "grains":
    case "mine":
      return [[`minion/${id}/${type}`, { id, ...fields }]];
    case "key":
    case "operator":
    case "join":
      return [[`${type}/${id}`, { id, state: event.state, by: event.by }]];
    case "tagged":
      return [[event.tag, Object.fromEntries(event.data), true]];
    case "unreadable":
      return [[type, { id, ...fields }]];
    default:
      // The master's own bookkeeping.
      return [];
  }
}
