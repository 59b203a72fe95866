import { consoleRoutes } from "./console-routes.ts";
import { eventRoutes } from "./events/routes.ts";
import type { Api, ApiRoute } from "./http/route.ts";
import { ownRoutes } from "./own/index.ts";
import { commandRoutes } from "./salt/command-routes.ts";
import { loginRoutes } from "./salt/login-routes.ts";
import { pageRoutes } from "./salt/page-routes.ts";

export function allRoutes(api: Api): ApiRoute[] {
  return [
    ...loginRoutes(api),
    ...commandRoutes(api),
    ...ownRoutes(api),
    ...eventRoutes(api),
    ...consoleRoutes(api),
    ...pageRoutes(api),
  ];
}
