import { answerRequest, ask, type Route } from "../../libs/bus/index.ts";
import {
  authorize,
  decode,
  encode,
  MASTER_NAME,
  type Principal,
  type Requester,
  validate,
} from "../../libs/protocol/index.ts";
import type { Term } from "./term.ts";

/** Asks the jobcache, as the master. */
export function historyOf({ connection }: Term): Requester {
  return {
    ask: (method, request, timeoutMs = 15_000) =>
      ask({ connection, name: MASTER_NAME }, method, request, timeoutMs),
  };
}

/** Makes requests on a principal's behalf: of the jobcache over the bus, and of the master's own routes directly. */
export function requesterFor(term: Term, routes: readonly Route[], principal: Principal): Requester {
  // Schemas read the wire's form of a value.
  const overTheWire = (data: unknown): unknown => decode(encode(data));
  return {
    async ask(method, request, timeoutMs) {
      if (method.family === "history") {
        authorize(principal, { right: method.family });
        return historyOf(term).ask(method, request, timeoutMs);
      }
      const reply = await answerRequest(routes, method, overTheWire(request), principal);
      return validate(method.reply, overTheWire(reply));
    },
  };
}
