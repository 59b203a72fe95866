import { parseCookie, stringifySetCookie } from "cookie";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { ApiConfig } from "../../../libs/config/index.ts";
import { HttpError } from "./errors.ts";
import type { ApiRoute } from "./route.ts";

/** Finds a request's token, and keeps other sites' pages from using a visitor's cookie. */

const COOKIE = "session_id";

export function setSessionCookie(reply: FastifyReply, token: string, maxAge: number): void {
  const secure = reply.request.protocol === "https";
  const cookie = { name: COOKIE, value: token, maxAge, secure, path: "/", httpOnly: true };
  reply.header("set-cookie", stringifySetCookie({ ...cookie, sameSite: "strict" }));
}

export function noToken(): HttpError {
  return new HttpError(401, "The request has no token. Log in, and send the token as X-Auth-Token.");
}

/** Which site's page made the request, as far as a browser has said. A program says nothing. */
function siteOf({ headers, host }: FastifyRequest): "own" | "other" | undefined {
  const site = headers["sec-fetch-site"];
  if (site !== undefined) return site === "same-origin" || site === "none" ? "own" : "other";
  const page = headers.origin ?? headers.referer;
  if (page === undefined) return undefined;
  return URL.canParse(page) && new URL(page).host === host ? "own" : "other";
}

function tokenSentOnPurpose({ headers, query }: FastifyRequest, route: ApiRoute): string | undefined {
  const { token, salt_token } = (route.isStream ? query : {}) as Record<string, unknown>;
  const bearer = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
  return [headers["x-auth-token"], bearer, token, salt_token].find(
    (each): each is string => typeof each === "string" && each !== "",
  );
}

/** Throws if another site's page made the request, and has no token of its own. */
export function findToken(request: FastifyRequest, route: ApiRoute, settings: ApiConfig): string | undefined {
  const sent = tokenSentOnPurpose(request, route);
  if (sent !== undefined) return sent;
  const { cookie = "", origin = "", "user-agent": agent = "" } = request.headers;
  const session = parseCookie(cookie)[COOKIE] || undefined;
  // Over plain HTTP, a page can keep a browser from saying where a GET comes from.
  const site = siteOf(request) ?? (route.publishes && agent.startsWith("Mozilla/") ? "other" : "own");
  if (site === "own") return session;
  const acts = request.method === "POST" || route.publishes;
  if (settings.cors_origin?.includes(origin)) return acts ? undefined : session;
  if (!acts) return undefined;
  const remedy = "Send the token as X-Auth-Token, and list the site under cors_origin in rest_cherrypy.";
  throw new HttpError(403, `The request may come from another site's page. ${remedy}`);
}
