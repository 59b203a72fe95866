/**
 * What a caller needs to use a route. The API judges nothing itself: it passes the token on, and the master decides.
 * - `anyone`: nothing. It must tell nothing about the fleet.
 * - `password`: a password or a token in the body. Sessions don't count.
 * - `login`: any valid token. It gives only what is the caller's own.
 * - `rules`: a token, and the master judges each request that the route makes by that user's rules.
 * - `hook`: as `rules`, or nothing where the master's config has `webhook_disable_auth`.
 */
export type RouteRight = "anyone" | "password" | "login" | "rules" | "hook";

/** Every route, under its default path. One that isn't here doesn't compile, and keeps the server from starting. */
export const ROUTE_RIGHTS = {
  "GET /": "anyone",
  "POST /": "rules",
  "GET /app": "anyone",
  "GET /app/*": "anyone",
  "GET /console": "anyone",
  "GET /console/*": "anyone",
  "GET /events": "rules",
  "POST /hook": "hook",
  "POST /hook/*": "hook",
  "GET /jobs": "rules",
  "GET /jobs/:jid": "rules",
  "GET /keys": "rules",
  "POST /keys": "anyone",
  "GET /keys/:id": "rules",
  "GET /login": "anyone",
  "POST /login": "password",
  "POST /logout": "login",
  "GET /minions": "rules",
  "POST /minions": "rules",
  "GET /minions/:id": "rules",
  "POST /run": "password",
  "GET /static/*": "anyone",
  "GET /stats": "login",
  "POST /token": "password",
  "GET /v1/audit": "rules",
  "POST /v1/check": "rules",
  "GET /v1/fleet": "rules",
  "GET /v1/functions": "rules",
  "POST /v1/grains": "rules",
  "GET /v1/highstates": "rules",
  "GET /v1/jobs": "rules",
  "POST /v1/jobs": "rules",
  "GET /v1/jobs/active": "rules",
  "GET /v1/jobs/:jid": "rules",
  "POST /v1/jobs/:jid/cancel": "rules",
  "GET /v1/jobs/:jid/events": "rules",
  "GET /v1/jobs/:jid/minions/:minion": "rules",
  "GET /v1/jobs/:jid/minions/:minion/output": "rules",
  "GET /v1/jobs/:jid/minions/:minion/return": "rules",
  "GET /v1/jobs/:jid/outputs": "rules",
  "GET /v1/jobs/:jid/progress": "rules",
  "GET /v1/jobs/:jid/reasons": "rules",
  "GET /v1/jobs/:jid/retry": "rules",
  "POST /v1/jobs/:jid/retry": "rules",
  "GET /v1/keys": "rules",
  "POST /v1/keys/:minion/accept": "rules",
  "POST /v1/keys/:minion/delete": "rules",
  "POST /v1/keys/:minion/reject": "rules",
  "GET /v1/login": "login",
  "POST /v1/login": "password",
  "POST /v1/logout": "login",
  "GET /v1/minions": "rules",
  "GET /v1/minions/:minion/grains": "rules",
  "GET /v1/minions/:minion/presence": "rules",
  "GET /v1/openapi.json": "anyone",
  "POST /v1/preview": "rules",
  "GET /v1/rights": "login",
} as const satisfies Record<`${"GET" | "POST"} /${string}`, RouteRight>;

export type RouteName = keyof typeof ROUTE_RIGHTS;
