import type { LogEntry } from "./log-entry.ts";

/** Names an event. A copy that a minion sends again, or that a master writes back, has the same name. */
export function identityOf({ event, name, sequence, time }: LogEntry): { sender: string; id: string } {
  if (event.type === "fired") return { sender: name, id: event.id };
  if (event.type === "returned" || event.type === "scheduled")
    return { sender: name, id: `ret ${event.jid}` };
  if (event.type === "key") return { sender: "", id: `key ${time} ${name}` };
  if ("jid" in event && name === "") return { sender: "", id: `${event.type} ${event.jid}` };
  // A log that has lost its tail uses sequences again.
  return { sender: "", id: `${sequence} ${time}` };
}
