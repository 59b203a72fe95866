import { hashOfToken, newToken } from "../../libs/access/tokens.ts";
import {
  issueToken,
  isValidName,
  listTokens,
  NAME_RULE,
  revokeTokens,
  type TokenInfo,
} from "../../libs/protocol/index.ts";
import { type Dict, dict } from "../../libs/python/index.ts";
import { UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import type { Operator } from "../operator.ts";
import type { KeyOptions } from "./command-line.ts";
import { lifeSecondsOf } from "./expires.ts";

const timeText = (time: number): string => new Date(time).toISOString();

function describe({ user, kind, via, issuedAt, expiresAt }: TokenInfo): Dict {
  const eauth = via === "token" ? null : via;
  return dict({ user, kind, eauth, issued: timeText(issuedAt), expires: timeText(expiresAt) });
}

const byId = (tokens: readonly TokenInfo[]): Dict => new Map(tokens.map((each) => [each.id, describe(each)]));

export async function printTokens({ client, printer }: Operator): Promise<number> {
  printer.print(byId(await client.ask(listTokens, {})));
  return EXIT.ok;
}

/** The token is made here, so it never crosses the bus. It alone goes to standard output, for a script to take. */
export async function printNewToken(operator: Operator, user: string, options: KeyOptions): Promise<number> {
  if (!isValidName(user)) throw new UsageError(`A user's name is ${NAME_RULE}.`);
  const lifeSeconds = lifeSecondsOf(options.expires ?? "30d");
  const { client, printer, terminal } = operator;
  const token = newToken();
  const request = { user, eauth: options.eauth, hash: hashOfToken(token), lifeSeconds };
  const issued = await client.ask(issueToken, request, 30_000);
  if (printer.isJson) printer.print(new Map([...dict({ token, id: issued.id }), ...describe(issued)]));
  else terminal.writeLine(token, "stdout");
  if (!printer.isJson && !options.quiet)
    terminal.tell(
      `Token ${issued.id} acts as ${user} until ${timeText(issued.expiresAt)}. It can't be shown again.`,
    );
  return EXIT.ok;
}

export async function voidTokens(
  { client, printer }: Operator,
  match: string,
  options: KeyOptions,
): Promise<number> {
  const revoked = await client.ask(revokeTokens, { match }, 60_000);
  if (printer.isJson) printer.print(byId(revoked));
  else if (!options.quiet)
    for (const { id, user } of revoked) printer.remark(`Token ${id} of ${user} revoked.`);
  return EXIT.ok;
}
