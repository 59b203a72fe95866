import {
  answerRequest,
  findRoute,
  type MethodName,
  type RequestGate,
  type Route,
  readRequest,
} from "../../../libs/bus/index.ts";
import {
  authorize,
  Denial,
  decode,
  encode,
  fetchSealKeys,
  type HistoryReply,
  holdsMasks,
  type Principal,
  RequestError,
  type Requester,
  runOnMaster,
  type User,
  validate,
} from "../../../libs/protocol/index.ts";
import { Revealer } from "../../../libs/secrets/revealer.ts";
import { policyOf } from "../policy/index.ts";
import { historyOf } from "../requester.ts";
import type { Term } from "../term.ts";
import { relayHistory } from "./history.ts";
import { declaredMethod } from "./methods.ts";
import { recordRefusal, recordStranger } from "./record.ts";
import { blacklisted, deny } from "./refusals.ts";
import { admitToRunner } from "./runners.ts";
import { configForUsers } from "./scope.ts";
import { findToken } from "./tokens.ts";

const RUN = runOnMaster("read");

/** Schemas read the wire's form of a value. */
const overTheWire = (data: unknown): unknown => decode(encode(data));

/**
 * Every request to the master passes here, from the bus or from a runner. A role needs the method's right, and a
 * user what the tables of methods and runners say. What is in neither table is closed to users.
 */
export class Gate implements RequestGate {
  readonly #term: Term;
  readonly #routes: readonly Route[];

  constructor(term: Term, routes: readonly Route[]) {
    this.#term = term;
    this.#routes = routes;
  }

  identify(token: string, method: MethodName): User {
    const found = findToken(this.#term, token);
    if (found)
      return {
        kind: "user",
        name: found.user,
        rights: [],
        via: found.via,
        groups: found.groups,
        tokenId: found.id,
      };
    const error = new RequestError(
      "unauthenticated",
      "The token is unknown, expired or revoked. Log in again.",
    );
    recordStranger(this.#term, { action: method.name, detail: error.message });
    throw error;
  }

  async answer(method: MethodName, request: unknown, caller: Principal): Promise<unknown> {
    try {
      return await this.#answer(method, request, caller);
    } catch (error) {
      if (error instanceof Denial)
        recordRefusal(this.#term, caller, error.attempt ?? { action: method.name }, error.message);
      throw error;
    }
  }

  /** Makes a runner's requests. A refusal is recorded once, when it ends the request for the runner. */
  requesterFor(principal: Principal): Requester {
    return {
      ask: async (method, request, timeoutMs) => {
        if (method.family === "history" && principal.kind !== "user") {
          authorize(principal, { right: method.family });
          const reply = await historyOf(this.#term).ask(method, request, timeoutMs);
          if (!principal.rights.includes(fetchSealKeys.family) || !holdsMasks(reply as HistoryReply))
            return reply;
          return new Revealer(this.requesterFor(principal)).history(reply as typeof reply & HistoryReply);
        }
        return validate(
          method.reply,
          overTheWire(await this.#answer(method, overTheWire(request), principal)),
        );
      },
    };
  }

  #answer(method: MethodName, request: unknown, caller: Principal): unknown {
    return caller.kind === "user"
      ? this.#answerUser(method, request, caller)
      : answerRequest(this.#routes, method, request, caller);
  }

  async #answerUser(name: MethodName, data: unknown, user: User): Promise<unknown> {
    const term = this.#term;
    const policy = policyOf(configForUsers(term));
    const rules = policy.rulesOf(user);
    const declared = declaredMethod(name);
    const isHarmless = declared?.right === "anyone" && name.family !== "history";
    if (policy.barsUser(user.name) && !isHarmless) throw blacklisted(`The user "${user.name}"`);
    if (name.name === RUN.name) {
      const acting = await admitToRunner(term, user, rules, readRequest(RUN, data));
      return findRoute(this.#routes, RUN).answer(data, acting);
    }
    const attempt = { action: name.name.slice(0, 100) };
    const what = `make the request "${attempt.action}"`;
    if (!declared || declared.right === "nobody")
      throw deny(user, attempt, what, "it takes a role, and no rule can grant it");
    const { method, right } = declared;
    if (typeof right === "object" && user.grantedRunner === undefined)
      return this.#answerUser(
        name,
        data,
        await admitToRunner(term, user, rules, { fun: right.like, args: [], kwargs: new Map() }),
      );
    if (right === "runner" && user.grantedRunner === undefined)
      throw deny(user, attempt, what, "only a runner that a rule grants can, so use brine-run");
    if ((right === "runner" || typeof right === "object") && !user.rights.includes(method.family))
      throw deny(
        user,
        { action: user.grantedRunner ?? "" },
        what,
        `it takes a runner with the right to ${method.family}`,
      );
    const request = readRequest(method, data);
    const proceed = async (): Promise<unknown> =>
      method.family === "history"
        ? relayHistory(term, user, method, request)
        : findRoute(this.#routes, method).answer(data, user);
    return typeof right === "function" ? right(request, { term, user, rules, proceed }) : proceed();
  }
}
