import { join } from "node:path";
import { type ApiConfig, packageRoot } from "../../libs/config/index.ts";
import { BACKENDS } from "../../libs/protocol/index.ts";
import { sendFile } from "./http/files.ts";
import type { Api, ApiRoute, Exchange } from "./http/route.ts";

/** The console's page and files. They tell nothing about the fleet: the page asks for that under /v1, as its user. */

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // No text can become markup, even by a fault of the console's own.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const ASSETS = "assets/";

/** The config's schema lets no markup into the prefix. */
function pageOf({ root_prefix: prefix, backends }: ApiConfig): string {
  const assets = `${prefix}/console/${ASSETS}`;
  // An API on a host of its own may not have the master's external_auth.
  const offered = backends.length > 0 ? backends : BACKENDS;
  return `<!doctype html>
<html lang="en" data-prefix="${prefix}" data-backends="${offered.join(" ")}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Brine</title>
<link rel="icon" href="${assets}icon.svg">
<link rel="stylesheet" href="${assets}console.css">
<script type="module" src="${assets}console.js"></script>
</head>
<body><noscript>Brine's console needs JavaScript.</noscript></body>
</html>
`;
}

export function consoleRoutes({ settings }: Api): ApiRoute[] {
  const page = pageOf(settings);
  function handle(exchange: Exchange): unknown {
    const { reply, params } = exchange;
    const path = params["*"] ?? "";
    reply.headers({ "content-security-policy": POLICY, "referrer-policy": "same-origin" });
    if (!path.startsWith(ASSETS))
      return reply.type("text/html").header("cache-control", "no-cache").send(page);
    const folder = join(packageRoot(), "dist", "programs", "brine-api", "console");
    return sendFile(exchange, folder, path.slice(ASSETS.length));
  }
  return (["GET /console", "GET /console/*"] as const).map((name) => ({ name, sendsItself: true, handle }));
}
