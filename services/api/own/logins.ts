import * as v from "valibot";
import {
  listPermittedRunners,
  logOut,
  type ReplyOf,
  readLogin,
  secondsField,
} from "../../../libs/protocol/index.ts";
import { about, loginSchema, rightsSchema } from "../../../libs/replies/index.ts";
import { isoTime } from "../../../libs/runners/jobs/description.ts";
import { setSessionCookie } from "../http/caller.ts";
import type { Api } from "../http/route.ts";
import { type Operation, operation } from "./operation.ts";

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
        reply: v.object({ token: v.string(), ...loginSchema.entries }),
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
        reply: loginSchema,
      },
      async (_, { client }) => describe(await client.ask(readLogin, {})),
    ),
    operation(
      {
        name: "GET /v1/rights",
        id: "getRights",
        summary: "The runners that the user's rules name, and so which routes are of use to them.",
        reply: rightsSchema,
      },
      async (_, { client }) => ({ runners: await client.ask(listPermittedRunners, {}) }),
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
