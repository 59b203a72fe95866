import { ask } from "../../libs/bus/index.ts";
import { MASTER_NAME, type Requester } from "../../libs/protocol/index.ts";
import type { Term } from "./term.ts";

/** Asks the jobcache, as the master. */
export function historyOf({ connection }: Term): Requester {
  return {
    ask: (method, request, timeoutMs = 15_000) =>
      ask({ connection, name: MASTER_NAME }, method, request, timeoutMs),
  };
}
