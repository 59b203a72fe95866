import type { Attempt, Principal, TokenRecord } from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

/** Each refusal, login and change of a token is recorded here, and nowhere else. No secret reaches these. */

const MAX_TEXT = 500;
const clipped = (text: string | undefined): string | undefined => text?.slice(0, MAX_TEXT);

/** Without a caller, the request's token was not valid. */
export function recordRefusal(
  term: Term,
  caller: Principal | undefined,
  attempt: Attempt,
  reason: string,
): void {
  const via = caller?.kind === "user" ? caller.via : undefined;
  const { action, subject } = attempt;
  const fields = {
    user: caller?.name,
    via,
    action: clipped(action),
    subject: clipped(subject),
    reason: clipped(reason),
  };
  term.log.info(fields, "Refused a request.");
}

export interface LoginOutcome {
  /** As it was typed, unless the login succeeded. */
  readonly user: string;
  readonly eauth: string;
  readonly source: string | undefined;
  /** Absent when it succeeded. */
  readonly failure?: string;
}

export function recordLogin(term: Term, { user, ...login }: LoginOutcome): void {
  term.log.info(
    { user: clipped(user), ...login },
    login.failure === undefined ? "Logged a user in." : "Refused a login.",
  );
}

export function recordTokenChange(term: Term, id: string, { state, kind, user, via, by }: TokenRecord): void {
  term.log.info({ id, user, via, by }, `A ${kind} was ${state}.`);
}
