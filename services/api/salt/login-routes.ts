import { number, optional, text } from "../../../libs/execution/index.ts";
import { type logIn, logOut, type ReplyOf } from "../../../libs/protocol/index.ts";
import { type Dict, dumpJson, type Value } from "../../../libs/python/index.ts";
import { setSessionCookie } from "../http/caller.ts";
import { HttpError } from "../http/errors.ts";
import type { Api, ApiRoute, Exchange } from "../http/route.ts";
import { mappingsIn, readFields } from "./fields.ts";

type Login = ReplyOf<typeof logIn>;

const given = optional(text);
export const CREDENTIALS = { username: given, password: given, eauth: given, token_expire: optional(number) };

export function logInWith(
  api: Api,
  { request }: Exchange,
  fields: Dict,
  kind: Login["kind"],
): Promise<Login> {
  const { username, password, eauth, token_expire: lifeSeconds } = readFields(CREDENTIALS, fields);
  if (username === undefined || password === undefined || eauth === undefined)
    throw new HttpError(401, "Give username, password and eauth in the body.");
  return api.client.logIn({ username, password, eauth, lifeSeconds, kind, source: request.ip });
}

function describe({ token, issuedAt, expiresAt, via }: Login) {
  return { token, start: issuedAt / 1000, expire: expiresAt / 1000, eauth: via };
}

/** As Salt lists them: each once, in the order of their JSON, and an empty mapping for none. */
function listed(rules: readonly Value[]): Value {
  const byText = new Map(rules.map((rule) => [dumpJson(rule), rule]));
  const sorted = Array.from(byText).sort(([a], [b]) => (a < b ? -1 : 1));
  return sorted.length === 0 ? new Map() : sorted.map(([, rule]) => rule);
}

export function loginRoutes(api: Api): ApiRoute[] {
  return [
    {
      name: "GET /login",
      handle({ reply }) {
        reply.header("www-authenticate", "Session");
        return { status: null, return: "Please log in" };
      },
    },
    {
      name: "POST /login",
      async handle(exchange) {
        const [fields = new Map()] = mappingsIn(exchange.body);
        const login = await logInWith(api, exchange, fields, "session");
        exchange.reply.header("x-auth-token", login.token);
        setSessionCookie(exchange.reply, login.token, Math.ceil((login.expiresAt - login.issuedAt) / 1000));
        return { return: [{ ...describe(login), user: login.user, perms: listed(login.perms) }] };
      },
    },
    {
      name: "POST /logout",
      async handle({ client, reply }) {
        await client.ask(logOut, {});
        setSessionCookie(reply, "", 0);
        return { return: "Your token has been cleared" };
      },
    },
    {
      name: "POST /token",
      async handle(exchange) {
        const tokens = [];
        for (const fields of mappingsIn(exchange.body)) {
          const login = await logInWith(api, exchange, fields, "token");
          tokens.push({ ...describe(login), name: login.user });
        }
        return tokens;
      },
    },
  ];
}
