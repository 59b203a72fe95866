import * as v from "valibot";
import { logOut, namesField, type ReplyOf, readLogin, secondsField } from "../../../libs/protocol/index.ts";
import { isoTime } from "../../../libs/runners/jobs/description.ts";
import { setSessionCookie } from "../http/caller.ts";
import type { Api } from "../http/route.ts";
import { type Operation, operation } from "./operation.ts";
import { about, timeOrNull } from "./shapes.ts";

const LOGIN = {
  user: v.string(),
  via: about("The backend, or `token`.", v.string()),
  groups: namesField,
  expires_at: timeOrNull,
  rules: about("The user's rules, as the master's config has them.", v.array(v.unknown())),
};

function describe({ user, via, groups, expiresAt, perms }: ReplyOf<typeof readLogin>) {
  return { user, via, groups, expires_at: isoTime(expiresAt), rules: perms };
}

export function loginOperations(api: Api): Operation[] {
  return [
    operation(
      {
        name: "POST /v1/login",
        id: "logIn",
        summary: "Checks a password, and gives a token. It sets the session cookie too.",
        body: {
          username: v.string(),
          password: v.string(),
          eauth: about("A backend of external_auth.", v.string()),
          life_seconds: v.optional(
            about("It can only shorten token_expire.", v.pipe(secondsField, v.minValue(1))),
          ),
        },
        reply: v.object({ token: v.string(), ...LOGIN }),
      },
      async ({ body: { life_seconds: lifeSeconds, ...given } }, { request, reply }) => {
        const login = await api.client.logIn({ ...given, lifeSeconds, source: request.ip });
        setSessionCookie(reply, login.token, Math.ceil((login.expiresAt - login.issuedAt) / 1000));
        return { token: login.token, ...describe(login) };
      },
    ),
    operation(
      {
        name: "GET /v1/login",
        id: "getLogin",
        summary: "Whom the token stands for.",
        reply: v.object(LOGIN),
      },
      async (_, { client }) => describe(await client.ask(readLogin, {})),
    ),
    operation(
      { name: "POST /v1/logout", id: "logOut", summary: "Revokes the token.", reply: v.object({}) },
      async (_, { client, reply }) => {
        await client.ask(logOut, {});
        setSessionCookie(reply, "", 0);
        return {};
      },
    ),
  ];
}
