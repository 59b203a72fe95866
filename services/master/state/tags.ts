import { type KeyRecord, type LogEntry, parseDaemonName } from "../../../libs/protocol/index.ts";
import { runTag } from "../../../libs/runners/runs.ts";

export const PRESENCE_TAG = "salt/presence/change";

/** A minion's own asking is `salt/auth`, and an admin's decision `salt/key`. */
const KEY_ACTS: Partial<Record<string, [tag: string, act: string]>> = {
  request: ["salt/auth", "pend"],
  deny: ["salt/auth", "denied"],
  accept: ["salt/key", "accept"],
  reject: ["salt/key", "reject"],
  delete: ["salt/key", "delete"],
};

export const actOf = ({ change }: KeyRecord): string | undefined => KEY_ACTS[change?.action ?? ""]?.[1];

/** The entry's tag in Salt, if it has one. It needs nothing but the entry, so a fold can match it. */
export function tagOf({ event, name }: LogEntry): string | undefined {
  switch (event.type) {
    case "published":
      return `salt/${event.orchestration ? "run" : "job"}/${event.jid}/new`;
    case "returned":
    case "scheduled":
      return `salt/job/${event.jid}/ret/${name}`;
    case "concluded":
      return `salt/run/${event.jid}/ret`;
    case "runner":
      return `${runTag(event.call.fun, event.jid)}/${event.result ? "ret" : "new"}`;
    case "tagged":
    case "fired":
      return event.tag;
    case "key": {
      const [tag] = KEY_ACTS[event.change?.action ?? ""] ?? [];
      return tag && event.by === "auto_accept" ? "salt/auth" : tag;
    }
    case "connected":
    case "disconnected":
      return parseDaemonName(event.connection.name) && PRESENCE_TAG;
    case "observed":
      return PRESENCE_TAG;
    default:
      return undefined;
  }
}
