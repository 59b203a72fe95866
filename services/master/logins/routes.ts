import { canonicalName, hashOfToken, newToken, sourceOfRules } from "../../../libs/access/index.ts";
import { Turns } from "../../../libs/async/index.ts";
import { describeFailure, type Route, route } from "../../../libs/bus/index.ts";
import {
  authorshipOf,
  BACKENDS,
  issueToken,
  isValidName,
  listTokens,
  logIn,
  logOut,
  type Principal,
  type ReplyOf,
  RequestError,
  type RequestOf,
  readLogin,
  revokeTokens,
  type TokenInfo,
} from "../../../libs/protocol/index.ts";
import { recordStranger } from "../access/record.ts";
import { configForUsers, rulesOf } from "../access/scope.ts";
import { issue, revoke, tokenInForce, tokensInForce } from "../access/tokens.ts";
import { policyOf } from "../policy/index.ts";
import type { Term } from "../term.ts";
import { AttemptLimits } from "./attempts.ts";

export function loginRoutes(term: Term): Route[] {
  const limits = new AttemptLimits(() => term.now());
  // So that attempts made at once can't all pass the limit before any has failed.
  const turns = new Turns();
  const revocations = new Turns();
  const loggedIn = new Set(Array.from(term.state.tokens.values(), ({ record }) => record.user));

  /** People type their passwords into the wrong field, so the trail gets only what is known to be a name. */
  function recordFailure({ eauth, username, source }: RequestOf<typeof logIn>, detail: string): void {
    const via = BACKENDS.find((backend) => backend === eauth);
    const name = canonicalName(via, username);
    const isName = loggedIn.has(name) || (via && policyOf(term.config.lastGood).namesUser(via, name));
    const user = isName ? name : undefined;
    recordStranger(term, { user, via, source, action: "login", subject: user, detail });
  }

  /** In turn, since the second of two writes at once would be refused. */
  function revokeInTurn(id: string, caller: Principal): Promise<void> {
    return revocations.take(id, () => revoke(term, id, caller));
  }

  function withRules(token: TokenInfo): ReplyOf<typeof readLogin> {
    return { ...token, perms: [...rulesOf(term, { ...token, name: token.user }).written] };
  }

  async function attemptLogin(
    request: RequestOf<typeof logIn>,
    name: string,
  ): Promise<ReplyOf<typeof logIn>> {
    const { eauth, username, password, source, kind = "session" } = request;
    const config = configForUsers(term);
    const { login_attempts, login_lockout_seconds, token_expire } = config.settings;
    const attempt = { name, source: source ?? "" };
    const refusal = (failure: string, error: RequestError): RequestError => {
      recordFailure(request, failure);
      return error;
    };
    const waitMs = limits.waitMs(attempt, login_attempts);
    if (waitMs > 0) {
      const message = `There have been too many attempts to log in. Try again in ${Math.ceil(waitMs / 1000)} s.`;
      throw refusal("too many attempts", new RequestError("throttled", message));
    }
    const authenticator = policyOf(config).authenticators.get(eauth);
    const account =
      authenticator && isPlausible(username, password)
        ? await authenticator.check(username, password).catch((cause: unknown) => {
            const message = `The ${eauth} backend can't check passwords now. The master's log tells an admin why.`;
            term.log.error(`The ${eauth} backend failed: ${describeFailure(cause)}`);
            throw refusal("the backend failed", new RequestError("unavailable", message));
          })
        : undefined;
    if (!authenticator || !account) {
      limits.failed(attempt, login_lockout_seconds * 1000);
      const error = new RequestError(
        "unauthenticated",
        "The name, the password or the eauth backend is wrong.",
      );
      throw refusal(authenticator ? "wrong name or password" : "no such backend in external_auth", error);
    }
    limits.succeeded(attempt);
    const token = newToken();
    const { user, groups } = account;
    const via = authenticator.backend;
    const record = { hash: hashOfToken(token), kind, user, via, groups, by: user, author: { via, source } };
    const issued = await issue(term, record, Math.min(request.lifeSeconds ?? token_expire, token_expire));
    loggedIn.add(user);
    return { token, ...withRules(issued) };
  }

  function tokenOf(caller: Principal): TokenInfo {
    const token = caller.kind === "user" && tokenInForce(term, caller.tokenId ?? "");
    if (!token)
      throw new RequestError("refused", `"${caller.name}" came with a credential, and has no login.`);
    return token;
  }

  return [
    route(logIn, (request) => {
      const name = `${request.eauth} ${request.username.toLowerCase()}`;
      return turns.take(name, () => attemptLogin(request, name));
    }),
    route(readLogin, (_request, caller) => withRules(tokenOf(caller))),
    route(logOut, async (_request, caller) => {
      await revokeInTurn(tokenOf(caller).id, caller);
      return {};
    }),
    route(issueToken, ({ user: name, eauth, hash, lifeSeconds }, caller) => {
      const identity = { name: canonicalName(eauth, name), via: eauth ?? ("token" as const), groups: [] };
      if (policyOf(term.config.current()).rulesOf(identity).written.length === 0) {
        const problem = `${sourceOfRules(identity)} grants "${name}" nothing, so no token was issued`;
        throw new RequestError("refused", `${problem}. Give that name a rule first.`);
      }
      return issue(
        term,
        { hash, kind: "token", user: identity.name, via: identity.via, groups: [], ...authorshipOf(caller) },
        lifeSeconds,
      );
    }),
    route(listTokens, () => tokensInForce(term)),
    route(revokeTokens, async ({ match }, caller) => {
      const chosen = tokensInForce(term).filter(({ id, user }) => id === match || user === match);
      if (chosen.length === 0)
        throw new RequestError(
          "refused",
          "No token in force has that id or user. See brine-key --list-tokens.",
        );
      for (const { id } of chosen) await revokeInTurn(id, caller);
      return chosen;
    }),
  ];
}

/**
 * A directory takes an empty password for an anonymous login, and folds odd forms of a letter into the plain one.
 * A program would take a leading dash for an option, and end a password at a line's end.
 */
function isPlausible(name: string, password: string): boolean {
  return (
    isValidName(name) &&
    !name.startsWith("-") &&
    name === name.normalize("NFKC") &&
    /^[^\0\r\n]+$/.test(password)
  );
}
