import type { ServerOptions } from "node:https";
import { BlockList, isIPv6 } from "node:net";
import accepts from "@fastify/accepts";
import cors from "@fastify/cors";
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import type { BrineClient } from "../../../libs/client/index.ts";
import { RequestError, readLogin } from "../../../libs/protocol/index.ts";
import { answerTypeFor, type Body, NO_BODY, readBodies, sendData } from "./bodies.ts";
import { findToken, noToken } from "./caller.ts";
import { describeRefusal, HttpError } from "./errors.ts";
import { ROUTE_RIGHTS, type RouteRight } from "./rights.ts";
import type { Api, ApiRoute, Exchange } from "./route.ts";

declare module "fastify" {
  interface FastifyContextConfig {
    right?: RouteRight;
  }
}

/** For receiving a request. Its answer may take as long as its job. */
const RECEIVE_WITHIN_MS = 60_000;
const MAX_WARNINGS = 8;
const MAX_WARNING_LENGTH = 500;

export function buildServer(api: Api, routes: readonly ApiRoute[], https?: ServerOptions): FastifyInstance {
  const { settings, log } = api;
  const server = Fastify({
    https: https ?? null,
    bodyLimit: settings.max_request_body_size,
    requestTimeout: RECEIVE_WITHIN_MS,
    trustProxy: settings.trusted_proxies ?? false,
    forceCloseConnections: true,
    // A HEAD would run its GET's job, or hold a stream open.
    exposeHeadRoutes: false,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: 1024 },
  }) as unknown as FastifyInstance;
  server.addHook("onRoute", ({ method, url, config }) => {
    // The one OPTIONS route answers browsers' preflights.
    if (method !== "OPTIONS" && !config?.right)
      throw new Error(`The route ${method} ${url} declares no right. Add it to ROUTE_RIGHTS.`);
  });
  if (settings.authorized_ips?.length) admitOnly(server, settings.authorized_ips);
  server.addHook("onRequest", async (_request, reply) => {
    reply.headers({ "x-content-type-options": "nosniff", "x-frame-options": "SAMEORIGIN" });
  });
  server.register(accepts);
  server.register(cors, {
    origin: settings.cors_origin ?? [],
    credentials: true,
    methods: ["GET", "POST"],
    exposedHeaders: ["X-Auth-Token", "X-Brine-Warning"],
  });
  readBodies(server);
  server.setNotFoundHandler(({ method }) => {
    throw new HttpError(404, `There is nothing to ${method} at this path.`);
  });
  server.setErrorHandler((error, request, reply) => {
    const refusal = describeRefusal(error);
    if (!refusal && !reply.raw.destroyed) log.error({ err: error }, `${request.routeOptions.url} failed.`);
    const failure = refusal ?? { status: 500, return: "The API failed. Its log tells an admin why." };
    const tooLarge = `The body is over the limit of ${settings.max_request_body_size} bytes, max_request_body_size.`;
    if (failure.status === 401) reply.header("www-authenticate", "Session");
    const data = failure.status === 413 ? { ...failure, return: tooLarge } : failure;
    return sendData(reply.code(failure.status), "application/json", data);
  });
  server.register(
    async (scope) => {
      for (const route of routes) addRoute(scope, api, route);
    },
    { prefix: settings.root_prefix },
  );
  return server;
}

function admitOnly(server: FastifyInstance, addresses: readonly string[]): void {
  const family = (address: string) => (isIPv6(address) ? "ipv6" : "ipv4");
  const admitted = new BlockList();
  for (const address of addresses) admitted.addAddress(address, family(address));
  server.addHook("onRequest", async ({ ip }) => {
    if (!admitted.check(ip, family(ip))) throw new HttpError(403, "Your address is not in authorized_ips.");
  });
}

function addRoute(server: FastifyInstance, api: Api, route: ApiRoute): void {
  const [method = "", path = ""] = route.name.split(" ");
  const right = ROUTE_RIGHTS[route.name];
  const isOpenHook = right === "hook" && api.settings.webhook_disable_auth;
  const needsToken = right !== "anyone" && right !== "password" && !isOpenHook;
  const tokenOf = (request: FastifyRequest): string | undefined =>
    right === "anyone" ? undefined : findToken(request, route, api.settings);
  server.route({
    method,
    url: route.path ?? path,
    config: { right },
    // Before the body is read.
    async onRequest(request) {
      if (tokenOf(request) === undefined && needsToken) throw noToken();
    },
    async handler(request, reply) {
      const type = route.sendsItself ? undefined : answerTypeFor(request);
      const exchange = exchangeOf(api, request, reply, needsToken ? tokenOf(request) : undefined);
      if (right === "login") await exchange.client.ask(readLogin, {});
      if (route.isStream) api.streams.admit(await exchange.client.ask(readLogin, {}), exchange.signal);
      try {
        const result = await route.handle(exchange);
        return type ? sendData(reply, type, result) : reply;
      } catch (error) {
        // The master hasn't seen the token yet, and a bad one is the first thing to tell.
        if (needsToken && !(error instanceof RequestError) && describeRefusal(error))
          await exchange.client.ask(readLogin, {});
        throw error;
      }
    },
  });
}

function exchangeOf(api: Api, request: FastifyRequest, reply: FastifyReply, token?: string): Exchange {
  const gone = new AbortController();
  if (reply.raw.destroyed) gone.abort();
  reply.raw.once("close", () => gone.abort());
  let client: BrineClient | undefined;
  const warnings: string[] = [];
  return {
    request,
    reply,
    params: request.params as Exchange["params"],
    body: (request.body as Body | undefined) ?? NO_BODY,
    signal: gone.signal,
    get client() {
      if (token === undefined) throw noToken();
      client ??= api.client.as(token);
      return client;
    },
    warn(text) {
      if (warnings.length === MAX_WARNINGS) return;
      warnings.push(text.slice(0, MAX_WARNING_LENGTH).replace(/[^ -~]/g, "?"));
      reply.header("x-brine-warning", warnings);
    },
  };
}
