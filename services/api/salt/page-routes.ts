import { basename, dirname } from "node:path";
import { answerTypeFor, sendData } from "../http/bodies.ts";
import { sendFile } from "../http/files.ts";
import type { Api, ApiRoute, Exchange } from "../http/route.ts";

/** The welcome, and the files of a web interface such as SaltGUI. */
export function pageRoutes({ settings }: Api): ApiRoute[] {
  const { app, app_path, static: folder, static_path, clients } = settings;
  const sendApp = app && ((exchange: Exchange) => sendFile(exchange, dirname(app), basename(app)));
  const routes: ApiRoute[] = [
    {
      name: "GET /",
      handle(exchange) {
        const { request, reply } = exchange;
        reply.header("vary", "Accept, Origin");
        if (sendApp && request.type(["json", "html"]) === "html") return sendApp(exchange);
        return sendData(reply, answerTypeFor(request), { return: "Welcome", clients });
      },
    },
  ];
  if (sendApp)
    routes.push(
      { name: "GET /app", path: app_path, handle: sendApp },
      { name: "GET /app/*", path: `${app_path}/*`, handle: sendApp },
    );
  if (folder)
    routes.push({
      name: "GET /static/*",
      path: `${static_path}/*`,
      handle: (exchange) => sendFile(exchange, folder, exchange.params["*"] ?? ""),
    });
  return routes.map((route) => ({ ...route, sendsItself: true }));
}
