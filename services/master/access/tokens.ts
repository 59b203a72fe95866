import { hashOfToken, idOfHash } from "../../../libs/access/index.ts";
import {
  authorshipOf,
  type Principal,
  RequestError,
  subjectOf,
  type TokenInfo,
  type TokenRecord,
} from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

/** Sessions and tokens are facts in the log, so every master knows them. */

function infoOf(id: string, { type, state, hash, by, author, ...info }: TokenRecord): TokenInfo {
  return { id, ...info };
}

export function tokenInForce(term: Term, id: string): TokenInfo | undefined {
  const record = term.state.tokens.get(id)?.record;
  return record?.state === "issued" && record.expiresAt > term.now() ? infoOf(id, record) : undefined;
}

export function tokensInForce(term: Term): TokenInfo[] {
  return Array.from(term.state.tokens.keys()).flatMap((id) => tokenInForce(term, id) ?? []);
}

export function findToken(term: Term, token: string): TokenInfo | undefined {
  const hash = hashOfToken(token);
  const id = idOfHash(hash);
  return term.state.tokens.get(id)?.record.hash === hash ? tokenInForce(term, id) : undefined;
}

async function change(term: Term, id: string, record: TokenRecord): Promise<TokenInfo> {
  await term.writer.replaceFact(subjectOf("token", id), record, term.state.tokens.get(id)?.sequence ?? 0);
  return infoOf(id, record);
}

export function issue(
  term: Term,
  token: Pick<TokenRecord, "hash" | "kind" | "user" | "via" | "groups" | "by" | "author">,
  lifeSeconds: number,
): Promise<TokenInfo> {
  const id = idOfHash(token.hash);
  if (term.state.tokens.has(id))
    throw new RequestError("refused", "That token was issued before. Make a new one.");
  const issuedAt = Math.floor(term.now());
  return change(term, id, {
    type: "token",
    state: "issued",
    ...token,
    issuedAt,
    expiresAt: issuedAt + lifeSeconds * 1000,
  });
}

export async function revoke(term: Term, id: string, caller: Principal): Promise<void> {
  const record = term.state.tokens.get(id)?.record;
  if (record?.state === "issued")
    await change(term, id, { ...record, state: "revoked", ...authorshipOf(caller) });
}
